"""Signs, seen only once a table is read, that its layout was misjudged."""

import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np

from exactvec.support.errors import InputError, option
from exactvec.tables.columns import Table
from exactvec.tables.header import ASK_HEADER, ASK_TITLE, Start, counts_from_zero, rows_above_gap
from exactvec.tables.options import TableOptions
from exactvec.tables.roles import Role, named_columns, names_roles
from exactvec.tables.rows import Rows

# 1985 to 2065, in seconds.
_UNIX_TIMES = (5e8, 3e9)


def check_reading(
    table: Table, rows: Rows, start: Start, places: dict[Role, int], options: TableOptions
) -> None:
    """Question each guess; what the user stated is taken as it is."""
    _check_quotes(table, rows.separator)
    _check_titles(table, rows, start, places)
    if options.header is None and not named_columns(options.columns):
        if start.is_header:
            _check_header(table, rows, start, places)
        else:
            _check_first_row(table, rows, start)
    if not table.headings and options.columns is None:
        _check_times(table, [role for role in places if role.optional and role.number])
    if options.columns is None:
        _check_float_ids(table)
    if options.comments is None:
        _check_hashes(table)


def look_alikes(table: Table) -> dict[str, str]:
    """Keys stay as typed, so a summary shows a pair that differs only in case, form or padding."""
    keys = [key for column in table.keys.values() for key in column.distinct]
    pair = next(_twins(keys), None)
    return {"look-alike keys kept apart": "{!a} and {!a}, for one".format(*pair)} if pair else {}


def _twins(keys: Sequence[str]) -> Iterator[tuple[str, str]]:
    by_plain_form: dict[str, str] = {}
    for key in keys:
        if not (key.isascii() and key == key.lower()):  # Most keys are their own plain form.
            plain = unicodedata.normalize("NFKC", key).casefold().strip()
            if by_plain_form.setdefault(plain, key) != key:
                yield by_plain_form[plain], key
    for key in keys if by_plain_form else ():
        if by_plain_form.get(key, key) != key:
            yield by_plain_form[key], key


def _check_quotes(table: Table, separator: str) -> None:
    """Two stray quotes would turn the rows between them into one key."""
    for column in table.keys.values():
        for code, key in enumerate(column.distinct):
            if "\n" in key and separator in key:
                row = int(np.argmax(column.codes == code))
                raise table.error(row, "a quote opens here and closes on a later row")


def _check_titles(table: Table, rows: Rows, start: Start, places: dict[Role, int]) -> None:
    """A skipped row with keys in all the key columns was probably data."""
    for line, cells in rows.head[: start.index]:
        if len(cells) == len(start.row.cells) and all(
            _is_key(table, cells[place]) for role, place in places.items() if not role.number
        ):
            problem = f"this looks like data, above a header on line {start.row.line}"
            raise rows.error(
                line, f"{problem}; remove one of them, or pass {option('header', False)}"
            )


def _is_key(table: Table, cell: str) -> bool:
    return any(cell in column.distinct for column in table.keys.values())


def _check_header(table: Table, rows: Rows, start: Start, places: dict[Role, int]) -> None:
    """Headings that come again as keys may be a row of data, or files joined end to end."""
    headings = [start.row.cells[place] for role, place in places.items() if not role.number]
    again = [_is_key(table, cell) for cell in headings]
    if all(again) or (any(again) and not names_roles(start.row.cells, list(places))):
        raise rows.error(
            start.row.line,
            f'"{", ".join(start.row.cells):.80}" looks like a header, but '
            f'"{headings[again.index(True)]}" is also a key further down; {ASK_HEADER}',
        )


def _check_first_row(table: Table, rows: Rows, start: Start) -> None:
    """A first row whose keys never come again, where others do, may be a header or a title."""
    cells, columns = start.row.cells, list(table.keys.values())
    are_digits = [column.distinct[-1][0].isdigit() for column in columns]
    is_heading = (counts_from_zero(cells) and not all(are_digits)) or not (
        table.numbers or any(cell[:1].isdigit() for cell in cells)
    )
    is_title = rows_above_gap(rows.head) > start.index
    if not (is_heading or is_title):
        return
    for column in columns:
        elsewhere = any(column.distinct[0] in c.distinct for c in columns if c is not column)
        if elsewhere or np.count_nonzero(column.codes == 0) > 1:
            return
    distinct = set().union(*(column.distinct for column in columns))
    if len(distinct) < len(columns) * len(table.lines):
        doubt = f'"{", ".join(cells):.80}" could be a header or a row of data; {ASK_HEADER}'
        raise table.error(0, f"{doubt}, or {ASK_TITLE}" if is_title else doubt)


def _check_float_ids(table: Table) -> None:
    """One gap in a column makes pandas write all its ids as floats, which splits each node."""
    for name, column in table.keys.items():
        if all(key.endswith(".0") for key in column.distinct):
            known = set().union(*(other.distinct for other in table.keys.values()))
            if twin := next((key for key in column.distinct if key[:-2] in known), None):
                raise InputError(
                    f'{table.name}: every {name} is written like "{twin}", but "{twin[:-2]}" is a '
                    f"key too; write them alike or, if they "
                    f"do differ, name them with {option('columns')}"
                )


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
                f'"{key}" could be a key or a row commented out; '
                f"pass {option('comments', True)} or {option('comments', False)}",
            )


def _check_times(table: Table, unasked: Sequence[Role]) -> None:
    for role in unasked:
        values = table.numbers[role.name]
        for unit in (1, 1e3, 1e6, 1e9):
            if _UNIX_TIMES[0] * unit < values.min() and values.max() < _UNIX_TIMES[1] * unit:
                raise InputError(
                    f"{table.name}: the last column looks like timestamps; pass "
                    f"{option('columns', '1,2')} "
                    f"to leave it out, or {option('columns', '1,2,3')} if it is the {role.name}"
                )
