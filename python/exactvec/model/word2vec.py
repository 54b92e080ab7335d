"""Plain vector files: word2vec's text and binary forms, and GloVe's text without a header."""

import codecs
import re
import warnings
from collections.abc import Sequence
from itertools import chain, islice
from typing import IO, BinaryIO

import numpy as np

from exactvec import _core
from exactvec.support.errors import InputError, option
from exactvec.support.files import display_name, numbered_lines, open_bytes
from exactvec.support.types import Array, PathLike
from exactvec.tables.numbers import is_number

NUMBERS_IN_BLOCK = 1 << 18
BLOCK_BYTES = 1 << 18
# Room for the longest token, and for 150,000 numbers.
MAX_ROW_BYTES = 1 << 23
# More bad keys than a few, and than this share, mean that the file has another encoding.
FEW_BAD_KEYS = 10
BAD_KEY_FRACTION = 0.01
BINARY_FLOAT = np.dtype("<f4")
_HEADER = re.compile(rb"\s*(\d{1,30}) +(\d{1,30})\s*")
_TEXT_ROW = re.compile(rb"\S+( +[-+]?[\d.]+([eE][-+]?\d+)?)+ *\r?\n")
_WORD = re.compile(rb"(?i)(?![-+]?(nan|inf))[^\d\0-\37]+")
_CONTROL = re.compile(rb"[\0-\10\16-\37]")
_NOT_TEXT = "this is not UTF-8 text. If the file is word2vec binary, give it the suffix .bin"
# Protocol 2 and later, or the class that protocols 0 and 1 start with.
_PICKLE = re.compile(rb"\x80[\2-\5]|ccopy_?reg\n|\(?[ci]gensim\.[\w.]+\n")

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


def read_text(path: PathLike, limit: int | None = None) -> tuple[list[str], Array]:
    """The header is only checked against the rows; it never sizes an allocation."""
    name = display_name(path)
    keys = _Keys(name, "line")
    with open_bytes(path) as file:
        _refuse_pickle(file, name)
        lines = numbered_lines(file, name, MAX_ROW_BYTES)
        unmarked = ((number, line.removeprefix(codecs.BOM_UTF8)) for number, line in lines)
        first = next((line for line in unmarked if line[1].strip()), None)
        if first is None:
            raise InputError(f"{name} is empty")
        if b"\0" in first[1]:
            raise keys.error(first[0], _NOT_TEXT)
        if b"\r" in first[1].strip():
            raise keys.error(first[0], "lines end in a carriage return alone; save with line feeds")
        count = dim = None
        if header := _HEADER.fullmatch(first[1]):
            count, dim = _shape(header, name)
        top = next(lines, None) if header else first
        after_key = _after_key(top[1]) if top else b" "
        dim = dim or _width(first, after_key, name)
        rows, blocks = islice(chain([top] if top else [], lines), limit), []
        while block := list(islice(rows, _rows_in_block(dim))):
            if header and not (block[-1][1][-1:].isspace() or _CONTROL.search(block[-1][1])):
                raise keys.error(
                    block[-1][0],
                    "the file ends inside this line, so it may be cut short; "
                    "if its last number is whole, add a line end",
                )
            blocks.append(_parse_block(block, dim, after_key, keys))
    found = len(keys.places)
    if count is None:
        if keys.rows:
            _check_without_header(list(keys.rows), blocks[0], name)
    # GloVe's header leaves out the <unk> that it adds.
    elif found not in (count, limit) and not found - 1 == count == keys.rows.get("<unk>"):
        raise keys.error(
            first[0],
            f"the header promises {count:,} vectors, but the file has {found:,}{_to_load(found)}",
        )
    return keys.finish(np.concatenate(blocks))


def read_binary(path: PathLike, limit: int | None = None) -> tuple[list[str], Array]:
    """Each vector may or may not be followed by a line feed."""
    name = display_name(path)
    keys = _Keys(name, "vector")
    with open_bytes(path) as file:
        _refuse_pickle(file, name)
        if not (header := _HEADER.fullmatch(file.readline(100))):
            raise InputError(
                f"{name} is not in word2vec's binary format, which starts with a line 'count dim'; "
                "of a fastText model, use the .vec file"
            )
        count, dim = _shape(header, name)
        data = file.read(BLOCK_BYTES)
        if _TEXT_ROW.match(data) and not _CONTROL.search(data):
            raise InputError(f"{name} holds word2vec text, not binary; give it the suffix .txt")
        numbers, end, size = bytearray(), 0, dim * BINARY_FLOAT.itemsize
        for place in range(1, min(count, limit or count) + 1):
            while not 0 <= (space := data.find(b" ", end)) < len(data) - size:
                if len(data) - end > MAX_ROW_BYTES:
                    raise keys.error(place, f"it runs past the limit of {MAX_ROW_BYTES:,} bytes")
                if not (block := file.read(BLOCK_BYTES)):
                    promise = f"its header promises {count:,} vectors{_to_load(place - 1)}"
                    raise keys.error(place, f"the file ends here, but {promise}")
                data, end = data[end:] + block, 0
            key = data[end:space].removeprefix(b"\n")
            if not key or b"\n" in key:
                raise keys.error(place, "a key should start here")
            keys.add(place, key)
            end = space + 1 + size
            numbers += data[space + 1 : end]
        if place != limit and (data[end:] + file.read(BLOCK_BYTES)).strip():
            raise keys.error(count, "the header says this is the last vector, but the file goes on")
    vectors = np.frombuffer(numbers, BINARY_FLOAT).reshape(-1, dim)
    return keys.finish(vectors.astype(np.float32, copy=False))


