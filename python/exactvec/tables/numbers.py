"""Cells as numbers, with a decimal point or a decimal comma."""

import math
import re
from array import array
from contextlib import suppress
from itertools import count

import numpy as np

from exactvec.support.types import Array
from exactvec.tables.cells import Cells, as_text, decoded, is_numeric, pa, pc, utf8, view
from exactvec.tables.columns import check_growth
from exactvec.tables.frames import Frame
from exactvec.tables.rows import Rows

_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
# By the mark that parts the thousands.
_GROUPED = {
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"),
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?"),
}
_OTHER = {",": ".", ".": ","}
MISSING = r"|n/?a|nan|null|none|[-?.]+|#[A-Z/0]+[!?]?"
_MISSING = re.compile(MISSING, re.IGNORECASE)


def is_number(cell: str) -> bool:
    try:
        float(cell.replace(",", "."))
    except ValueError:
        return any(grouped.fullmatch(cell) for grouped in _GROUPED.values())
    return "_" not in cell


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell))


def is_name(cell: str) -> bool:
    """Whether a cell above numbers can be their heading: it is no number, nor a missing one."""
    return not is_number(cell) and not is_missing(cell)


class Numbers:
    """Collects finite numbers. A cell such as 1,250 waits for another to show the decimal mark."""

    def __init__(self, source: Rows | Frame, what: str, advice: str = "") -> None:
        self._source, self._what, self._advice = source, what, advice
        self._values = array("d")
        # For each mark: the first cell that shows it to be decimal, and the first that leaves it
        # open, with the places of all such.
        self._shown: dict[str, tuple[int, str]] = {}
        self._open: dict[str, tuple[int, str, array[int]]] = {}

    def extend(self, lines: Array, cells: Cells) -> None:
        if not is_numeric(cells := decoded(cells)) or cells.null_count:
            values = self._parse(lines, as_text(cells))
        elif not np.isfinite(values := view(cells.cast(pa.float64(), safe=False), float)).all():
            at = int(np.argmin(np.isfinite(values)))
            raise self._source.error(lines[at], f"{self._what} {values[at]} is not a finite number")
        self._values.frombytes(values.tobytes())
        check_growth(len(self._values), len(values))

    def finish(self) -> Array:
        if len(self._shown) == 2:
            problem = 'has a comma, but line {} has "{}"'.format(*self._shown["."])
            raise self._error(*self._shown[","], f"{problem}; use one decimal mark")
        values = np.frombuffer(self._values)
        for mark, (line, cell, places) in self._open.items():
            # Semicolons come from the countries where a point marks thousands.
            is_usual = mark == "." and getattr(self._source, "separator", "") != ";"
            if _OTHER[mark] in self._shown:
                values[places] = np.rint(1000 * values[places])
            elif mark not in self._shown and not is_usual:
                readings = f"{cell.replace(mark, '')} or {cell.replace(mark, '.')}0"
                raise self._error(line, cell, f"could be {readings}; write it as one of those")
        return values

    def _parse(self, lines: Array, cells: Cells) -> Array:
        text = utf8(cells)[0].tobytes().decode()
        if all(mark in self._shown for mark in ".," if mark in text):
            with suppress(pa.ArrowInvalid):
                plain = pc.replace_substring(cells, ",", ".") if "," in text else cells
                if np.isfinite(values := view(plain.cast(pa.float64()), float)).all():
                    return values
        places = count(len(self._values))
        return np.fromiter(map(self._number, places, lines.tolist(), cells.to_pylist()), float)

    def _number(self, place: int, line: int, cell: str) -> float:
        plain = cell
        for mark in filter(cell.__contains__, ".,"):
            if _THOUSANDS.fullmatch(cell):
                self._open.setdefault(mark, (line, cell, array("q")))[2].append(place)
            elif _GROUPED[mark].fullmatch(cell):
                plain = cell.replace(mark, "")
                self._shown.setdefault(_OTHER[mark], (line, cell))
            elif _OTHER[mark] not in cell:
                self._shown.setdefault(mark, (line, cell))
        if not cell:
            raise self._source.error(line, f"the {self._what} is missing{self._advice}")
        if not is_number(cell):
            raise self._error(line, cell, f"is not a number{self._advice}")
        if not math.isfinite(value := float(plain.replace(",", "."))):
            raise self._error(line, cell, "is not a finite number")
        return value

    def _error(self, line: int, cell: str, problem: str) -> Exception:
        return self._source.error(line, f'{self._what} "{cell:.60}" {problem}')
