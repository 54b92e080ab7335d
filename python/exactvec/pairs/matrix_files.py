"""Matrices in files: arrays, labelled grids and (row, column, value) triples."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from exactvec.pairs.checks import Place
from exactvec.support.errors import InputError, check_choice, option
from exactvec.support.types import PathLike
from exactvec.tables.arrays import is_array_file, read_array
from exactvec.tables.columns import Keys
from exactvec.tables.grid import find_grid_start, grid_from_rows
from exactvec.tables.numbers import is_name
from exactvec.tables.options import TableOptions, refuse_options
from exactvec.tables.roles import Role, names_roles
from exactvec.tables.rows import Rows, open_rows
from exactvec.tables.table import table_from_rows

MATRIX_LAYOUTS = ("grid", "triples")
TRIPLE_ROLES = (
    Role("row", ("key", "user", "customer", "source", "cell", "document", "word")),
    Role("column", ("col", "context", "item", "product", "movie", "target", "gene", "term")),
    Role("value", ("weight", "count", "rating", "score", "quantity"), number=True, optional=True),
)
# Triples often carry a fourth column, such as a time.
_WIDEST_TRIPLES = 4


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
    path: PathLike, layout: str | None = None, row_keys: bool | None = None, **table_options: Any
) -> Labelled:
    if is_array_file(path):
        refuse_options({"layout": layout, "row_keys": row_keys, **table_options}, str(path))
        return Labelled(str(path), read_array(path))
    if layout is not None:
        check_choice("layout", layout, MATRIX_LAYOUTS)
    options = TableOptions(**table_options)
    with open_rows(path, options) as rows:
        if (layout or ("grid" if row_keys is not None else _layout(rows, options))) == "grid":
            return _read_grid(rows, options, row_keys)
        refuse_options({"row_keys": row_keys}, "triples")
        return _read_triples(rows, options)


def _layout(rows: Rows, options: TableOptions) -> str:
    if any(names_roles(row.cells, TRIPLE_ROLES) and len(row.cells) < 10 for row in rows.head[:8]):
        return "triples"
    start = find_grid_start(rows, options)
    data = [row.cells for row in rows.head[start.first_data :] if len(row.cells) > 1]
    if not data:
        return "grid"
    first, second = ([cells[place] for cells in data] for place in (0, 1))
    if 2 * sum(map(is_name, second)) > len(second):
        return "triples"
    width = len(data[0])
    if width > _WIDEST_TRIPLES or not all(map(str.isdecimal, second)) or not start.row.cells[0]:
        return "grid"
    if any(map(is_name, first)):
        return "grid" if len(set(first)) == len(first) else "triples"
    if len(data) == width or not all(map(str.isdecimal, first)):
        return "grid"
    raise InputError(
        f"{rows.name} could be a grid of numbers or (row, column, value) triples; "
        f"pass {option('layout', 'grid')} or {option('layout', 'triples')}"
    )


def _read_grid(rows: Rows, options: TableOptions, row_keys: bool | None) -> Labelled:
    grid = grid_from_rows(rows, options, row_keys)

    def place(row: int, column: int) -> str:
        return f"{rows.name}, line {grid.lines[row]}: value {column + 1}"

    notes = {"layout": "grid", **grid.notes}
    return Labelled(rows.name, grid.values, grid.row_keys, grid.column_keys, notes, place)


def _read_triples(rows: Rows, options: TableOptions) -> Labelled:
    from scipy import sparse

    table = table_from_rows(rows, TRIPLE_ROLES, options)
    row, column = table.keys["row"], table.keys["column"]
    if set(row.distinct) == set(column.distinct):  # Then the diagonal pairs a key with itself.
        places = {key: place for place, key in enumerate(row.distinct)}
        column = Keys(
            np.array([places[key] for key in column.distinct])[column.codes], row.distinct
        )
    matrix = sparse.coo_array((table.weights("value"), (row.codes, column.codes)))
    notes = {"layout": "triples", **table.notes}
    return Labelled(rows.name, matrix, row.distinct, column.distinct, notes)
