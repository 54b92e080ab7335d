"""What is kept of a table: columns of keys and of numbers."""

from array import array
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from exactvec import _core
from exactvec.support.errors import InputError
from exactvec.support.resources import check_fits
from exactvec.support.types import Array
from exactvec.tables.cells import Cells, from_bytes, pc, utf8

CELLS_BETWEEN_CHECKS = 1 << 16
# As a string, in lists, and while it is sorted.
BYTES_A_KEY = 200


@dataclass(frozen=True)
class Keys:
    """A column of text: row i holds `distinct[codes[i]]`."""

    codes: Array
    distinct: list[str]

    def tolist(self) -> list[str]:
        return [self.distinct[code] for code in self.codes.tolist()]


def check_growth(cells: int, added: int, more: int = 0) -> None:
    """Now and then, make sure that a column could be copied, with `more` bytes beside it."""
    if cells % CELLS_BETWEEN_CHECKS < added:
        check_fits(8 * cells + more, "reading the input")


class KeyCollector:
    """Numbers each distinct key as it is first met."""

    def __init__(self) -> None:
        # A dict of a million keys misses the cache several times on each look-up.
        self._table = _core.TokenTable()
        self._codes = array("i")

    def extend(self, keys: Sequence[str] | Cells) -> None:
        """Texts that are not empty. The core takes them with 0xFF between them."""
        if isinstance(keys, Sequence):
            block = b"\xff".join(map(str.encode, keys))
        else:
            empty, mark = from_bytes([b"", b"\xff"])
            joined = pc.binary_join_element_wise(keys.cast(empty.type), empty, mark)
            block = utf8(joined)[0].tobytes()
        self._codes.frombytes(self._table.encode(block, 1).tobytes())
        check_growth(len(self._codes), len(keys), BYTES_A_KEY * len(self._table))

    def finish(self) -> Keys:
        distinct = self._table.tokens(np.arange(len(self._table)))
        return Keys(np.frombuffer(self._codes, np.intc), distinct)


def keys_by_frequency(keys: Sequence[str], frequency: Array) -> Array:
    """Indices, most frequent first. Ties go by name, so the order of the rows does not matter."""
    by_name = np.array(sorted(range(len(keys)), key=keys.__getitem__))
    return by_name[np.argsort(-frequency[by_name], kind="stable")]


class LineNumbers:
    """The line of each row. Only those that do not follow the line before are stored."""

    def __init__(self) -> None:
        self._rows, self._lines, self._size = array("q"), array("q"), 0

    def extend(self, lines: Array) -> None:
        jumps = np.flatnonzero(np.diff(lines, prepend=lines[:1]) != 1)
        self._rows.extend((self._size + jumps).tolist())
        self._lines.extend(lines[jumps].tolist())
        self._size += len(lines)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, row: int) -> int:
        jump = bisect(self._rows, row := range(self._size)[row]) - 1
        return self._lines[jump] + row - self._rows[jump]


@dataclass(frozen=True)
class Table:
    """Columns by the name of their role. An optional one that the file lacks is absent.

    Attributes:
        lines: Each row's line in the file, or its place in a DataFrame.
        headings: Each column's own heading, if the table has a header.
        notes: How the file was understood and what was passed over, for a summary.
    """

    name: str
    keys: dict[str, Keys]
    numbers: dict[str, Array]
    lines: LineNumbers
    headings: dict[str, str]
    notes: dict[str, Any]
    unit: str = "line"

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.name}, {self.unit} {self.lines[row]}: {message}")

    def weights(self, role: str) -> Array:
        """That column, which must not be negative, or ones if the table lacks it."""
        if role not in self.numbers:
            return np.broadcast_to(1.0, len(self.lines))
        values = self.numbers[role]
        if values.min() < 0:
            row = int(np.argmax(values < 0))
            problem = f'{role} "{values[row]:g}" is negative; {role}s must be zero or more'
            raise self.error(row, problem)
        return values
