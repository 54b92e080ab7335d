"""Tables whose columns have roles: edges, purchases, triples, labels, rated pairs, texts."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from exactvec.support.errors import InputError, option
from exactvec.support.types import PathLike
from exactvec.tables.ambiguities import check_reading, look_alikes
from exactvec.tables.columns import KeyCollector, Table
from exactvec.tables.header import Start, find_start
from exactvec.tables.numbers import Numbers
from exactvec.tables.options import TableOptions
from exactvec.tables.roles import (
    Role,
    assign_roles,
    column_index,
    has_headings,
    listed,
    names_roles,
)
from exactvec.tables.rows import Rows, open_rows
from exactvec.tables.separator import MARKS, even_separator, split_sample

_LEAVE_OUT = f"; to leave that column out, name the others with {option('columns')}"


def read_table(path: PathLike, roles: Sequence[Role], options: TableOptions | None = None) -> Table:
    """Read the columns that play `roles`. Every row must have them all; numbers are finite."""
    with open_rows(path, options := options or TableOptions()) as rows:
        return table_from_rows(rows, roles, options)


def table_from_rows(rows: Rows, roles: Sequence[Role], options: TableOptions) -> Table:
    start = find_start(rows, options, lambda cells: names_roles(cells, roles))
    headings = start.row.cells if start.is_header else None
    if headings is None and options.header is None:
        headings = _headings_in_comment(rows, roles, len(start.row.cells))
    places = assign_roles(roles, headings, len(start.row.cells), options.columns, rows.name)
    table = _collect(rows, start, headings or (), places)
    check_reading(table, rows, start, places, options)
    table.notes.update(look_alikes(table))
    return table


def _headings_in_comment(rows: Rows, roles: Sequence[Role], width: int) -> list[str] | None:
    """NumPy and SNAP write the header as a comment: `# source,target,time`."""
    for cells in split_sample([rows.lines.last_opening_comment], rows.separator):
        if len(cells) == width and names_roles(cells, roles):
            return [cell.strip() for cell in cells]
    return None


def layout_notes(rows: Rows, start: Start) -> dict[str, Any]:
    notes = {
        "header": listed(start.row.cells) if start.is_header else None,
        "title lines skipped": start.index,
        "comment lines skipped": rows.lines.comment_count,
    }
    return {name: value for name, value in notes.items() if value}


def unused_columns(headings: Sequence[str], places: dict[Role, int]) -> dict[str, str]:
    unused = [cell for place, cell in enumerate(headings) if cell and place not in places.values()]
    return {"columns not used": listed(unused)} if unused else {}


def _collect(rows: Rows, start: Start, headings: Sequence[str], places: dict[Role, int]) -> Table:
    keys = {role: KeyCollector() for role in places if not role.number}
    numbers = {
        role: Numbers(rows, role.name, _LEAVE_OUT * role.optional) for role in places if role.number
    }
    all_lines = []
    for lines, columns in rows.batches(start.first_data, len(start.row.cells)):
        all_lines.append(lines)
        for role, collector in keys.items():
            cells = columns[places[role]]
            if not all(cells):
                raise rows.error(lines[cells.index("")], f"the {role.name} is missing")
            collector.extend(cells)
        for role, values in numbers.items():
            values.extend(lines, columns[places[role]])
    if not all_lines:
        raise InputError(
            f"{rows.name} has a header and no rows; if that is a row, pass "
            f"{option('header', False)}"
        )
    return Table(
        rows.name,
        {role.name: collector.finish() for role, collector in keys.items()},
        {role.name: values.finish() for role, values in numbers.items()},
        np.concatenate(all_lines),
        {role.name: headings[place] for role, place in places.items() if headings},
        layout_notes(rows, start) | unused_columns(headings, places),
    )


def read_field(path: PathLike, field: str, encoding: str = TableOptions.encoding) -> Iterator[str]:
    """Stream the cells under the heading `field`. No line is a comment, and a cell may be empty."""

    def separator_of_header(lines: Sequence[str]) -> str:
        # Prose is full of commas and spaces, so only the header can be trusted.
        for line in lines:
            for mark in (",", *MARKS):
                if any(has_headings(cells, [field]) for cells in split_sample([line], mark)):
                    return mark
        return even_separator(lines)

    options = TableOptions([field], header=True, comments=False, encoding=encoding)
    with open_rows(path, options, separator_of_header) as rows:
        start = find_start(rows, options, lambda cells: False)
        width = len(start.row.cells)
        place = column_index(field, start.row.cells, width, rows.name)
        for row in rows.each(start.first_data):
            rows.check_width(row, width)
            yield row.cells[place] if place < len(row.cells) else ""
