"""Tables whose columns have roles: edges, purchases, logs, triples, labels, rated pairs."""

import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain
from typing import Any

import numpy as np

from exactvec.support.errors import InputError, option
from exactvec.support.threads import read_ahead
from exactvec.support.types import Array
from exactvec.tables.ambiguities import check_reading, look_alikes
from exactvec.tables.cells import Cells, as_text, is_list, pa, take, utf8
from exactvec.tables.columns import KeyCollector, LineNumbers, Table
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
    return find_sheet(with_index(source, roles, options), options, lambda x: names_roles(x, roles))


def with_index(source: Rows | Frame, roles: Sequence[Role], options: TableOptions) -> Rows | Frame:
    """After `groupby` or `set_index`, pandas holds some of the columns in the index."""
    if not isinstance(source, Frame) or not (any(source.index_names) or source.names_rows):
        return source
    names = [str(name) for name in source.index_names if name is not None]
    labels, given = list(map(str, source.labels)), named_columns(options.columns)
    if options.columns is not None:
        is_needed = has_headings(names + labels, given) and not has_headings(labels, given)
        return source.with_index() if is_needed else source
    indexed, levels = find_sheet(source.with_index(), options), len(source.index_names)
    is_headed = any(at >= len(labels) for role in roles for at in role.find(labels + names))
    is_shown = any(role.shown_by(indexed, at) for role in roles for at in range(levels))
    return indexed.source if is_headed or is_shown else source


def assign_roles(
    sheet: Sheet, roles: Sequence[Role], named: Mapping[Role, int] = {}
) -> dict[Role, int]:
    """Each role's column: as the user says, by its heading or its cells, or by its place.

    It asks where a role has no sure column, or where two columns could play it. `named` has the
    columns that another option has settled.
    """
    name, given = sheet.source.name, sheet.options.columns
    wanted = ", ".join(f"[{role.name}]" if role.optional else role.name for role in roles)
    ask = f"say with {option('columns')} which are {wanted}"
    has = f"{name} has {sheet.width} column{'s' * (sheet.width > 1)}"
    has += f" ({listed(sheet.headings)})" if sheet.headings else ""
    places = [place for place in sheet.places if place not in named.values()]
    roles = [role for role in roles if role not in named]
    required = sum(not role.optional for role in roles)
    if given is not None and not required <= len(set(places)) == len(places) <= len(roles):
        raise InputError(f"columns must be different ones, for {wanted}; got {list(given)}")
    if len(places) < required:
        raise InputError(f"{has}, but needs {wanted}")

    # First by heading and by cells. The first columns that the user lists are never in doubt.
    headings = sheet.headings if sheet.headings and given is None else []
    found = {role: [at for at in role.find(headings) if at in places] for role in roles}
    for role, own in found.items():
        free = set(places[required if given else 0 :]).difference(*found.values())
        shown = [place for place in sorted(free) if role.shown_by(sheet, place)]
        own += [] if given and len(shown) > 1 else shown

    # Then by place, if none is left over. pandas' index has no heading, and a time is no key.
    no_keys = [
        at for at, x in enumerate(headings) if not x or re.fullmatch(TIME_HEADING, plain_name(x))
    ]
    spare = [place for place in places if place not in chain(no_keys, *found.values())]
    missing = [role for role in roles if not found[role] and not (headings and role.optional)]
    needed = sum(not role.optional for role in missing)
    if (missing or not headings) and not needed <= len(spare) <= len(missing):
        raise InputError(f"{has}; {ask}")
    found |= {role: [place] for role, place in zip(missing, spare, strict=False)}

    taken = list(chain(*found.values()))
    unused = sorted(set(range(len(headings))) - {*taken, *named.values()})
    for role, own in found.items():
        rivals = own + [at for at in unused if role.rival(sheet, at, own[0] if own else None)]
        if rivals != own[:1] or any(taken.count(place) > 1 for place in own):
            choices = " or ".join(map(sheet.called, rivals[:MOST_LISTED]))
            raise InputError(f"{name}: the {role.name} could be {choices}{role.advice}; {ask}")
    return {role: own[0] for role, own in found.items() if own} | dict(named)


def _rows(sheet: Sheet, places: dict[Role, int]) -> Iterator[tuple[Array, dict[Role, Cells]]]:
    """Batches whose keys are text, with a row for each key of a list."""
    for lines, cells in sheet.batches(list(places.values())):
        columns = dict(zip(places, cells, strict=True))
        for role in filter(lambda role: is_list(columns[role]), places):
            if not role.many:
                raise InputError(f"{sheet.source.name}: each {role.name} is a list; give one a row")
            lists = columns[role]
            rows = np.arange(len(lists)).repeat(lists.value_lengths().fill_null(0).to_numpy())
            lines, columns = (
                lines[rows],
                {r: take(x, rows) for r, x in columns.items() if r != role},
            )
            columns[role] = lists.flatten()
        for role in places:
            if not role.number:
                columns[role] = _key_texts(sheet, role, lines, columns[role])
        yield lines, columns


def _key_texts(sheet: Sheet, role: Role, lines: Array, cells: Cells) -> Cells:
    if pa.types.is_floating(cells.type):
        sizes = abs(cells.to_numpy(zero_copy_only=False))
        if (is_rounded := np.spacing(sizes) > 1).any():
            problem = "is a float so large that ids may have merged; read them as integers or text"
            raise sheet.source.error(lines[is_rounded.argmax()], f"the {role.name} {problem}")
    return as_text(cells)


def read_columns(sheet: Sheet, places: dict[Role, int]) -> Table:
    """One pass over the rows. Each guess is then checked against all of them."""
    source, all_lines, skipped = sheet.source, LineNumbers(), 0
    keys = {role: KeyCollector() for role in places if not role.number}
    numbers = {
        role: (role.collector or Numbers)(source, role.name, _LEAVE_OUT * role.optional)
        for role in places
        if role.number
    }

    def key_batches() -> Generator[list[Cells], None, None]:
        nonlocal skipped
        for lines, columns in _rows(sheet, places):
            kept = np.flatnonzero(np.all([np.diff(utf8(columns[x])[1]) for x in keys], axis=0))
            if len(kept) < len(lines):
                skipped, lines = skipped + len(lines) - len(kept), lines[kept]
                columns = {role: take(cells, kept) for role, cells in columns.items()}
            if len(lines):
                all_lines.extend(lines)
                for role, values in numbers.items():
                    values.extend(lines, columns[role])
                yield [columns[role] for role in keys]

    # Numbering the keys is half of the work, so another thread reads the next batch meanwhile.
    with closing(read_ahead([key_batches()], 1, 2)) as batches:
        for batch in batches:
            for collector, cells in zip(keys.values(), batch, strict=True):
                collector.extend(cells)
    if not all_lines:
        raise InputError(
            f"{source.name}: every row lacks its {' or '.join(role.name for role in keys)}"
            if skipped
            else f"{source.name} has a header and no rows"
        )
    # The numbers are joined first, so that their copy is gone before the keys become strings.
    values = {role.name: numbers.pop(role).finish() for role in list(numbers)}
    pa.default_memory_pool().release_unused()
    table = Table(
        source.name,
        {role.name: collector.finish() for role, collector in keys.items()},
        values,
        all_lines,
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
