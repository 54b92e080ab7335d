"""Plain vector files: word2vec's text and binary forms, and GloVe's text without a header."""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import BinaryIO

import numpy as np

from exactvec import _core
from exactvec.support.errors import InputError
from exactvec.support.files import display_name, open_bytes
from exactvec.support.types import Array, PathLike

NUMBERS_IN_BLOCK = 1 << 18
BINARY_FLOAT = np.dtype("<f4")
_HEADER = re.compile(rb"\s*(\d{1,30}) +(\d{1,30})\s*")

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
        lines = _filled_lines(chain([file.readline().removeprefix(codecs.BOM_UTF8)], file))
        first = next(lines, None)
        if first is None:
            raise InputError(f"{name} is empty")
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
    if count is not None and count != len(keys.places):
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
                f"{name} is not in word2vec's binary format, which starts with a line 'count dim'"
            )
        count, dim = _shape(header, name)
        data = file.read()
    numbers, end = bytearray(), 0
    for place in range(1, count + 1):
        start, space = end, data.find(b" ", end)
        end = space + 1 + dim * BINARY_FLOAT.itemsize
        if space < 0 or end > len(data):
            raise keys.error(
                place, f"the file ends here, but its header promises {count:,} vectors"
            )
        keys.add(place, data[start:space].removeprefix(b"\n"))
        numbers += data[space + 1 : end]
    if data[end:].strip():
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


def _filled_lines(lines: Iterable[bytes]) -> Iterator[Line]:
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip())


def _shape(header: re.Match[bytes], name: str) -> tuple[int, int]:
    count, dim = map(int, header.groups())
    if not count or not dim:
        raise InputError(f"{name} holds nothing: its header says {count} vectors of {dim} numbers")
    return count, dim


def _width(first: Line, name: str) -> int:
    """With no header to say otherwise, a tab after the key would swallow the first number."""
    key, _, numbers = first[1].partition(b" ")
    if b"\t" in key or not numbers.split():
        raise InputError(
            f"{name}, line {first[0]}: expected the header 'count dim', "
            "or a key and its numbers with spaces between them"
        )
    return len(numbers.split())


def _parse_block(lines: list[Line], dim: int, keys: _Keys) -> Array:
    texts = []
    for number, line in lines:
        key, _, text = line.rstrip().partition(b" ")
        keys.add(number, key)
        texts.append(text)
    vectors = _parse(texts)
    if vectors is not None and vectors.shape == (len(lines), dim):
        return vectors
    for (number, _), text in zip(lines, texts, strict=True):
        fields = text.split()
        for field in fields if _parse([text]) is None else ():
            if (value := _parse([field])) is None or value.size != 1:
                raise keys.error(number, f"{field.decode(errors='replace')!r:.40} is not a number")
        if len(fields) != dim:
            problem = f"expected {dim:,} numbers after the key and a space; found {len(fields):,}"
            raise keys.error(number, problem)
    raise keys.error(lines[0][0], "from here on, the numbers are not separated by plain spaces")


def _parse(texts: list[bytes]) -> Array | None:
    try:
        return np.loadtxt(texts, np.float32, comments=None, ndmin=2) if all(texts) else None
    except ValueError:
        return None
