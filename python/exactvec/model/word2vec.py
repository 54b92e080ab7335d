"""Plain vector files: word2vec's text and binary forms, and GloVe's text without a header."""

import codecs
import re
from collections.abc import Sequence
from itertools import chain, islice
from typing import BinaryIO

import numpy as np

from exactvec import _core
from exactvec.support.errors import InputError
from exactvec.support.files import display_name, numbered_lines, open_bytes
from exactvec.support.types import Array, PathLike
from exactvec.tables.numbers import is_number

NUMBERS_IN_BLOCK = 1 << 18
BLOCK_BYTES = 1 << 18
# Room for the longest token, and for 150,000 numbers.
MAX_ROW_BYTES = 1 << 23
BINARY_FLOAT = np.dtype("<f4")
_HEADER = re.compile(rb"\s*(\d{1,30}) +(\d{1,30})\s*")
_TEXT_ROW = re.compile(rb"\S+( +[-+]?[\d.]+([eE][-+]?\d+)?)+ *\r?\n")
_CONTROL = re.compile(rb"[\0-\10\16-\37]")
_NOT_TEXT = (
    "this is not UTF-8 text. If the file is word2vec binary, give it the suffix .bin; "
    "if it is gensim's own, export it with save_word2vec_format"
)

Line = tuple[int, bytes]


def write_text(file: BinaryIO, keys: Sequence[str], vectors: Array, threads: int) -> None:
    file.write(b"%d %d\n" % vectors.shape)
    write_lines(file, [f"{key} ".encode() for key in keys], vectors, " ", threads)


def write_lines(
    file: BinaryIO, prefixes: list[bytes], vectors: Array, separator: str, threads: int
) -> None:
    size = _rows_in_block(vectors.shape[1])
    for start in range(0, len(vectors), size):
        rows = slice(start, start + size)
        block = np.ascontiguousarray(vectors[rows])
        file.writelines(_core.decimal_lines(prefixes[rows], block, separator, threads))


def write_binary(file: BinaryIO, keys: Sequence[str], vectors: Array) -> None:
    file.write(b"%d %d\n" % vectors.shape)
    for key, row in zip(keys, vectors.astype(BINARY_FLOAT, copy=False), strict=True):
        file.write(b"%s %s\n" % (key.encode(), row.tobytes()))


def read_text(path: PathLike) -> tuple[list[str], Array]:
    """The header is only checked against the rows; it never sizes an allocation."""
    name = display_name(path)
    keys = _Keys(name, "line")
    with open_bytes(path) as file:
        lines = numbered_lines(file, name, MAX_ROW_BYTES)
        unmarked = ((number, line.removeprefix(codecs.BOM_UTF8)) for number, line in lines)
        first = next((line for line in unmarked if line[1].strip()), None)
        if first is None:
            raise InputError(f"{name} is empty")
        if b"\0" in first[1]:
            raise keys.error(first[0], _NOT_TEXT)
        if b"\r" in first[1].strip():
            raise keys.error(first[0], "lines end in a carriage return alone; save with line feeds")
        if header := _HEADER.fullmatch(first[1]):
            count, dim = _shape(header, name)
        else:
            count, dim = None, _width(first, name)
            lines = chain([first], lines)
        blocks = []
        while block := list(islice(lines, _rows_in_block(dim))):
            blocks.append(_parse_block(block, dim, keys))
    if count is None:
        _check_without_header(list(keys.places), blocks[0], name)
    elif count != len(keys.places):
        raise InputError(
            f"{name}, line {first[0]}: the header promises {count:,} vectors, "
            f"but the file has {len(keys.places):,}"
        )
    return keys.finish(np.concatenate(blocks))


def read_binary(path: PathLike) -> tuple[list[str], Array]:
    """Each vector may or may not be followed by a line feed."""
    name = display_name(path)
    keys = _Keys(name, "vector")
    with open_bytes(path) as file:
        header = _HEADER.fullmatch(file.readline(100))
        if header is None:
            raise InputError(
                f"{name} is not in word2vec's binary format, which starts with a line 'count dim'; "
                "of a fastText model, use the .vec file"
            )
        count, dim = _shape(header, name)
        data = file.read(BLOCK_BYTES)
        if _TEXT_ROW.match(data) and not _CONTROL.search(data):
            raise InputError(f"{name} holds word2vec text, not binary; give it the suffix .txt")
        numbers, end, size = bytearray(), 0, dim * BINARY_FLOAT.itemsize
        for place in range(1, count + 1):
            while not 0 <= (space := data.find(b" ", end)) < len(data) - size:
                if len(data) - end > MAX_ROW_BYTES:
                    raise keys.error(place, f"it runs past the limit of {MAX_ROW_BYTES:,} bytes")
                if not (block := file.read(BLOCK_BYTES)):
                    promise = f"its header promises {count:,} vectors"
                    raise keys.error(place, f"the file ends here, but {promise}")
                data, end = data[end:] + block, 0
            keys.add(place, data[end:space].removeprefix(b"\n"))
            end = space + 1 + size
            numbers += data[space + 1 : end]
        if (data[end:] + file.read(BLOCK_BYTES)).strip():
            raise keys.error(count, "the header says this is the last vector, but the file goes on")
    vectors = np.frombuffer(numbers, BINARY_FLOAT).reshape(count, dim)
    return keys.finish(vectors.astype(np.float32, copy=False))


