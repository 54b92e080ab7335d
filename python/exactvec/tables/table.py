"""Tables whose columns have roles: edges, purchases, triples, labels, rated pairs."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from operator import itemgetter
from typing import Any

import numpy as np

from exactvec.support.errors import InputError
from exactvec.support.types import Array, PathLike
from exactvec.tables.header import (
    ASK_HEADER,
    Role,
    Start,
    assign_roles,
    find_start,
    named_columns,
    names_roles,
)
from exactvec.tables.numbers import Numbers
from exactvec.tables.rows import Rows, TableOptions, open_rows

# 1985 to 2065, in seconds.
_UNIX_TIMES = (5e8, 3e9)


@dataclass(frozen=True)
class Keys:
    """A column of text: row i holds `distinct[codes[i]]`."""

    codes: Array
    distinct: list[str]

    def tolist(self) -> list[str]:
        return [self.distinct[code] for code in self.codes.tolist()]


class KeyCollector:
    """Numbers each distinct key as it is first met."""

    def __init__(self) -> None:
        self._code: dict[str, int] = defaultdict(count().__next__)
        self._codes = array("i")

    def extend(self, keys: Sequence[str]) -> None:
        self._codes.fromlist(list(map(self._code.__getitem__, keys)))

    def finish(self) -> Keys:
        return Keys(np.frombuffer(self._codes, np.intc), list(self._code))


def keys_by_frequency(keys: Sequence[str], frequency: Array) -> Array:
    """Indices, most frequent first. Ties go by name, so the order of the rows does not matter."""
    by_name = np.array(sorted(range(len(keys)), key=keys.__getitem__))
    return by_name[np.argsort(-frequency[by_name], kind="stable")]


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
    lines: Array
    headings: dict[str, str]
    notes: dict[str, Any]
    unit: str = "line"

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.name}, {self.unit} {self.lines[row]}: {message}")

    def weights(self, role: str) -> Array:
        """That column, which must not be negative, or ones if the table lacks it."""
        if role not in self.numbers:
            return np.ones(len(self.lines))
        values = self.numbers[role]
        if values.min() < 0:
            row = int(np.argmax(values < 0))
            problem = f'{role} "{values[row]:g}" is negative; {role}s must be zero or more'
            raise self.error(row, problem)
        return values


def read_table(path: PathLike, roles: Sequence[Role], options: TableOptions | None = None) -> Table:
    """Read the columns that play `roles`. Every row must have them all; numbers are finite."""
    with open_rows(path, options := options or TableOptions()) as rows:
        return table_from_rows(rows, roles, options)


def table_from_rows(rows: Rows, roles: Sequence[Role], options: TableOptions) -> Table:
    start = find_start(rows, options, lambda cells: names_roles(cells, roles))
    headings = start.row.cells if start.is_header else None
    places = assign_roles(roles, headings, len(start.row.cells), options.columns, rows.name)
    table = _collect(rows, start, places)
    _check_keys(table, rows.separator)
    if options.header is None and not named_columns(options.columns):
        (_check_header if start.is_header else _check_first_row)(table, rows, start, places)
    if headings is None and options.columns is None:
        _check_times(table, [role for role in places if role.optional and role.number])
    if options.comments is None:
        _check_hashes(table)
    return table


def layout_notes(rows: Rows, start: Start) -> dict[str, Any]:
    notes = {
        "header": ", ".join(start.row.cells[:8]) if start.is_header else None,
        "title lines skipped": start.index,
        "comment lines skipped": rows.comment_lines,
    }
    return {name: value for name, value in notes.items() if value}


def unused_columns(headings: Sequence[str], places: dict[Role, int]) -> dict[str, str]:
    unused = [cell for place, cell in enumerate(headings) if cell and place not in places.values()]
    return {"columns not used": ", ".join(unused)} if unused else {}


def _collect(rows: Rows, start: Start, places: dict[Role, int]) -> Table:
    keys = {role: KeyCollector() for role in places if not role.number}
    numbers = {role: Numbers(rows, role.name) for role in places if role.number}
    all_lines = array("q")
    for lines, batch in rows.batches(start.first_data, len(start.row.cells)):
        all_lines.fromlist(list(lines))
        for role, collector in keys.items():
            place = places[role]
            cells = [row[place].strip(" \t") for row in batch]
            if not all(cells):
                raise rows.error(lines[cells.index("")], f"the {role.name} is missing")
            collector.extend(cells)
        for role, values in numbers.items():
            values.extend(lines, list(map(itemgetter(places[role]), batch)))
    if not all_lines:
        raise InputError(
            f"{rows.name} has a header and no rows; if that is a row, pass --no-header"
        )
    headings = start.row.cells if start.is_header else ()
    return Table(
        rows.name,
        {role.name: collector.finish() for role, collector in keys.items()},
        {role.name: values.finish() for role, values in numbers.items()},
        np.frombuffer(all_lines, np.int64),
        {role.name: headings[place] for role, place in places.items() if headings},
        layout_notes(rows, start) | unused_columns(headings, places),
    )


def _check_keys(table: Table, separator: str) -> None:
    """Two stray quotes would turn the rows between them into one key."""
    for column in table.keys.values():
        for code, key in enumerate(column.distinct):
            if "\n" in key and separator in key:
                row = int(np.argmax(column.codes == code))
                raise table.error(row, "a quote opens here and closes on a later row")


def _check_header(table: Table, rows: Rows, start: Start, places: dict[Role, int]) -> None:
    """Headings that come again as keys may be a row of data, or files joined end to end."""
    headings = [start.row.cells[place] for role, place in places.items() if not role.number]
    again = [any(cell in column.distinct for column in table.keys.values()) for cell in headings]
    if all(again) or (any(again) and not names_roles(start.row.cells, list(places))):
        raise rows.error(
            start.row.line,
            f'"{", ".join(start.row.cells):.80}" looks like a header, but '
            f'"{headings[again.index(True)]}" is also a key further down; {ASK_HEADER}',
        )


def _check_first_row(table: Table, rows: Rows, start: Start, places: dict[Role, int]) -> None:
    """A first row of words that never come again, where other keys do, may be a header."""
    if table.numbers or any(cell[:1].isdigit() for cell in start.row.cells):
        return
    columns = list(table.keys.values())
    for column in columns:
        elsewhere = any(column.distinct[0] in c.distinct for c in columns if c is not column)
        if elsewhere or np.count_nonzero(column.codes == 0) > 1:
            return
    distinct = set().union(*(column.distinct for column in columns))
    if len(distinct) < len(columns) * len(table.lines):
        first = ", ".join(start.row.cells)
        raise table.error(0, f'"{first:.80}" could be a header or a row of data; {ASK_HEADER}')


def _check_hashes(table: Table) -> None:
    """`#ana bo` is a hashtag, unless # only ever starts a line and `ana` is a key as well."""
    first, *others = table.keys.values()
    marked = [(code, key) for code, key in enumerate(first.distinct) if key.startswith("#")]
    if not marked or any(key.startswith("#") for column in others for key in column.distinct):
        return
    known = set(first.distinct).union(*(column.distinct for column in others))
    for code, key in marked:
        if key[1:] in known:
            raise table.error(
                int(np.argmax(first.codes == code)),
                f'"{key}" could be a key or a row commented out; pass --comments or --no-comments',
            )


def _check_times(table: Table, unasked: Sequence[Role]) -> None:
    for role in unasked:
        values = table.numbers[role.name]
        for unit in (1, 1e3, 1e6, 1e9):
            if _UNIX_TIMES[0] * unit < values.min() and values.max() < _UNIX_TIMES[1] * unit:
                raise InputError(
                    f"{table.name}: the last column looks like timestamps; pass --columns 1,2 "
                    f"to leave it out, or --columns 1,2,3 if it is the {role.name}"
                )
