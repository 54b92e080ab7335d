"""Matrices in files and frames: arrays, labelled grids and (row, column, value) triples."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from exactvec.matrix.checks import Place
from exactvec.support.errors import InputError, check_choice, option
from exactvec.tables.arrays import ARRAY_FORMATS, file_format, read_array
from exactvec.tables.columns import Keys
from exactvec.tables.frames import Frame
from exactvec.tables.grid import grid_sheet, has_row_numbers, read_grid
from exactvec.tables.numbers import is_name
from exactvec.tables.options import TableOptions, is_path, refuse_options
from exactvec.tables.roles import Role, names_roles
from exactvec.tables.rows import Rows
from exactvec.tables.sheet import Sheet, open_table
from exactvec.tables.table import assign_roles, read_columns, sheet_with

MATRIX_LAYOUTS = ("grid", "triples")
TRIPLE_ROLES = (
    Role("row", ("key", "user", "customer", "source", "cell", "document", "word")),
    Role("column", ("col", "context", "item", "product", "movie", "target", "gene", "term")),
    Role(
        "value",
        ("weight", "count|rating|score|quantity|plays|playcount"),
        number=True,
        optional=True,
    ),
)
# Triples often carry a fourth column, such as a time.
_WIDEST_TRIPLES = 4
# In a wider table, "word" and "context" may be two of many words that head a grid.
_WIDEST_HEADED_TRIPLES = 9


@dataclass(frozen=True)
class Labelled:
    """An unchecked matrix, with whatever its source says about it."""

    name: str
    matrix: Any
    keys: Any = None
    context_keys: Any = None
    notes: dict[str, Any] = field(default_factory=dict)
    place: Place | None = None


def read_matrix(
    source: Any,
    layout: str | None = None,
    row_keys: bool | None = None,
    format: str | None = None,
    **table_options: Any,
) -> Labelled:
    """From a file or a data frame; or, with a layout, from an array or a list of tuples."""
    if format is not None:
        check_choice("format", format, ARRAY_FORMATS)
    if is_path(source) and (format or file_format(source)) in ARRAY_FORMATS:
        refuse_options({"layout": layout, "row_keys": row_keys, **table_options}, str(source))
        return Labelled(str(source), read_array(source, format))
    refuse_options({"format": format}, "a matrix in memory")
    if layout is not None:
        check_choice("layout", layout, MATRIX_LAYOUTS)
    with open_table(source, options := TableOptions(**table_options)) as rows:
        if (layout or ("grid" if row_keys is not None else _layout(rows, options))) == "grid":
            return _read_grid(grid_sheet(rows, options), row_keys)
        refuse_options({"row_keys": row_keys}, "triples")
        return _read_triples(sheet_with(rows, TRIPLE_ROLES, options))


def _layout(rows: Rows | Frame, options: TableOptions) -> str:
    rows = rows.flattened() if isinstance(rows, Frame) else rows
    tops = [row.cells for row in rows.head[:8]] if isinstance(rows, Rows) else [rows.labels]
    for cells in () if isinstance(rows, Frame) and rows.names_rows else tops:
        if len(cells) <= _WIDEST_HEADED_TRIPLES and names_roles([*map(str, cells)], TRIPLE_ROLES):
            return "triples"
    if isinstance(rows, Frame):
        return "grid"
    sheet = grid_sheet(rows, options)
    skip = has_row_numbers(sheet)
    data = [row.cells[skip:] for row in sheet.top if len(row.cells) > 1 + skip]
    if not data:
        return "grid"
    first, second = ([cells[place] for cells in data] for place in (0, 1))
    if 2 * sum(map(is_name, second)) > len(second):
        return "triples"
    width = len(data[0])
    has_corner = sheet.headings and not sheet.headings[skip]
    if width > _WIDEST_TRIPLES or not all(map(str.isdecimal, second)) or has_corner:
        return "grid"
    if any(map(is_name, first)):
        return "grid" if len(set(first)) == len(first) else "triples"
    if len(data) == width or not all(map(str.isdecimal, first)):
        return "grid"
    raise InputError(
        f"{rows.name} could be a grid of numbers or (row, column, value) triples; "
        f"pass {option('layout', 'grid')} or {option('layout', 'triples')}"
    )


def _read_grid(sheet: Sheet, row_keys: bool | None) -> Labelled:
    grid, source = read_grid(sheet, row_keys), sheet.source

    def place(row: int, column: int) -> str:
        return f"{source.name}, {source.unit} {grid.lines[row]}: value {column + 1}"

    notes = {"layout": "grid", **grid.notes}
    return Labelled(source.name, grid.values, grid.row_keys, grid.column_keys, notes, place)


def _read_triples(sheet: Sheet) -> Labelled:
    from scipy import sparse

    table = read_columns(sheet, assign_roles(sheet, TRIPLE_ROLES))
    row, column = table.keys["row"], table.keys["column"]
    if set(row.distinct) == set(column.distinct):  # Then the diagonal pairs a key with itself.
        places = {key: place for place, key in enumerate(row.distinct)}
        column = Keys(
            np.array([places[key] for key in column.distinct])[column.codes], row.distinct
        )
    matrix = sparse.coo_array((table.weights("value"), (row.codes, column.codes)))
    notes = {"layout": "triples", **table.notes}
    return Labelled(table.name, matrix, row.distinct, column.distinct, notes)
