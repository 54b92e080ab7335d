"""A log's times: numbers as they are, and dates as seconds since 1970."""

import re
import warnings
from array import array
from datetime import datetime, timezone

import numpy as np

from exactvec.support.types import Array
from exactvec.tables.columns import Cells, check_growth
from exactvec.tables.frames import Frame
from exactvec.tables.numbers import Numbers, is_number
from exactvec.tables.rows import Rows

_DATE = re.compile(
    r"(\d{4}|\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d?)"
    r"(?:(?:T|,? +)(\d\d?)(?::(\d\d))?(?::(\d\d(?:[.,]\d+)?))? *([AP]M)?)?"
    r" *(?:Z|UTC|GMT|([-+])(\d\d):?(\d\d)?)?",
    re.IGNORECASE,
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAMED_MONTH = re.compile(
    rf"(?:(\d\d?)[- ])?({'|'.join(_MONTHS)})[a-z]*\.?[- ](?(1)|(\d\d?),? )(\d{{4}})", re.IGNORECASE
)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_AS_ISO = "write it as 2020-01-31 or 2020-01-31 14:30:00"


def is_date(cell: str) -> bool:
    return _parts(cell) is not None


def _parts(cell: str) -> re.Match[str] | None:
    if named := _NAMED_MONTH.match(cell):
        month = _MONTHS.index(named[2].lower()) + 1
        cell = f"{named[4]}-{month}-{named[1] or named[3]}{cell[named.end() :]}"
    return _DATE.fullmatch(cell)


class Times:
    """Collects times as `Numbers` does numbers. A time with no zone is taken as UTC.

    A date such as 01/02/2020 is read both ways, until another date rules one of them out.
    """

    def __init__(self, source: Rows | Frame, what: str, advice: str = "") -> None:
        self._source, self._advice = source, advice
        self._numbers = Numbers(source, what, advice)
        self._are_dates: bool | None = None
        # The seconds so far, by whether the day comes before the month.
        self._readings = {False: array("d"), True: array("d")}
        self._doubtful: tuple[int, str] | None = None

    def extend(self, lines: Array, cells: Cells) -> None:
        if isinstance(cells, np.ndarray):
            return self._numbers.extend(
                lines, _seconds(cells) if cells.dtype.kind in "mM" else cells
            )
        if self._are_dates is None and cells:
            self._are_dates = not is_number(cells[0])
        if not self._are_dates:
            return self._numbers.extend(lines, cells)
        iso = _iso_seconds(cells)
        found = dict.fromkeys(self._readings, iso) if iso is not None else self._read(lines, cells)
        for day_first, seconds in found.items():
            self._readings[day_first].frombytes(seconds.tobytes())
            check_growth(len(self._readings[day_first]), len(seconds))
        return None

    def finish(self) -> Array:
        if not self._are_dates:
            return self._numbers.finish()
        if self._doubtful and len(self._readings) == 2:
            line, cell = self._doubtful
            problem = f'"{cell}" could have the day or the month first; {_AS_ISO}{self._advice}'
            raise self._source.error(line, problem)
        return np.frombuffer(next(iter(self._readings.values())))

    def _read(self, lines: Array, cells: list[str]) -> dict[bool, Array]:
        by_cell: dict[str, dict[bool, float]] = {}
        for line, cell in zip(lines, cells, strict=True):
            if cell in by_cell:
                continue
            tried = {day_first: _parse(cell, day_first) for day_first in self._readings}
            by_cell[cell] = valid = {way: time for way, time in tried.items() if time is not None}
            if not valid:
                problem = (
                    f'time "{cell:.60}" is not a date like those before it, nor a number; {_AS_ISO}'
                )
                raise self._source.error(
                    line, (problem if cell else "the time is missing") + self._advice
                )
            self._readings = {way: self._readings[way] for way in valid}
            if len(set(valid.values())) > 1:
                self._doubtful = self._doubtful or (line, cell)
        return {way: np.array([by_cell[cell][way] for cell in cells]) for way in self._readings}


def _seconds(times: Array) -> Array:
    elapsed = times - np.datetime64(0, "s") if times.dtype.kind == "M" else times
    return np.asarray(elapsed / np.timedelta64(1, "s"))


def _iso_seconds(cells: list[str]) -> Array | None:
    """NumPy reads ISO 8601 many times quicker than `_parse` does, but also "now" and "2020"."""
    if not all(map(_ISO_DATE.match, cells)):
        return None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")  # It warns of a zone.
            plain = [cell.removesuffix("Z").removesuffix(" UTC") for cell in cells]
            return _seconds(np.array(plain, "datetime64[us]"))
    except (ValueError, Warning):
        return None


def _parse(cell: str, day_first: bool) -> float | None:
    if not (parts := _parts(cell)):
        return None
    first, mark, second, third, hour, minute, seconds, half, sign, zone_hours, zone_minutes = (
        parts.groups("")
    )
    if mark == "-" and len(first + third) < 5:  # 20-01-31 could start with the year too.
        return None
    if len(first) == 4:
        year, month, day = first, second, third
    else:  # Only the day comes first with points, as in 01.02.2020.
        year, month, day = (
            (third, second, first) if day_first or mark == "." else (third, first, second)
        )
    century = 0 if len(year) == 4 else 1900 if int(year) > 68 else 2000
    hours = int(hour or 0) % 12 + 12 * (half.upper() == "PM") if half else int(hour or 0)
    try:
        time = datetime(
            century + int(year), int(month), int(day), hours, int(minute or 0), tzinfo=timezone.utc
        )
    except ValueError:
        return None
    ahead = int(f"{sign}1") * (3600 * int(zone_hours or 0) + 60 * int(zone_minutes or 0))
    return time.timestamp() + float(seconds.replace(",", ".") or 0) - ahead
