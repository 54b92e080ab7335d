"""A log's times: numbers as they are, and dates as NumPy's."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime

import numpy as np

from exactvec.support.errors import option
from exactvec.support.types import Array
from exactvec.tables.cells import Cells, as_strings, decoded, pa, view
from exactvec.tables.columns import check_growth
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
_COMPACT = re.compile(r"^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)")
_WEEKDAY = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? .*\d:\d\d", re.IGNORECASE)
# The orders in which a date such as 01/02/03 can be written, in `strptime`'s letters.
_ORDERS = "mdy", "dmy", "ymd"
_EPOCH = datetime(1970, 1, 1)
_ASK_FORMAT = (
    f"write it as 2020-01-31 14:30:00, or give its strptime format in {option('time_format')}"
)


def is_date(cell: str) -> bool:
    return _parts(cell) is not None


def _parts(cell: str) -> re.Match[str] | None:
    if _WEEKDAY.match(cell):
        with suppress(ValueError):
            cell = parsedate_to_datetime(cell).isoformat()
    if named := _NAMED_MONTH.match(cell):
        month = _MONTHS.index(named[2].lower()) + 1
        cell = f"{named[4]}-{month}-{named[1] or named[3]}{cell[named.end() :]}"
    return _DATE.fullmatch(_COMPACT.sub(r"\1-\2-\3T\4:\5:\6", cell))


class Times:
    """Collects times as `Numbers` does numbers. A time with no zone is taken as UTC.

    A date such as 01/02/03 is read in each order, until other dates rule all but one out. Whole
    numbers stay integers, because a float would round nanoseconds.
    """

    def __init__(
        self, source: Rows | Frame, what: str, advice: str = "", format: str | None = None
    ) -> None:
        self._source, self._advice, self._format = source, advice, format
        self._numbers, self._are_dates = Numbers(source, what, advice), True if format else None
        # The times so far, in each order that is still possible. They share what they agree on.
        self._readings: dict[str, list[Array]] = {order: [] for order in _ORDERS}
        self._doubt: tuple[int, str] | None = None
        self._size = 0

    def extend(self, lines: Array, cells: Cells) -> None:
        cells, self._size = decoded(cells), self._size + len(cells)
        if self._are_dates is None:
            self._are_dates = pa.types.is_duration(cells.type) or not is_number(
                as_strings(cells[:1])[0]
            )
        exact = None if self._format else self._exact(cells)
        if exact is None and not self._are_dates:
            self._numbers.extend(lines, cells)
            exact = np.full(len(cells), np.nan)
        found = self._read(lines, cells) if exact is None else dict.fromkeys(self._readings, exact)
        for order, times in found.items():
            self._readings[order].append(times)
        check_growth(self._size, len(cells))

    def finish(self) -> Array:
        parts, *others = self._readings.values()
        if self._doubt and not all(all(map(np.array_equal, parts, other)) for other in others):
            line, cell = self._doubt
            formats = (option("time_format", _format_of(cell, order)) for order in self._readings)
            problem = f'"{cell}" could have the year, the day or the month first'
            raise self._source.error(line, f"{problem}; pass {' or '.join(formats)}")
        times = np.concatenate(parts)
        if times.dtype == float:
            times[np.isnan(times)] = self._numbers.finish()
        return times

    def _exact(self, cells: Cells) -> Array | None:
        """What Arrow reads by itself: whole numbers, typed times and ISO 8601."""
        if cells.null_count:
            return None
        kinds = [(pa.int64(), "i8")]
        if self._are_dates:
            kinds = [
                (pa.timestamp(unit, zone), f"M8[{unit}]")
                for unit in ("us", "ns")
                for zone in (None, "UTC")
            ]
            if pa.types.is_duration(cells.type):
                kinds.append((pa.duration("ns"), "m8[ns]"))
        for kind, dtype in kinds:
            with suppress(pa.ArrowException):
                return view(cells.cast(kind), dtype)
        return None

    def _read(self, lines: Array, cells: Cells) -> dict[str, Array]:
        texts, by_cell = as_strings(cells), {}
        for line, cell in zip(lines.tolist(), texts, strict=True):
            if cell in by_cell:
                continue
            tried = _parse(cell, list(self._readings), self._format)
            if not tried:
                like = f"{self._format!r}" if self._format else "those before it"
                problem = f'time "{cell:.60}" is not a date like {like}; {_ASK_FORMAT}'
                raise self._source.error(
                    line, (problem if cell else "the time is missing") + self._advice
                )
            by_cell[cell], self._readings = tried, {order: self._readings[order] for order in tried}
            if len(set(tried.values())) > 1:
                self._doubt = self._doubt or (line, cell)
        return {
            order: np.array([by_cell[cell][order] for cell in texts]).view("M8[us]")
            for order in self._readings
        }


def _format_of(cell: str, order: str) -> str:
    """`cell` with a code of `strptime` in place of each number."""
    codes = iter([*order, "I" if cell.upper().endswith("M") else "H", *"MSf"])
    cell = re.sub(r"(?<=:\d\d)( ?)(Z|[-+]\d\d:?\d\d)$", r"\1%z", re.sub("(?i)[AP]M", "%p", cell))
    return re.sub(r"\d+", lambda n: "%" + next(codes, "").replace("y", "yY"[len(n[0]) == 4]), cell)


def _parse(cell: str, orders: list[str], format: str | None) -> dict[str, int]:
    """The microseconds since 1970, in each of these orders that gives a date."""
    if format:
        with suppress(ValueError):
            time = datetime.strptime(cell, format)
            since = time.replace(tzinfo=None) - (time.utcoffset() or timedelta()) - _EPOCH
            return dict.fromkeys(orders, since // timedelta(microseconds=1))
    if format or not (parts := _parts(cell)):
        return {}
    first, mark, second, third, hour, minute, seconds, half, sign, *zone = parts.groups("")
    hours = int(hour or 0) % 12 + 12 * (half.upper() == "PM") if half else int(hour or 0)
    ahead = int(f"{sign}1") * (3600 * int(zone[0] or 0) + 60 * int(zone[1] or 0))
    rest, found = round(1e6 * (float(seconds.replace(",", ".") or 0) - ahead)), {}
    for order in orders:
        # A year of four digits shows its place, and with points the month never comes first.
        own = "ymd" if len(first) == 4 else "dmy" if mark == "." and order == "mdy" else order
        date = dict(zip(own, (first, second, third), strict=True))
        century = 0 if len(date["y"]) == 4 else 1900 if int(date["y"]) > 68 else 2000
        with suppress(ValueError):
            time = datetime(
                century + int(date["y"]), int(date["m"]), int(date["d"]), hours, int(minute or 0)
            )
            if len(date["y"]) > 1 and (own == order or len(first) == 4 or "dmy" not in orders):
                found[order] = (time - _EPOCH) // timedelta(microseconds=1) + rest
    return found
