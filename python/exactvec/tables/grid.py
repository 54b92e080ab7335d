"""Tables of numbers, with or without labels: points and dense matrices."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from exactvec.support.errors import InputError, option
from exactvec.support.types import Array
from exactvec.tables.header import ASK_HEADER, Start, find_start
from exactvec.tables.numbers import Numbers, is_name, is_number
from exactvec.tables.options import TableOptions
from exactvec.tables.roles import column_index, plain_name
from exactvec.tables.rows import Row, Rows
from exactvec.tables.table import layout_notes

_KEY_HEADING = re.compile(r"|.*(?<![a-z])(id|ID|Id)|.*[a-z](ID|Id)|(?i:key|name|index|label|user)")
_ADVICE = f"; choose the columns of numbers with {option('columns')}"
# Three ascending whole numbers are common in data; more of them are not.
_RUN_OF_IDS = 4


@dataclass(frozen=True)
class Grid:
    """Finite numbers, with the labels that the file gives them and each row's line."""

    values: Array
    row_keys: list[str] | None
    column_keys: list[str] | None
    lines: list[int]
    notes: dict[str, Any]


def find_grid_start(rows: Rows, options: TableOptions) -> Start:
    return find_start(rows, options, lambda cells: False, _looks_like_header)


def grid_from_rows(rows: Rows, options: TableOptions, row_keys: bool | None = None) -> Grid:
    """`row_keys` says whether the first column holds keys; `columns` picks the numbers."""
    start = find_grid_start(rows, options)
    data = rows.head[start.first_data :]
    if not data:
        raise InputError(f"{rows.name} has a header and no rows")
    headings = start.row.cells if start.is_header else None
    if headings and all(len(row.cells) == len(headings) + 1 for row in data) and _are_ids(data):
        headings = ["", *headings]  # R writes no heading above the row names.
    if options.header is None and not headings:
        _check_first_row(rows, data)
    width = len(headings or start.row.cells)
    places = [column_index(column, headings, width, rows.name) for column in options.columns or ()]
    if row_keys is None:
        row_keys = 0 not in places and _has_row_keys(rows.name, headings, data)
    places = places or list(range(row_keys, width))
    if not places:
        raise InputError(f"{rows.name} has no column of numbers")

    numbers = Numbers(rows, "value", _ADVICE)
    keys: list[str] = []
    all_lines: list[int] = []
    for lines, columns in rows.batches(start.first_data, width):
        all_lines += lines.tolist()
        keys += columns[0] if row_keys else ()
        by_row = zip(*(columns[place] for place in places), strict=True)
        numbers.extend(lines.repeat(len(places)), list(chain.from_iterable(by_row)))
    _check_row_keys(rows, keys, all_lines)
    values = numbers.finish().reshape(len(all_lines), len(places))
    if keys:
        _check_total(rows, keys[-1], values, all_lines[-1])
    column_keys = [headings[place] for place in places] if headings else None
    notes = layout_notes(rows, start) | ({"row keys": "the first column"} if row_keys else {})
    return Grid(values, keys or None, column_keys, all_lines, notes)


def _looks_like_header(row: Row, below: Sequence[Row]) -> bool:
    corner, *rest = row.cells
    if any(map(is_name, rest)):
        return not is_number(corner) and (not any(map(is_number, rest)) or _names_keys(corner))
    if corner and _names_keys(corner):
        return True
    # Ids or years as headings, as in `country,2020,2021`.
    stands_out = not corner or (is_name(corner) and all(is_number(r.cells[0]) for r in below))
    return stands_out and all(map(str.isdecimal, rest)) and len(set(rest)) == len(rest)


def _names_keys(heading: str) -> bool:
    return bool(_KEY_HEADING.fullmatch(heading))


def _check_first_row(rows: Rows, data: Sequence[Row]) -> None:
    """Ascending whole numbers, above rows unlike them, may be headings: 0,1,2, years or ids."""
    first, *below = (cells[not is_number(data[0].cells[0]) :] for _, cells in data)
    if len(first) < 2 or len(below) < 2 or not _ascends(first) or all(map(_ascends, below)):
        return
    whole_below = any(all(map(str.isdecimal, cells)) for cells in below)
    if len(first) >= _RUN_OF_IDS or (_counts_up(first) and (int(first[0]) > 99 or not whole_below)):
        raise rows.error(data[0].line, f"these could be headings or values; {ASK_HEADER}")


def _has_row_keys(name: str, headings: Sequence[str] | None, data: Sequence[Row]) -> bool:
    first = [row.cells[0] for row in data]
    if (headings and _names_keys(headings[0])) or 2 * sum(map(is_name, first)) > len(first):
        return True
    others_differ = headings or not all(cell.isdecimal() for row in data for cell in row.cells)
    if len(first) >= _RUN_OF_IDS and _ascends(first) and others_differ:
        raise InputError(
            f"{name}: the first column could hold keys or values; pass "
            f"{option('row_keys', True)} or {option('row_keys', False)}"
        )
    return False


def _are_ids(data: Sequence[Row]) -> bool:
    first = [row.cells[0] for row in data]
    return _ascends(first) or any(map(is_name, first))


def _ascends(cells: Sequence[str]) -> bool:
    return all(map(str.isdecimal, cells)) and bool((np.diff(list(map(float, cells))) > 0).all())


def _counts_up(cells: Sequence[str]) -> bool:
    return _ascends(cells) and float(cells[-1]) - float(cells[0]) == len(cells) - 1


def _check_row_keys(rows: Rows, keys: Sequence[str], lines: Sequence[int]) -> None:
    first_lines: dict[str, int] = {}
    for key, line in zip(keys, lines, strict=False):
        if not key:
            raise rows.error(line, "the row's key is missing")
        if first_lines.setdefault(key, line) != line:
            raise rows.error(
                line,
                f'"{key}" is also the key of line {first_lines[key]}; if the first column is not '
                f"keys, pass {option('row_keys', False)} and {option('columns')}, or "
                f"{option('layout', 'triples')} for a matrix",
            )


def _check_total(rows: Rows, key: str, values: Array, line: int) -> None:
    if plain_name(key) in ("total", "grandtotal", "sum") and np.allclose(
        values[:-1].sum(0), values[-1], rtol=1e-2
    ):
        raise rows.error(line, f'"{key}" is the sum of the rows above it; remove that row')
