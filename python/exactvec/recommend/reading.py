"""A log from any table: who or which session, which item, and perhaps a value and a time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from exactvec.matrix.checks import sparse_weights
from exactvec.recommend.times import Times, is_date
from exactvec.support.errors import InputError, check_choice, option
from exactvec.support.types import Array
from exactvec.tables.ambiguities import LEAST_TIMESTAMP
from exactvec.tables.arrays import is_array_file, read_array
from exactvec.tables.columns import Keys
from exactvec.tables.numbers import is_missing, is_number
from exactvec.tables.options import TableOptions, is_path, refuse_options
from exactvec.tables.roles import Role, plain_name
from exactvec.tables.rows import Rows
from exactvec.tables.sheet import Sheet, open_table
from exactvec.tables.table import TIME_HEADING, assign_roles, read_columns, sheet_with

_PEOPLE = (
    "user|u|customer|client|member|visitor|reviewer|listener|shopper|buyer",
    "(user|customer|member)(name|no|number)",
    "account|profile|person",
)
_VISITS = ("session|s|usersession|visit", "playlist|basket|cart|order|invoice(no)?|transaction")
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
# "InvoiceDate" heads times, and "playtime" does not, so the cells must agree.
_PERHAPS_TIME = re.compile(r".*(time|timestamp|date|day|edat|edon|dt|ts)(utc|ms|ns)?|tdat")
# Numbers under these headings may give the order too.
_PERHAPS_ORDER = re.compile(
    r"time(?!s$|spent|on).*|.*offset|elapsed.*|step|pos(ition)?|seq(uence)?(no|num)?"
)
_NO_ORDER = re.compile("|".join([r".*(id|price|amount)|column1", *_VALUES]))
# These dates belong to the item or the user, and not to the event.
_OTHER_DATE = re.compile(r".*(release|publish|launch|birth|signup|regist|join|expir).*")
# In a file with no header, a column that sessions do not need is passed over if it could be this.
MOST_RATING = 10
# A chosen time is checked on so many rows.
CHECKED_ROWS = 1 << 16
LOG_LAYOUTS = ("long", "lists")


def _holds_times(sheet: Sheet, place: int) -> bool:
    """Dates, under any heading. Unix times could be ids, so they need a heading or a late place."""
    heading = plain_name(sheet.headings[place]) if sheet.headings else ""
    if sheet.options.columns is not None and re.fullmatch(TIME_HEADING, heading):
        return True
    is_chosen = sheet.options.columns is not None
    may_be_numbers = is_chosen or (
        _PERHAPS_TIME.fullmatch(heading) if sheet.headings else place > 1
    )

    def is_time(cell: str) -> bool:
        digits = cell.partition(".")[0]
        is_unix = bool(may_be_numbers) and digits.isdecimal() and float(digits) > LEAST_TIMESTAMP
        return is_unix or is_date(cell)

    return (is_chosen or not _OTHER_DATE.fullmatch(heading)) and sheet.holds(place, is_time)


def _could_order(sheet: Sheet, place: int, chosen: int | None) -> bool:
    heading = plain_name((sheet.headings or [])[place])
    is_other_date = (
        _OTHER_DATE.fullmatch(heading) and chosen is None and sheet.holds(place, is_date)
    )
    return bool(
        is_other_date or (_PERHAPS_ORDER.fullmatch(heading) and sheet.holds(place, is_number))
    )


def _is_fuller(sheet: Sheet, place: int, chosen: int) -> bool:
    """Logs leave the user out for guests, and the order for all but purchases."""

    def has_gaps(at: int) -> bool:
        return 4 * sum(not is_missing(cell) for cell in sheet.sample(at)) < 3 * len(sheet.top)

    return bool(_USER.find([sheet.called(place)])) and has_gaps(chosen) and not has_gaps(place)


_IF_GAPS = ", and a row that lacks it is skipped"
_USER: Role = Role("user", (*_PEOPLE, *_VISITS), advice=_IF_GAPS, rival=_is_fuller)
_ITEM = Role("item", _ITEMS, many=True)
_VALUE = Role("value", _VALUES, number=True, optional=True)
_TIME = Role("time", (TIME_HEADING,), True, True, Times, shown_by=_holds_times, rival=_could_order)
LOG_ROLES = {
    "interactions": (_USER, _ITEM, _VALUE, _TIME),
    "sessions": (
        Role("session", (*_VISITS, *_PEOPLE), advice=_IF_GAPS, rival=_is_fuller),
        _ITEM,
        _TIME,
    ),
    # Sessions that are to be cut at each pause, whichever ones the log has.
    "events": (_USER, _ITEM, _TIME),
}


@dataclass(frozen=True)
class LogOptions(TableOptions):
    """
    Attributes:
        time_format: That of `datetime.strptime`, for dates that are not recognised.
        layout: "long" has a row for each event; "lists" has a user and then their items.
    """

    time_format: str | None = None
    layout: str | None = None


@dataclass(frozen=True)
class Log:
    """A row for each event, in the order of the source.

    Attributes:
        owners: Each row's user, or its session.
        values: Finite, and perhaps negative.
        times: Numbers as they are, or dates.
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
            pauses = np.diff(self.times[order])
            opens[1:] |= (
                pauses / np.timedelta64(1, "s") if pauses.dtype.kind == "m" else pauses
            ) > gap
        return order, opens


