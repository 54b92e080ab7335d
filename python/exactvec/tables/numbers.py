"""Cells as numbers, with a decimal point or a decimal comma."""

import math
import re
from array import array
from collections.abc import Callable

import numpy as np

from exactvec.support.types import Array
from exactvec.tables.rows import Rows

_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}\s*")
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
        self._first: dict[str, tuple[int, str]] = {}

    def extend(self, lines: Array, cells: list[str]) -> None:
        text = "".join(cells)
        if "." in text:
            self._note("point", lines, cells, lambda cell: "." in cell)
        if "," in text:
            self._note("comma", lines, cells, lambda cell: "," in cell)
            self._note("decimal", lines, cells, lambda c: "," in c and not _THOUSANDS.fullmatch(c))
        try:
            values = list(
                map(float, [c.replace(",", ".") for c in cells] if "," in text else cells)
            )
        except ValueError:
            values = [math.nan]
        if "_" in text or not math.isfinite(sum(values)):
            self._check_each(lines, cells)
        self._values.fromlist(values)

    def finish(self) -> Array:
        if "comma" in self._first:
            line, cell = self._first["comma"]
            if "point" in self._first:
                problem = 'has a comma, but line {} has "{}"'.format(*self._first["point"])
                raise self._error(line, cell, f"{problem}; use one decimal mark and no other")
            if "decimal" not in self._first:
                readings = f"{cell.replace(',', '')} or {cell.replace(',', '.')}"
                raise self._error(line, cell, f"could be {readings}; write it as one of those")
        return np.frombuffer(self._values)

    def _note(self, mark: str, lines: Array, cells: list[str], has: Callable[[str], bool]) -> None:
        if mark not in self._first:
            for line, cell in zip(lines, cells, strict=True):
                if has(cell):
                    self._first[mark] = (line, cell)
                    return

    def _check_each(self, lines: Array, cells: list[str]) -> None:
        for line, cell in zip(lines, cells, strict=True):
            if not cell.strip():
                raise self._rows.error(line, f"the {self._what} is missing")
            if not is_number(cell):
                raise self._error(line, cell, f"is not a number{self._advice}")
            if not math.isfinite(float(cell.replace(",", "."))):
                raise self._error(line, cell, "is not a finite number")

    def _error(self, line: int, cell: str, problem: str) -> Exception:
        return self._rows.error(line, f'{self._what} "{cell:.60}" {problem}')
