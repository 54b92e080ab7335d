"""A log from any table: who or which session, which item, and perhaps a value and a time."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from exactvec.matrix.checks import sparse_weights
from exactvec.recommend.roles import LOG_ROLES, TIME, check_time, log_places
from exactvec.recommend.times import Times
from exactvec.support.errors import InputError, check_choice
from exactvec.support.types import Array
from exactvec.tables.arrays import is_array_file, read_array
from exactvec.tables.columns import Keys
from exactvec.tables.options import TableOptions, is_path, refuse_options
from exactvec.tables.roles import Role
from exactvec.tables.rows import Rows
from exactvec.tables.sheet import Sheet, open_table
from exactvec.tables.table import read_columns, sheet_with

# A chosen time is checked on so many rows.
CHECKED_ROWS = 1 << 16
LOG_LAYOUTS = ("long", "lists")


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
            second = np.timedelta64(1, "s") if self.times.dtype.kind in "mM" else 1
            opens[1:] |= np.diff(self.times[order]) / second > gap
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
        refuse_options({"layout": given.layout == "lists" or None}, rows.name)
        return log_in(sheet_with(rows, LOG_ROLES[kind], given), LOG_ROLES[kind])


def _holds_lists(rows: Rows, options: LogOptions) -> bool:
    """Rows of ids that differ in length, some longer than any log's, and each of a new user."""
    if options.layout or options.columns or rows.separator != " ":
        return False
    top, widths = [row.cells for row in rows.head], {len(row.cells) for row in rows.head}
    are_ids, are_new = all(map(str.isdecimal, chain(*top))), len({x[0] for x in top}) == len(top)
    return are_ids and are_new and min(widths) < max(widths) > len(LOG_ROLES["interactions"])


def _from_matrix(source: Any, kind: str, options: dict[str, Any]) -> Log:
    name, matrix = (str(source), read_array(source)) if is_path(source) else ("the matrix", source)
    if not hasattr(matrix, "nnz"):
        return replace(read_log(matrix, kind, **options), name=name)
    refuse_options(options, name)
    if kind != "interactions" or not matrix.count_nonzero():
        raise InputError(f"{name} must have entries; it has no order, so its kind is interactions")
    rows = sparse_weights(matrix, name, lambda row, column: f"{name}[{row}, {column}]").rows
    ids = (np.unique(each, return_inverse=True) for each in (rows.row_ids, rows.indices))
    users, items = (Keys(codes.astype(np.intc), list(map(str, used))) for used, codes in ids)
    return Log(name, users, items, rows.data.astype(float), None, {"layout": "users × items"})


def log_in(sheet: Sheet, roles: tuple[Role, ...]) -> Log:
    places, time_format = log_places(sheet, roles), getattr(sheet.options, "time_format", None)
    if TIME not in places:
        refuse_options({"time_format": time_format}, f"{sheet.source.name}, which has no time")
    timed = replace(TIME, collector=partial(Times, format=time_format))
    table = read_columns(sheet, {timed if x is TIME else x: at for x, at in places.items()})
    owners, items = table.keys[roles[0].name], table.keys["item"]
    if (times := table.numbers.get("time")) is not None and sheet.options.columns is None:
        top = (column[:CHECKED_ROWS] for column in (owners.codes, items.codes, times))
        check_time(sheet, places, roles != LOG_ROLES["interactions"], *top)
    return Log(table.name, owners, items, table.numbers.get("value"), times, table.notes)
