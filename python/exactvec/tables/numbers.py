"""Cells as numbers, with a decimal point or a decimal comma."""

import math
import re
from array import array

import numpy as np

from exactvec.support.types import Array
from exactvec.tables.columns import check_growth
from exactvec.tables.rows import Rows

_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_MISSING = re.compile(r"|n/?a|null|none|[-?.]+|#[A-Z/0]+[!?]?", re.IGNORECASE)


def is_number(cell: str) -> bool:
    try:
        float(cell.replace(",", "."))
    except ValueError:
        return False
    return "_" not in cell


def is_name(cell: str) -> bool:
    """Whether a cell above numbers can be their heading: it is no number, nor a missing one."""
    return not is_number(cell) and not _MISSING.fullmatch(cell)


class Numbers:
    """Collects finite numbers, and makes sure that the file has one decimal mark."""

    def __init__(self, rows: Rows, what: str, advice: str = "") -> None:
        self._rows, self._what, self._advice = rows, what, advice
        self._values = array("d")
        # The first cell with each mark, and the marks that some cell shows to be decimal.
        self._first: dict[str, tuple[int, str]] = {}
        self._decimal: set[str] = set()

    def extend(self, lines: Array, cells: list[str]) -> None:
        text = "".join(cells)
        for mark in ".,":
            if mark in text and mark not in self._decimal:
                self._note(mark, lines, cells)
        try:
            values = list(
                map(float, [c.replace(",", ".") for c in cells] if "," in text else cells)
            )
        except ValueError:
            values = [math.nan]
        if "_" in text or not math.isfinite(sum(values)):
            self._check_each(lines, cells)
        self._values.fromlist(values)
        check_growth(len(self._values), len(values))

    def finish(self) -> Array:
        if len(self._first) == 2:
            problem = 'has a comma, but line {} has "{}"'.format(*self._first["."])
            raise self._error(*self._first[","], f"{problem}; use one decimal mark and no other")
        for mark, (line, cell) in self._first.items():
            # Semicolons come from the countries where a point marks thousands.
            if mark not in self._decimal and (mark == "," or self._rows.separator == ";"):
                readings = f"{cell.replace(mark, '')} or {cell.replace(mark, '.')}0"
                raise self._error(line, cell, f"could be {readings}; write it as one of those")
        return np.frombuffer(self._values)

    def _note(self, mark: str, lines: Array, cells: list[str]) -> None:
        for line, cell in zip(lines, cells, strict=True):
            if mark in cell:
                self._first.setdefault(mark, (line, cell))
                if not _THOUSANDS.fullmatch(cell):
                    self._decimal.add(mark)
                    return

    def _check_each(self, lines: Array, cells: list[str]) -> None:
        for line, cell in zip(lines, cells, strict=True):
            if not cell:
                raise self._rows.error(line, f"the {self._what} is missing")
            if not is_number(cell):
                raise self._error(line, cell, f"is not a number{self._advice}")
            if not math.isfinite(float(cell.replace(",", "."))):
                raise self._error(line, cell, "is not a finite number")

    def _error(self, line: int, cell: str, problem: str) -> Exception:
        return self._rows.error(line, f'{self._what} "{cell:.60}" {problem}')
