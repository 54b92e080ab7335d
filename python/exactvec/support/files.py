"""Opening input files: plain or compressed, or `-` for standard input."""

import codecs
import io
import lzma
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from exactvec.support.errors import InputError
from exactvec.support.types import PathLike

STANDARD_INPUT = "-"


def display_name(path: PathLike) -> str:
    return "standard input" if os.fspath(path) == STANDARD_INPUT else os.fspath(path)


@contextmanager
def open_bytes(path: PathLike) -> Iterator[IO[bytes]]:
    """A failure to decompress inside the block becomes an error that names the file."""
    from xopen import xopen

    with xopen(os.fspath(path), "rb", threads=0) as file:
        try:
            yield file
        except Exception as error:
            if not _is_damage(error):
                raise
            raise InputError(f"{display_name(path)} is cut short or damaged: {error}") from error


@contextmanager
def open_text(path: PathLike, encoding: str) -> Iterator[IO[str]]:
    with open_bytes(path) as file, as_text(file, path, encoding) as text:
        yield text


@contextmanager
def as_text(file: IO[bytes], path: PathLike, encoding: str) -> Iterator[IO[str]]:
    """Every kind of line end reads as a line feed."""
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise InputError(f"{encoding!r} is not an encoding; try utf-8 or latin-1") from None
    with io.TextIOWrapper(file, encoding) as text:
        try:
            yield text
        except UnicodeError as error:
            raise InputError(
                f"{display_name(path)} is not {encoding} text; "
                "name its encoding, as in --encoding latin-1 or --encoding utf-16"
            ) from error


def _is_damage(error: Exception) -> bool:
    # xopen picks among several decompressors, and each has an error class of its own.
    return (
        isinstance(error, EOFError | lzma.LZMAError | zlib.error)
        or (isinstance(error, OSError) and error.errno is None)
        or type(error).__name__ in ("IsalError", "ZstdError", "error")
    )
