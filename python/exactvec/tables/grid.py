"""Tables of numbers, with or without labels: points and dense matrices."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from exactvec.support.errors import InputError, option
from exactvec.support.types import Array
from exactvec.tables.cells import Cells, as_strings, as_text, is_numeric, pa, take
from exactvec.tables.frames import Frame
from exactvec.tables.numbers import Numbers, is_name, is_number
from exactvec.tables.options import TableOptions
from exactvec.tables.roles import plain_name
from exactvec.tables.rows import Row, Rows
from exactvec.tables.sheet import ASK_HEADER, Sheet, find_sheet

KEY_HEADING = re.compile(r"|.*(?<![a-z])(id|ID|Id)|.*[a-z](ID|Id)|(?i:key|name|index|label|user)")
_ADVICE = f"; choose the columns of numbers with {option('columns')}"
_IF_NOT_KEYS = (
    f"if the first column is not keys, pass {option('row_keys', False)} and {option('columns')}, "
    f"or {option('layout', 'triples')} for a matrix"
)
_TOTAL = re.compile("(grand)?totals?|sum|all")
# Three ascending whole numbers are common in data; more of them are not.
_RUN_OF_IDS = 4


@dataclass(frozen=True)
class Grid:
    """Finite numbers, with the labels that the source gives them and each row's line."""

    values: Array
    row_keys: Any
    column_keys: list[Any] | None
    lines: list[int]
    notes: dict[str, Any]


def grid_sheet(source: Rows | Frame, options: TableOptions) -> Sheet:
    sheet = find_sheet(source, options, looks_like_header=_looks_like_header)
    lacks_corner = sheet.is_headed and {len(row.cells) for row in sheet.top} == {sheet.width + 1}
    if lacks_corner and (_ascends(sheet.sample(0)) or any(map(is_name, sheet.sample(0)))):
        # R writes no heading above the row names.
        return replace(sheet, headings=["", *(sheet.headings or ())], width=sheet.width + 1)
    return sheet


def read_grid(sheet: Sheet, row_keys: bool | None = None) -> Grid:
    """`row_keys` says whether the first column holds keys; `columns` picks the numbers."""
    source = sheet.source
    if sheet.is_text and sheet.options.header is None and not sheet.is_headed:
        _check_first_row(sheet)
    places = list(map(sheet.place, sheet.options.columns or ()))
    key = int(row_keys is None and not places and has_row_numbers(sheet))
    if row_keys is None:
        row_keys = key > 0 or (0 not in places and _has_row_keys(sheet))
    if not (places := places or list(range(key + row_keys, sheet.width))):
        raise InputError(f"{source.name} has no column of numbers")
    numbers = Numbers(source, "value", _ADVICE)
    keys: list[str] = []
    all_lines: list[int] = []
    for lines, columns in sheet.batches([key] * row_keys + places):
        all_lines += lines.tolist()
        keys += as_strings(columns[0]) if row_keys else ()
        numbers.extend(lines.repeat(len(places)), by_row(columns[row_keys:]))
    if not all_lines:
        raise InputError(f"{source.name} has a header and no rows")
    values = numbers.finish().reshape(len(all_lines), len(places))
    if "" in keys:
        raise source.error(all_lines[keys.index("")], "the row's key is missing")
    check_row_keys(source, keys, all_lines, values, "key", _IF_NOT_KEYS)
    labels = source.labels if isinstance(source, Frame) and any(source.labels) else sheet.headings
    notes = sheet.notes() | ({"row keys": sheet.called(key)} if row_keys else {})
    index = source.index if isinstance(source, Frame) else None
    return Grid(values, keys or index, labels and [labels[p] for p in places], all_lines, notes)


def has_row_numbers(sheet: Sheet) -> bool:
    """Whether pandas has written its index before the column that names the rows."""
    is_unheaded = (sheet.headings or [])[:1] == [""]
    return is_unheaded and sheet.holds(0, str.isdecimal) and sheet.holds(1, is_name)


def by_row(columns: Sequence[Cells]) -> Cells:
    """The cells of some columns of numbers, one row after another."""
    if all(is_numeric(cells) for cells in columns):
        cells = pa.concat_arrays([cells.cast(pa.float64(), safe=False) for cells in columns])
    else:
        cells = pa.concat_arrays(list(map(as_text, columns)))
    return take(cells, np.arange(len(cells)).reshape(len(columns), -1).T.ravel())


def _looks_like_header(row: Row, below: Sequence[Row]) -> bool:
    corner, *rest = row.cells
    names_keys = bool(KEY_HEADING.fullmatch(corner))
    if any(map(is_name, rest)):
        return not is_number(corner) and (names_keys or not any(map(is_number, rest)))
    # Ids or years as headings, as in `country,2020,2021`.
    stands_out = not corner or (is_name(corner) and all(is_number(r.cells[0]) for r in below))
    are_ids = all(map(str.isdecimal, rest)) and len(set(rest)) == len(rest)
    return bool(corner and names_keys) or (stands_out and are_ids)


def _check_first_row(sheet: Sheet) -> None:
    """Ascending whole numbers, above rows unlike them, may be headings: 0,1,2, years or ids."""
    line, cells = sheet.top[0]
    first, *below = (row.cells[not is_number(cells[0]) :] for row in sheet.top)
    if len(first) < 2 or len(below) < 2 or not _ascends(first) or all(map(_ascends, below)):
        return
    counts_up = float(first[-1]) - float(first[0]) == len(first) - 1
    whole_below = any(all(map(str.isdecimal, cells)) for cells in below)
    if len(first) >= _RUN_OF_IDS or (counts_up and (float(first[0]) > 99 or not whole_below)):
        raise sheet.source.error(line, f"these could be headings or values; {ASK_HEADER}")


def _has_row_keys(sheet: Sheet) -> bool:
    first = sheet.sample(0)
    if isinstance(sheet.source, Frame) and sheet.source.names_rows:
        return False
    if sheet.headings and KEY_HEADING.fullmatch(sheet.headings[0]):
        return True
    others_differ = sheet.headings or not all(c.isdecimal() for row in sheet.top for c in row.cells)
    if sheet.is_text and len(first) >= _RUN_OF_IDS and _ascends(first) and others_differ:
        raise InputError(
            f"{sheet.source.name}: the first column could hold keys or values; pass "
            f"{option('row_keys', True)} or {option('row_keys', False)}"
        )
    return 2 * sum(is_name(cell) and cell not in ("True", "False") for cell in first) > len(first)


def _ascends(cells: Sequence[str]) -> bool:
    return all(map(str.isdecimal, cells)) and bool((np.diff(list(map(float, cells))) > 0).all())


def check_row_keys(
    source: Rows | Frame, keys: list[str], lines: list[int], values: Array, what: str, advice: str
) -> None:
    """No key may come again, and the last row may not be a spreadsheet's totals."""
    firsts: dict[str, int] = {}
    for key, line in zip(keys, lines, strict=False):
        if key and firsts.setdefault(key, line) != line:
            problem = f'"{key}" is also the {what} of {source.unit} {firsts[key]}; {advice}'
            raise source.error(line, problem)
    is_total = keys and _TOTAL.fullmatch(plain_name(keys[-1])) and (summed := values[-1] != 0).any()
    if is_total and np.allclose(values[:-1, summed].sum(0), values[-1, summed], rtol=1e-2):
        raise source.error(lines[-1], f'"{keys[-1]}" is the sum of the rows above it; remove it')