def read_log(source: Any, kind: str, **options: Any) -> Log:
    """From any table, or a sparse matrix of users × items. `kind` is one of `LOG_ROLES`."""
    check_choice("kind", kind, LOG_ROLES)
    given = LogOptions(**options)
    check_choice("layout", given.layout or LOG_LAYOUTS[0], LOG_LAYOUTS)
    if hasattr(source, "nnz") or (is_path(source) and is_array_file(source)):
        return _from_matrix(source, kind, options)
    with open_table(source, given) as rows:
        if isinstance(rows, Rows) and (given.layout == "lists" or _holds_lists(rows, given)):
            refuse_options({"columns": given.columns, "time_format": given.time_format}, "lists")
            lists = ((owner, items) for _, (owner, *items) in rows.each(bool(given.header)))
            found = read_log(lists, kind, columns=[1, 2])
            return replace(found, name=rows.name, notes={"layout": "lists"})
        return log_in(sheet_with(rows, LOG_ROLES[kind], given), LOG_ROLES[kind])


def _holds_lists(rows: Rows, options: LogOptions) -> bool:
    """Rows of ids that differ in length, some longer than any log's, and each of a new user."""
    top, widths = [row.cells for row in rows.head], {len(row.cells) for row in rows.head}
    is_open = options.layout is None and options.columns is None and rows.separator == " "
    are_ids = all(cell.isdecimal() for cells in top for cell in cells)
    return (
        is_open
        and are_ids
        and len(widths) > 1
        and max(widths) > 4
        and len({x[0] for x in top}) == len(top)
    )


def _from_matrix(source: Any, kind: str, options: dict[str, Any]) -> Log:
    name, matrix = (str(source), read_array(source)) if is_path(source) else ("the matrix", source)
    if not hasattr(matrix, "nnz"):
        return replace(read_log(matrix, kind, **options), name=name)
    refuse_options(options, name)
    if kind != "interactions" or not matrix.count_nonzero():
        raise InputError(f"{name} must have entries; it has no order, so its kind is interactions")
    rows = sparse_weights(matrix, name, lambda row, column: f"{name}[{row}, {column}]").rows
    ids = (np.unique(each, return_inverse=True) for each in (rows.row_ids, rows.indices))
    users, items = (
        Keys(codes.astype(np.intc), list(map(str, used.tolist()))) for used, codes in ids
    )
    return Log(name, users, items, rows.data.astype(float), None, {"layout": "users × items"})


def log_in(sheet: Sheet, roles: tuple[Role, ...]) -> Log:
    time_format, is_guessed = (
        getattr(sheet.options, "time_format", None),
        sheet.options.columns is None,
    )
    if is_guessed and not sheet.headings and sheet.width == 4 and _VALUE not in roles:
        # MovieLens has a rating beside its time.
        places = assign_roles(sheet, (*roles, _VALUE))
        is_rating = sheet.holds(
            places.pop(_VALUE),
            lambda x: is_number(x) and len(x) < 4 and float(x.replace(",", ".")) <= MOST_RATING,
        )
        places = (
            places
            if is_rating and _holds_times(sheet, places[_TIME])
            else assign_roles(sheet, roles)
        )
    else:
        places = assign_roles(sheet, roles)
    if is_guessed and _VALUE.find([owner := sheet.called(places[roles[0]])]):
        raise InputError(f"{sheet.source.name}: {owner} is no {roles[0].name}; {_ask(roles)}")
    if _TIME not in places:
        refuse_options({"time_format": time_format}, f"{sheet.source.name}, which has no time")
    timed = {_TIME: replace(_TIME, collector=partial(Times, format=time_format))}
    table = read_columns(sheet, {timed.get(role, role): at for role, at in places.items()})
    owners, numbers = table.keys[roles[0].name], table.numbers
    log = Log(
        table.name,
        owners,
        table.keys["item"],
        numbers.get("value"),
        numbers.get("time"),
        table.notes,
    )
    if is_guessed and log.times is not None:
        _check_time(
            sheet,
            roles,
            places,
            log.owners.codes[:CHECKED_ROWS],
            log.items.codes[:CHECKED_ROWS],
            log.times[:CHECKED_ROWS],
        )
    return log


def _check_time(
    sheet: Sheet,
    roles: Sequence[Role],
    places: dict[Role, int],
    owners: Array,
    items: Array,
    times: Array,
) -> None:
    """Ask about a time that belongs to the item, or that cannot order a session."""

    def follows(keys: Array) -> bool:
        """Whether keys recur, and nearly always at one time."""
        order = np.lexsort((times, keys))
        recurs, ties = np.diff(keys[order]) == 0, times[order][1:] == times[order][:-1]
        return bool(recurs.any() and ties[recurs].mean() > 0.9)

    name, time = sheet.source.name, sheet.called(places[_TIME])
    ask = _ask(roles)
    is_sure = not sheet.headings or (
        _TIME.find([time]) and len(items) < 2 * len(set(items.tolist()))
    )
    if not is_sure and follows(items) and not follows(owners):
        raise InputError(
            f"{name}: {time} is the same for each item, so it may not be the time; {ask}"
        )
    others = [
        at for at in range(sheet.width) if at not in places.values() and sheet.holds(at, is_number)
    ]
    others = [at for at in others if not _NO_ORDER.fullmatch(plain_name(sheet.called(at)))]
    if _VALUE not in roles and others and follows(owners):
        raise InputError(
            f"{name}: {time} cannot order a session, and {sheet.called(others[0])} might; {ask}"
        )


def _ask(roles: Sequence[Role]) -> str:
    return f"list the {roles[0].name}, the item and any time in {option('columns')}"
