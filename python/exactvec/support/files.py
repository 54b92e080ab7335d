"""Opening input files: plain or compressed, or `-` for standard input."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, AnyStr

from exactvec.support.errors import InputError, option
from exactvec.support.types import PathLike

STANDARD_INPUT = "-"
DEFAULT_ENCODING = "utf-8"
BYTE_ORDER_MARK = "\ufeff"
COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
# For lines that are held whole: a table's rows, and the records of JSON Lines.
MAX_LINE_CHARACTERS = 1 << 26


def display_name(path: PathLike) -> str:
    return "standard input" if os.fspath(path) == STANDARD_INPUT else os.fspath(path)


def inner_suffix(path: PathLike) -> str:
    """The suffix that names the format: .csv for `Orders.CSV.gz`."""
    name = Path(os.fspath(path).lower())
    return (name.with_suffix("") if name.suffix in COMPRESSED else name).suffix


def is_sheet(path: PathLike) -> bool:
    return inner_suffix(path) in (".csv", ".tsv")


@contextmanager
def open_bytes(path: PathLike) -> Iterator[IO[bytes]]:
    """A failure to decompress becomes an error that names the file."""
    from xopen import xopen

    with xopen(os.fspath(path), "rb", threads=0) as file:
        yield (
            file if is_uncompressed(file) else io.BufferedReader(_Decompressed(file, path), 1 << 16)
        )


def is_uncompressed(file: IO[bytes]) -> bool:
    return isinstance(getattr(file, "raw", None), io.FileIO)


class _Decompressed(io.RawIOBase):
    """Each decompressor has errors of its own, so they are known by where they are raised."""

    def __init__(self, file: Any, path: PathLike) -> None:
        self._file, self._path = file, path

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return int(self._file.readinto(buffer))
        except Exception as error:
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            name = display_name(self._path)
            raise InputError(f"{name} is cut short or damaged: {error}") from error


@contextmanager
def open_text(path: PathLike, encoding: str = DEFAULT_ENCODING) -> Iterator[IO[str]]:
    with open_bytes(path) as file, as_text(file, path, encoding) as text:
        yield text


@contextmanager
def as_text(file: IO[bytes], path: PathLike, encoding: str) -> Iterator[IO[str]]:
    """Every kind of line end reads as a line feed."""
    try:
        text = io.TextIOWrapper(file, encoding)
    except LookupError:
        raise InputError(f"{encoding!r} is not an encoding; try utf-8 or latin-1") from None
    with text:
        try:
            yield text
        except UnicodeError as error:
            raise InputError(
                f"{display_name(path)} is not {encoding} text; save it as UTF-8 text or CSV, "
                f"or name its encoding, as in {option('encoding', 'latin-1')} or "
                f"{option('encoding', 'utf-16')}"
            ) from error


def numbered_lines(
    file: IO[AnyStr], name: str, limit: int = MAX_LINE_CHARACTERS
) -> Iterator[tuple[int, AnyStr]]:
    """Each line that is not blank. One that is too long is refused before it is all read."""
    number = 0
    while line := file.readline(limit + 1):
        number += 1
        if len(line) > limit:
            raise line_too_long(name, number, limit)
        if not line.isspace():
            yield number, line


def line_too_long(name: str, number: int, limit: int = MAX_LINE_CHARACTERS) -> InputError:
    return InputError(f"{name}, line {number}: it runs past the limit of {limit:,} characters")