class _Keys:
    """The keys read so far, and the line or vector at which each stood."""

    def __init__(self, name: str, unit: str) -> None:
        self._name, self._unit = name, unit
        self.places: dict[str, int] = {}

    def add(self, place: int, raw: bytes) -> None:
        try:
            key = raw.decode()
        except UnicodeDecodeError:
            raise self.error(place, f"the key {raw[:40]!r} is not UTF-8") from None
        if not key or "\n" in key:
            raise self.error(place, "a key should start here")
        if self.places.setdefault(key, place) != place:
            raise self.error(
                place, f"{key!r:.60} is also the key of {self._unit} {self.places[key]}"
            )

    def error(self, place: int, message: str) -> InputError:
        return InputError(f"{self._name}, {self._unit} {place}: {message}")

    def finish(self, vectors: Array) -> tuple[list[str], Array]:
        finite = np.isfinite(vectors).all(axis=1)
        if not finite.all():
            place = list(self.places.values())[finite.argmin()]
            raise self.error(place, "a number is NaN, infinite or too large for float32")
        return list(self.places), vectors


def _rows_in_block(dim: int) -> int:
    return max(NUMBERS_IN_BLOCK // dim, 1)


def _shape(header: re.Match[bytes], name: str) -> tuple[int, int]:
    count, dim = map(int, header.groups())
    if not count or not dim:
        raise InputError(f"{name} holds nothing: its header says {count} vectors of {dim} numbers")
    return count, dim


def _width(first: Line, name: str) -> int:
    """With no header to say otherwise, a tab after the key would swallow the first number."""
    key, _, numbers = first[1].partition(b" ")
    width = len(numbers.split())
    fault = _fault(numbers, width)
    if b"\t" in key or not width or fault:
        raise InputError(
            f"{name}, line {first[0]}: expected the header 'count dim', "
            f"or a key and its numbers with spaces between them{f'; {fault}' if fault else ''}"
        )
    return width


def _check_without_header(keys: list[str], top: Array, name: str) -> None:
    """A table of numbers from another tool can pass for GloVe's text."""
    places = np.arange(top.shape[1])
    counts_up = len(places) > 2 and any((top[0] == places + first).all() for first in (0, 1))
    if all(is_number(key) and not key.isdecimal() for key in keys):
        problem = "its lines start with numbers; put a key before each vector"
    elif all(len(key) > 1 and key[0] == key[-1] == '"' for key in keys):
        problem = "every key is in quotes; write them bare"
    elif counts_up and (top != top.round()).any():
        problem = "its first line looks like headings; remove it"
    else:
        return
    raise InputError(f"{name}: {problem}, or confirm the layout with a first line 'count dim'")


def _parse_block(lines: list[Line], dim: int, keys: _Keys) -> Array:
    raw_keys, _, texts = zip(*(line.rstrip().partition(b" ") for _, line in lines), strict=True)
    vectors = _parse(texts)
    if vectors is not None and vectors.shape == (len(lines), dim):
        for (number, _), key in zip(lines, raw_keys, strict=True):
            keys.add(number, key)
        return vectors
    for (number, _), text in zip(lines, texts, strict=True):
        if problem := _fault(text, dim):
            raise keys.error(number, problem)
    raise keys.error(lines[0][0], "from here on, the numbers are not plain ones between spaces")


def _fault(text: bytes, dim: int) -> str | None:
    if _CONTROL.search(text):
        return _NOT_TEXT
    fields = [field.decode(errors="replace") for field in text.split()]
    for field in fields:
        if "," in field or not (field.isascii() and is_number(field)):
            return f"{field!r:.40} is not a number"
    if len(fields) != dim:
        return f"expected {dim:,} numbers after the key and a space; found {len(fields):,}"
    return None


def _parse(texts: Sequence[bytes]) -> Array | None:
    try:
        return np.loadtxt(texts, np.float32, comments=None, ndmin=2) if all(texts) else None
    except ValueError:
        return None
