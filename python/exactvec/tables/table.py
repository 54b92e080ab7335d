"""Tables whose columns have roles: edges, purchases, logs, triples, labels, rated pairs."""

import re
from array import array
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from exactvec.support.errors import InputError, option
from exactvec.tables.ambiguities import check_reading, look_alikes
from exactvec.tables.columns import KeyCollector, Table
from exactvec.tables.frames import Frame
from exactvec.tables.numbers import Numbers
from exactvec.tables.options import TableOptions
from exactvec.tables.roles import (
    MOST_LISTED,
    Role,
    has_headings,
    listed,
    named_columns,
    names_roles,
    plain_name,
)
from exactvec.tables.rows import Rows
from exactvec.tables.sheet import Sheet, find_sheet, open_table

TIME_HEADING = (
    r"(event|created|unix|utc|review|unixreview)?(time|timestamp|ts|date|datetime)|createdat"
)
_LEAVE_OUT = f"; to leave that column out, name the others with {option('columns')}"


def read_table(source: Any, roles: Sequence[Role], options: TableOptions | None = None) -> Table:
    """The columns that play `roles`, from a file, a data frame, an array or a list of tuples.

    Numbers are finite. A row with an empty key is skipped, and counted in the notes.
    """
    with open_table(source, options := options or TableOptions()) as opened:
        sheet = sheet_with(opened, roles, options)
        return read_columns(sheet, assign_roles(sheet, roles))


def sheet_with(source: Rows | Frame, roles: Sequence[Role], options: TableOptions) -> Sheet:
    if isinstance(source, Frame) and _needs_index(source, roles, options):
        source = source.with_index()
    return find_sheet(source, options, lambda cells: names_roles(cells, roles))


def _needs_index(frame: Frame, roles: Sequence[Role], options: TableOptions) -> bool:
    """After `groupby` or `set_index`, pandas holds some of the columns in the index."""
    names = [str(name) for name in getattr(frame.index, "names", ()) if name is not None]
    labels = list(map(str, frame.labels))
    if options.columns is not None:
        given = named_columns(options.columns)
        return has_headings(names + labels, given) and not has_headings(labels, given)
    found = (role.find(labels + names) for role in roles if not role.optional)
    return any(place >= len(labels) for places in found for place in places)


def assign_roles(sheet: Sheet, roles: Sequence[Role]) -> dict[Role, int]:
    """Each role's column: as the user says, or by heading, or by place where that is certain."""
    name, headings, columns = sheet.source.name, sheet.headings, sheet.options.columns
    required = [role for role in roles if not role.optional]
    wanted = ", ".join(f"[{role.name}]" if role.optional else role.name for role in roles)
    if columns is not None:
        places = list(map(sheet.place, columns))
        if not len(required) <= len(set(places)) == len(places) <= len(roles):
            raise InputError(f"columns must be different ones, for {wanted}; got {list(columns)}")
        return dict(zip(roles, places, strict=False))
    has = f"{sheet.width} column{'s' * (sheet.width > 1)}"
    has += f" ({listed(headings)})" if headings else ""
    if sheet.width < len(required):
        raise InputError(f"{name} has {has}, but needs {wanted}")
    if headings is None and sheet.width <= len(roles):
        return dict(zip(roles, range(sheet.width), strict=False))
    found = {role: role.find(headings or ()) for role in roles}
    taken = [place for places in found.values() for place in places]
    missing = [role for role in required if not found[role]]
    spare = [
        place
        for place, heading in enumerate(headings or ())
        if heading and place not in taken and not re.fullmatch(TIME_HEADING, plain_name(heading))
    ]
    is_plain = len(set(taken)) == len(taken) == sum(map(bool, found.values()))
    if not is_plain or (missing and len(spare) != len(missing)):
        raise InputError(f"{name} has {has}; say with {option('columns')} which are {wanted}")
    found |= {role: [place] for role, place in zip(missing, spare, strict=False)}
    return {role: places[0] for role, places in found.items() if places}


def read_columns(sheet: Sheet, places: dict[Role, int]) -> Table:
    """One pass over the rows. Each guess is then checked against all of them."""
    source = sheet.source
    keys = {role: KeyCollector() for role in places if not role.number}
    numbers = {
        role: (role.collector or Numbers)(source, role.name, _LEAVE_OUT * role.optional)
        for role in places
        if role.number
    }
    all_lines, skipped = array("I"), 0
    for lines, columns in sheet.batches(*([places[r] for r in part] for part in (keys, numbers))):
        if gappy := [c for c in columns[: len(keys)] if isinstance(c, list) and not all(c)]:
            kept = np.array(list(map(all, zip(*gappy, strict=True))))
            skipped, lines = skipped + int((~kept).sum()), lines[kept]
            columns = [
                c[kept] if isinstance(c, np.ndarray) else [*compress(c, kept)] for c in columns
            ]
        all_lines.frombytes(lines.astype(np.uintc).tobytes())
        for collector, cells in zip(keys.values(), columns, strict=False):
            collector.extend(cells)
        for values, cells in zip(numbers.values(), columns[len(keys) :], strict=True):
            values.extend(lines, cells)
    if not all_lines:
        raise InputError(
            f"{source.name}: every row lacks its {' or '.join(role.name for role in keys)}"
            if skipped
            else f"{source.name} has a header and no rows"
        )
    table = Table(
        source.name,
        {role.name: collector.finish() for role, collector in keys.items()},
        {role.name: values.finish() for role, values in numbers.items()},
        np.frombuffer(all_lines, np.uintc),
        {role.name: sheet.headings[place] for role, place in places.items() if sheet.headings},
        sheet.notes(),
        source.unit,
    )
    check_reading(table, sheet, places)
    used = [f"{sheet.called(place)} as {role.name}" for role, place in places.items()]
    others = [sheet.called(place) for place in range(sheet.width) if place not in places.values()]
    notes = {
        "columns used": ", ".join(used),
        "columns not used": ", ".join(others[:MOST_LISTED]) + ", …" * (len(others) > MOST_LISTED),
        "rows with an empty key skipped": skipped,
        "look-alike keys kept apart": look_alikes(table),
    }
    table.notes.update({name: value for name, value in notes.items() if value})
    return table
