"""A log from any table: who or which session, which item, and perhaps a value and a time."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from exactvec.recommend.times import Times, is_date
from exactvec.support.errors import InputError, check_choice, option
from exactvec.support.types import Array
from exactvec.tables.ambiguities import LEAST_TIMESTAMP
from exactvec.tables.columns import Keys
from exactvec.tables.numbers import is_missing
from exactvec.tables.options import TableOptions
from exactvec.tables.roles import Role, plain_name
from exactvec.tables.sheet import Sheet, open_table
from exactvec.tables.table import TIME_HEADING, assign_roles, read_columns, sheet_with

_PEOPLE = (
    "user|u",
    "customer|client|member|visitor|reviewer|listener|shopper|buyer",
    "(user|customer|member)(name|no|number)",
    "account|profile|person",
)
_VISITS = ("session|s", "usersession|visit", "playlist|basket|cart|order|invoice(no)?|transaction")
# The more particular comes first: a row about a track may name its artist too.
_ITEMS = (
    "i|product|movie|track|song|book|article|video|game|anime|business|recipe",
    "sku|asin|isbn|stockcode",
    "(item|product|movie|track|song|book)(name|title)",
    "content|page|url|venue|listing|a",
    "album",
    "artist",
    "artistname|title",
)
_VALUES = (
    "ratings?|bookrating|stars|overall",
    "weight|score|count|plays|playcount|listencount|listens|clicks|views|quantity|qty",
)
_ITEM = Role("item", _ITEMS)
_VALUE = Role("value", _VALUES, number=True, optional=True)
_TIME = Role("time", ("timestamp|ts|datetime|eventtime", TIME_HEADING), True, True, Times)
# "InvoiceDate" heads times, and "playtime" does not, so the cells must agree.
_PERHAPS_TIME = re.compile(r".*(time|timestamp|date|day|edat|edon)(utc|ms)?|tdat")
LOG_ROLES = {
    "interactions": (Role("user", (*_PEOPLE, *_VISITS)), _ITEM, _VALUE, _TIME),
    "sessions": (Role("session", (*_VISITS, *_PEOPLE)), _ITEM, _TIME),
    # Sessions that are to be cut at each pause, whichever ones the log has.
    "events": (Role("user", (*_PEOPLE, *_VISITS)), _ITEM, _TIME),
}


@dataclass(frozen=True)
class Log:
    """A row for each event, in the order of the source.

    Attributes:
        owners: Each row's user, or its session.
        values: Finite, and perhaps negative.
        times: Numbers as they are, and dates as seconds since 1970.
        notes: Which column played which part, and what was skipped, for a summary.
    """

    name: str
    owners: Keys
    items: Keys
    values: Array | None
    times: Array | None
    notes: dict[str, Any]

    def order_by(self, groups: Array) -> Array:
        """The rows sorted by group, then by time. Ties keep the order of the source."""
        return np.lexsort((groups,) if self.times is None else (self.times, groups))

    def sessions(self, owners: Array, gap: float | None) -> tuple[Array, Array]:
        """The rows by owner and time, and whether each opens a session: it does after a pause."""
        order = self.order_by(owners)
        opens = np.diff(owners[order], prepend=-1) != 0
        if gap and self.times is not None:
            opens[1:] |= np.diff(self.times[order]) > gap
        return order, opens


def read_log(source: Any, kind: str, **table_options: Any) -> Log:
    """From a file, a data frame, an array or a list of tuples. `kind` is one of `LOG_ROLES`."""
    check_choice("kind", kind, LOG_ROLES)
    with open_table(source, options := TableOptions(**table_options)) as rows:
        return log_in(sheet_with(rows, LOG_ROLES[kind], options), LOG_ROLES[kind])


def log_in(sheet: Sheet, roles: tuple[Role, ...]) -> Log:
    table = read_columns(sheet, _places(sheet, roles))
    owners, numbers = table.keys[roles[0].name], table.numbers
    columns = owners, table.keys["item"], numbers.get("value"), numbers.get("time")
    return Log(table.name, *columns, table.notes)


def _places(sheet: Sheet, roles: tuple[Role, ...]) -> dict[Role, int]:
    """Where no heading says which column is the time, its cells may."""
    given = sheet.options.columns
    if given is None and sheet.headings:
        found = assign_roles(sheet, roles)
        _check_owner(sheet, roles[0], found[roles[0]])
        times = [
            place
            for place, heading in enumerate(sheet.headings)
            if _PERHAPS_TIME.fullmatch(plain_name(heading)) and _holds_times(sheet, place)
        ]
        if _TIME in found or not times:
            return found
        if len(times) > 1:
            raise InputError(
                f"{sheet.source.name}: the time could be {' or '.join(map(sheet.called, times))}; "
                f"list the {roles[0].name}, the item and the time in {option('columns')}"
            )
        return found | {_TIME: times[0]}
    places = list(map(sheet.place, given)) if given else list(range(sheet.width))
    times = [place for place in places[2:] if _holds_times(sheet, place)]
    if not given and sheet.width > 2 and sheet.holds(1, is_date):
        times = [1]
    # Sessions have no value, so they pass over one that stands beside their time.
    if (
        len(times) != 1
        or len(set(places)) != len(places)
        or len(places) > (len(roles) if given else 4)
    ):
        return assign_roles(sheet, roles)
    others = [place for place in places if place not in times]
    return dict(zip(roles[:-1], others, strict=False)) | {_TIME: times[0]}


def _check_owner(sheet: Sheet, role: Role, place: int) -> None:
    """Logs leave the user out for guests, and the order for all but purchases."""

    def has_gaps(at: int) -> bool:
        filled = [cell for cell in sheet.sample(at) if not is_missing(cell)]
        return 4 * len(filled) < 3 * len(sheet.top)

    headings = sheet.headings or []
    ask = f"list the {role.name}, the item and the other columns to read in {option('columns')}"
    if _VALUE.find([headings[place]]):
        raise InputError(f"{sheet.source.name}: {sheet.called(place)} is no {role.name}; {ask}")
    for other, heading in enumerate(headings if has_gaps(place) else ()):
        if role.find([heading]) and not has_gaps(other):
            raise InputError(
                f"{sheet.source.name}: the {role.name} could be {sheet.called(place)}, which is "
                f"often missing, or {sheet.called(other)}; {ask}"
            )


def _holds_times(sheet: Sheet, place: int) -> bool:
    def is_time(cell: str) -> bool:
        digits = cell.partition(".")[0]
        return is_date(cell) or (digits.isdecimal() and float(digits) > LEAST_TIMESTAMP)

    is_headed_so = sheet.headings and _TIME.find([sheet.headings[place]])
    return bool(is_headed_so) or sheet.holds(place, is_time)
