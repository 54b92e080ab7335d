"""Opening input files: plain, compressed or in an archive, or `-` for standard input."""

import codecs
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, AnyStr

from exactvec.support.errors import InputError, option
from exactvec.support.types import PathLike
from exactvec.support.unpack import (
    COMPRESSED,
    decompressed,
    is_archive,
    is_packed,
    locate,
    members,
    only_member,
)

STANDARD_INPUT = "-"
DEFAULT_ENCODING = "utf-8"
BYTE_ORDER_MARK = "\ufeff"
# For lines that are held whole: a table's rows, and the records of JSON Lines.
MAX_LINE_CHARACTERS = 1 << 26
_ESCAPED = re.compile("[\udc80-\udcff]")
_SOUND = re.compile("[^\0-\x7f\udc80-\udcff]")


def display_name(path: PathLike) -> str:
    return "standard input" if os.fspath(path) == STANDARD_INPUT else os.fspath(path)


def inner_suffix(path: PathLike) -> str:
    """The suffix that names the format: .csv for `Orders.CSV.gz`, or for a .zip of that file."""
    return named_suffix(only_member(path) if is_archive(path) else path)


def named_suffix(path: PathLike) -> str:
    """`inner_suffix`, from the name alone."""
    name = Path(os.fspath(path).lower())
    return (name.with_suffix("") if name.suffix in COMPRESSED else name).suffix


def is_sheet(path: PathLike) -> bool:
    return inner_suffix(path) in (".csv", ".tsv")


@contextmanager
def open_bytes(path: PathLike) -> Iterator[IO[bytes]]:
    """An archive stands for its only file, and `archive.zip/name` for one of several."""
    if os.fspath(path) == STANDARD_INPUT:
        with decompressed(sys.stdin.buffer, display_name(path)) as file:
            yield file
    elif is_packed(path):
        for _, file in members(only_member(path)):
            yield file
    else:
        with Path(path).open("rb") as raw, decompressed(raw, display_name(path)) as file:
            yield file


def is_uncompressed(file: IO[bytes]) -> bool:
    return isinstance(getattr(file, "raw", None), io.FileIO)


@contextmanager
def open_text(path: PathLike, encoding: str = DEFAULT_ENCODING) -> Iterator[IO[str]]:
    with open_bytes(path) as file, as_text(file, path, encoding) as text:
        yield text


@contextmanager
def as_text(
    file: IO[bytes], path: PathLike, encoding: str, errors: str | None = None
) -> Iterator[IO[str]]:
    """Every kind of line end reads as a line feed. `errors` is None where users cannot set it."""
    try:
        text = io.TextIOWrapper(file, encoding, errors)
    except LookupError:
        raise InputError(f"{encoding!r} is not an encoding; try utf-8 or latin-1") from None
    with text:
        try:
            yield text
        except UnicodeError as error:
            raise _not_text(path, encoding, error, can_replace=errors is not None) from error


def _not_text(path: PathLike, encoding: str, error: UnicodeError, can_replace: bool) -> InputError:
    """Another encoding would garble a file that is sound but for a few bytes."""
    line, sound = _first_bad_line(path, encoding)
    data, at = getattr(error, "object", b""), getattr(error, "start", 0)
    rename = "save it as UTF-8 text or CSV, or name its encoding, as in"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        cure = f"{rename} {option('encoding', 'utf-16')}"
    elif sound or _SOUND.search(data.decode(errors="ignore")):
        cure = "other letters are sound, so mend that line"
    else:
        cure = f"{rename} {option('encoding', 'latin-1')} or {option('encoding', 'cp1252')}"
    if can_replace and "utf-16" not in cure:
        cure += f"; {option('encoding_errors', 'replace')} passes over such bytes"
    return InputError(
        f"{display_name(path)}{f', line {line}' if line else ''} is not {encoding} text, "
        f"at {data[max(at - 10, 0) : at + 10]!r}; {cure}"
    )


def _first_bad_line(path: PathLike, encoding: str) -> tuple[int | None, bool]:
    """Its number, and whether a letter beyond ASCII was read. A pipe cannot be read again."""
    line, sound = 1, False
    if os.fspath(path) == STANDARD_INPUT or not Path(locate(path)[0]).is_file():
        return None, sound
    with open_bytes(path) as file, suppress(UnicodeError):
        text = io.TextIOWrapper(file, encoding, "surrogateescape")
        while block := text.read(1 << 20):
            sound = sound or bool(_SOUND.search(block))
            if bad := _ESCAPED.search(block):
                return line + block.count("\n", 0, bad.start()), sound
            line += block.count("\n")
    return None, sound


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