class _Keys:
    """The keys read so far. A row whose key is bad is left out, as published files have a few.

    Attributes:
        places: For every row, the line or vector at which it stood.
        rows: The row of each good key.
    """

    def __init__(self, name: str, unit: str) -> None:
        self._name, self._unit = name, unit
        self.places: list[int] = []
        self.rows: dict[str, int] = {}
        self._repeats: list[str] = []
        self._faults: list[str] = []

    def add(self, place: int, raw: bytes) -> None:
        row = len(self.places)
        self.places.append(place)
        try:
            key = raw.decode()
        except UnicodeDecodeError:
            self._faults.append(self._at(place, f"the key {raw[:40]!r} is not UTF-8"))
            return
        if not key:
            self._faults.append(self._at(place, "a key should start here"))
        elif (first := self.rows.setdefault(key, row)) != row:
            problem = f"{key!r:.60} is also the key of {self._unit} {self.places[first]}"
            self._repeats.append(self._at(place, problem))

    def error(self, place: int, message: str) -> InputError:
        return InputError(self._at(place, message))

    def finish(self, vectors: Array) -> tuple[list[str], Array]:
        finite = np.isfinite(vectors).all(axis=1)
        if not finite.all():
            place = self.places[finite.argmin()]
            raise self.error(place, "a number is NaN, infinite or too large for float32")
        if not self.rows or len(self._faults) > FEW_BAD_KEYS + BAD_KEY_FRACTION * len(vectors):
            raise InputError(
                f"{self._faults[0]}, and {len(self._faults):,} of {len(vectors):,} keys are bad; "
                "save the file as UTF-8, with a key before each vector"
            )
        for problems in filter(None, (self._faults, self._repeats)):
            others = f", with {len(problems) - 1:,} more like it" * (len(problems) > 1)
            warnings.warn(f"{problems[0]}; that row is left out{others}", stacklevel=5)
        whole = len(self.rows) == len(vectors)
        return list(self.rows), vectors if whole else vectors[list(self.rows.values())]

    def _at(self, place: int, message: str) -> str:
        return f"{self._name}, {self._unit} {place}: {message}"


def _refuse_pickle(file: IO[bytes], name: str) -> None:
    if _PICKLE.match(file.peek()):  # type: ignore[attr-defined]
        raise InputError(
            f"{name} is a pickle, as gensim's own format is, and opening one can run code; "
            "if you trust it, load it in gensim and export it with save_word2vec_format"
        )


def _to_load(found: int) -> str:
    return f"; to load the {found:,} that are there, pass {option('limit', found)}" * (found > 0)


def _rows_in_block(dim: int) -> int:
    return max(NUMBERS_IN_BLOCK // dim, 1)


def _shape(header: re.Match[bytes], name: str) -> tuple[int, int]:
    count, dim = map(int, header.groups())
    if not count or not dim:
        raise InputError(f"{name} holds nothing: its header says {count} vectors of {dim} numbers")
    return count, dim


def _after_key(row: bytes) -> bytes:
    """A tab, if that is what parts the first row's key from its numbers."""
    key, _, rest = row.partition(b"\t")
    numbers = rest.split()
    is_key = b" " not in key or _fault(key.rpartition(b" ")[2], 1)
    return b"\t" if key and is_key and numbers and not _fault(rest, len(numbers)) else b" "


def _width(first: Line, after_key: bytes, name: str) -> int:
    numbers = first[1].partition(after_key)[2]
    width = len(numbers.split())
    fault = _fault(numbers, width)
    if not width or fault:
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


def _parse_block(lines: list[Line], dim: int, after_key: bytes, keys: _Keys) -> Array:
    cut = [line.rstrip().partition(after_key) for _, line in lines]
    raw_keys, _, texts = zip(*cut, strict=True)
    vectors = _parse(texts)
    if vectors is None:
        cut = [_with_spaced_key(key, text, dim) for key, _, text in cut]
        raw_keys, _, texts = zip(*cut, strict=True)
        vectors = _parse(texts)
    if vectors is not None and vectors.shape == (len(lines), dim):
        for (number, _), key in zip(lines, raw_keys, strict=True):
            keys.add(number, key)
        return vectors
    for (number, _), text in zip(lines, texts, strict=True):
        if problem := _fault(text, dim):
            raise keys.error(number, problem)
    raise keys.error(lines[0][0], "from here on, the numbers are not plain ones between spaces")


def _with_spaced_key(key: bytes, text: bytes, dim: int) -> tuple[bytes, bytes, bytes]:
    """Some published files have a few keys such as `. . .`. A last word with digits is in doubt."""
    rest, *numbers = text.rsplit(None, dim) or [b""]
    if len(numbers) == dim and _WORD.fullmatch(rest.split()[-1]):
        return key + b" " + rest, b" ", b" ".join(numbers)
    return key, b" ", text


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
