"""Features from a table, a matrix, a dict or another model's vectors."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from exactvec.features.columns import (
    are_vectors,
    checked_rows,
    holds_lists,
    holds_numbers,
    read_cells,
    tidy,
    vectors_or_tags,
    words_of,
)
from exactvec.matrix.checks import checked_keys
from exactvec.support.errors import InputError, check_choice, option
from exactvec.support.files import inner_suffix, open_text
from exactvec.support.resources import check_fits
from exactvec.tables.arrays import is_array_file, read_array
from exactvec.tables.frames import Frame, is_frame
from exactvec.tables.grid import KEY_HEADING, check_row_keys
from exactvec.tables.numbers import is_name, is_number
from exactvec.tables.options import TableOptions, is_path, options_of, refuse_options
from exactvec.tables.roles import Role, names_roles, plain_name
from exactvec.tables.rows import Row, Rows
from exactvec.tables.sheet import ASK_HEADER, Sheet, find_sheet, heads_numbers, open_table
from exactvec.tables.table import assign_roles, read_columns, read_table

FEATURE_LAYOUTS = ("long", "grid")
FEATURE_ROLES = (
    Role("node", ("id|key|vertex", "item|product|movie|paper|document|doc|user")),
    Role("feature", ("attribute|attr|tag|word|term|token|keyword",), many=True),
    Role("value", ("weight|count|score|relevance|tfidf",), number=True, optional=True),
)
_NODE = FEATURE_ROLES[0]
# The memory for each character of JSON, while it is parsed.
JSON_BYTES = 16


@dataclass(frozen=True)
class Features:
    """A SciPy CSR array of float64, perhaps signed: a row for each key, a column for each name.

    `keys` is None for a bare matrix, whose rows are in the order of the nodes.
    """

    name: str
    keys: list[str] | None
    names: list[str]
    matrix: Any
    notes: dict[str, Any] = field(default_factory=dict)
    key_heading: str = ""


def read_features(
    source: Any, layout: str | None = None, row_keys: bool | None = None, **table_options: Any
) -> Features:
    """Read the features of nodes or items.

    Args:
        source: A table or data frame; a dense or sparse matrix, in memory or in a file; an object
            with `keys` and `vectors`; or a dict from each node to its features, as a list or as
            a dict of their values.
        layout: For a table: long (node, feature and perhaps value) or grid (a row for each node).
        row_keys: For a grid: whether its first column holds the nodes.
        table_options: The fields of `TableOptions`.
    """
    with options_of("features"):
        if layout is not None:
            check_choice("layout", layout, FEATURE_LAYOUTS)
        if is_path(source) and inner_suffix(source) == ".json" and not (layout or table_options):
            with open_text(source) as file, suppress(json.JSONDecodeError):  # Or it is JSON Lines.
                check_fits(JSON_BYTES * len(text := file.read()), str(source))
                source = found if isinstance(found := json.loads(text), dict) else source
        are_rows = (
            isinstance(source, list | tuple) and bool(source) and isinstance(source[0], tuple)
        )
        if (
            is_frame(source)
            or are_rows
            or (not is_array_file(source) if is_path(source) else layout)
        ):
            with open_table(source, options := TableOptions(**table_options)) as rows:
                return _from_table(
                    rows, options, layout or ("grid" if row_keys is not None else None), row_keys
                )
        refuse_options(
            {"layout": layout, "row_keys": row_keys, **table_options}, "features that are no table"
        )
        if isinstance(source, Mapping):
            return _from_dict(source)
        if hasattr(source, "vectors") and hasattr(source, "keys"):
            found = _from_matrix(source.vectors, "the features")
            return replace(found, keys=checked_keys(source.keys, len(source.vectors), found.name))
        if is_path(source):
            return _from_matrix(read_array(source), str(source))
        return _from_matrix(source, "the features")


def _from_matrix(matrix: Any, name: str) -> Features:
    rows = checked_rows(matrix, name)
    return Features(name, None, list(map(str, range(rows.shape[1]))), rows)


def _from_dict(features: Mapping[Any, Any]) -> Features:
    name, keys = "the features", checked_keys(features, len(features), "the keys of the features")
    lists = list(features.values())
    if lists and all(isinstance(each, list | np.ndarray) for each in lists) and are_vectors(lists):
        return replace(_from_matrix(lists, name), keys=keys)
    entries: list[tuple[int, Any, Any]] = []
    for row, each in enumerate(lists):
        each = [each] if isinstance(each, str) else each
        if not isinstance(each, Iterable) or (
            not isinstance(each, Mapping)
            and any(isinstance(one, float) and one % 1 > 0 for one in each)
        ):
            raise InputError(
                f'{name} of "{keys[row]}" must be a list of names, a dict of their values or an '
                f"array of floats; got {each!r:.60}"
            )
        for one, value in each.items() if isinstance(each, Mapping) else ((one, 1) for one in each):
            entries.append(
                (row, f"{one}={value}", 1) if isinstance(value, str) else (row, one, value)
            )
    if not entries:
        raise InputError(f"{name} are empty")
    table = read_table(entries, FEATURE_ROLES, TableOptions([1, 2, 3]))
    nodes, names = table.keys.values()
    places = np.array(nodes.distinct, int)[nodes.codes], names.codes
    matrix = tidy((table.numbers["value"], places), (len(keys), len(names.distinct)))
    return Features(name, keys, names.distinct, matrix)


def _from_table(
    rows: Rows | Frame, options: TableOptions, layout: str | None, row_keys: bool | None
) -> Features:
    def is_known(cells: list[str]) -> bool:
        return names_roles(cells, FEATURE_ROLES) or plain_name(cells[0]) in ("id", "nodeid")

    rows = rows.flattened() if isinstance(rows, Frame) else rows
    sheet = find_sheet(rows, options, is_known, _looks_like_header)
    layout = layout or _layout(sheet)
    if layout == "grid":
        found = _from_grid(sheet, row_keys)
    else:
        refuse_options({"row_keys": row_keys}, "features in the long layout")
        table = read_columns(sheet, assign_roles(sheet, FEATURE_ROLES))
        nodes, names = table.keys["node"], table.keys["feature"]
        values = table.numbers.get("value", np.ones(len(table.lines)))
        matrix = tidy((values, (nodes.codes, names.codes)))
        found = Features(
            table.name,
            nodes.distinct,
            names.distinct,
            matrix,
            table.notes,
            table.headings.get("node", ""),
        )
    return replace(found, notes={"layout": layout, **found.notes})


def _looks_like_header(row: Row, below: Sequence[Row]) -> bool:
    corner = row.cells[0]
    return bool(KEY_HEADING.fullmatch(corner) or _NODE.find([corner])) or heads_numbers(row, below)


def _layout(sheet: Sheet) -> str:
    """Long by its headings, or where a node comes again. With a header, else a grid."""
    places = sheet.places
    headings = [sheet.headings[place] for place in places] if sheet.headings else []
    if len(places) > 1 and not "".join(headings[:1]) and names_roles(headings, FEATURE_ROLES):
        places, headings = places[1:], headings[1:]  # pandas wrote its index first.
    if any(holds_lists(sheet, place) for place in places):
        return "grid"
    if names_roles(headings, FEATURE_ROLES):
        played = {place for role in FEATURE_ROLES for place in role.find(headings)}
        if len(played) == len(places):
            return "long"
    if len(places) not in (2, 3) or getattr(sheet.source, "names_rows", False):
        return "grid"
    if not all(sheet.holds(place, is_number) for place in places[2:]):
        return "grid"
    nodes = sheet.sample(places[0])
    are_keys = [
        sheet.holds(p, lambda cell: cell.isdecimal() or not is_number(cell)) for p in places
    ]
    if not all(are_keys[:2]):
        return "grid"
    repeats = len(set(nodes)) < len(nodes)
    is_named = headings and (KEY_HEADING.fullmatch(headings[0]) or _NODE.find(headings[:1]))
    if repeats and (is_named or any(map(is_name, sheet.sample(places[1])))):
        return "long"
    if (headings and not repeats) or (len(places) == 2 and not sheet.holds(places[1], is_number)):
        return "grid"
    raise InputError(
        f"{sheet.source.name} could have a row for each node, or a node and one feature on each "
        f"row; pass {option('layout', 'grid')} or {option('layout', 'long')}"
    )


def _key_place(sheet: Sheet, row_keys: bool | None) -> int | None:
    """The column of a grid that names the nodes."""
    if row_keys is not None:
        return 0 if row_keys else None
    source, headings = sheet.source, sheet.headings or []
    if isinstance(source, Frame) and (any(source.index_names) or source.names_rows):
        return None
    named = _NODE.find(headings)
    if headings and KEY_HEADING.fullmatch(headings[0]) and (headings[0] or not named):
        return 0
    if len(named) == 1:
        return named[0]
    first = sheet.sample(0)
    if len(set(first)) < len(first) or any(
        is_number(cell) and not cell.isdecimal() for cell in first
    ):
        return None
    if any(map(is_name, first)) or (not headings and sheet.holds(sheet.width - 1, is_name)):
        return 0
    raise InputError(
        f"{sheet.source.name}: the first column could hold nodes or values; pass "
        f"{option('row_keys', True)} or {option('row_keys', False)}"
    )


def _from_grid(sheet: Sheet, row_keys: bool | None) -> Features:
    from scipy import sparse

    source, key = sheet.source, _key_place(sheet, row_keys)
    has_index = key is not None and (sheet.headings or [])[:1] == [""]  # As pandas writes it.
    places = [place for place in sheet.places if place != key and (place or not has_index)]
    if not places:
        raise InputError(f"{source.name} has no column of features")
    if sheet.is_text and not sheet.headings and sheet.options.header is None:
        _check_first_row(sheet)
    listed = [place for place in places if holds_lists(sheet, place)]
    numeric = [place for place in places if place not in listed and holds_numbers(sheet, place)]
    textual = [place for place in places if place not in numeric + listed]
    keyed = [] if key is None else [key]
    lines, texts, values, lists, blanks = read_cells(sheet, keyed + textual, numeric, listed)

    def heading(place: int) -> str:
        return (sheet.headings and sheet.headings[place]) or f"column{place + 1}"

    names, blocks = list(map(heading, numeric)), [tidy(values)] if numeric else []
    others = [*map(words_of, texts[len(keyed) :]), *map(vectors_or_tags, lists)]
    for place, (words, block) in zip(textual + listed, others, strict=True):
        names += [f"{heading(place)}={word}" for word in words]
        blocks.append(block)
    matrix, notes = tidy(sparse.hstack(blocks)), sheet.notes()
    parts: dict[str, list[Any]] = {
        "node": keyed,
        "numbers": numeric,
        "words or tags": textual,
        "lists": listed,
    }
    used = (f"{_listed(sheet, at)} as {part}" for part, at in parts.items() if at)
    notes["columns used"] = "; ".join(used)
    notes |= {"empty numbers taken as 0": blanks} if blanks else {}
    index = getattr(source, "index", None)
    if key is None:
        of_index = f"the index of {source.name}"
        keys = None if index is None else checked_keys(index, len(lines), of_index)
        named = "".join(map(str, filter(None, getattr(source, "index_names", ()))))
        return Features(source.name, keys, names, matrix, notes, named)
    keys = [cell[1:] for cell in texts[0].tolist()]
    advice = f"if a row holds a node and one feature, pass {option('layout', 'long')}"
    check_row_keys(source, keys, lines, values, "node", advice)
    if skipped := keys.count(""):
        matrix = matrix[np.flatnonzero(list(map(bool, keys)))]
        notes["rows with an empty key skipped"] = skipped
    return Features(source.name, list(filter(None, keys)), names, matrix, notes, heading(key))


def _listed(sheet: Sheet, places: Sequence[Any]) -> str:
    return ", ".join(map(sheet.called, places)) if len(places) < 6 else f"{len(places):,} columns"


def _check_first_row(sheet: Sheet) -> None:
    """Words that never come again in their columns may be headings."""
    line, cells = sheet.top[0]
    below = {cell for row in sheet.top[1:] for cell in row.cells}
    if all(cell.replace("_", "").isalpha() for cell in cells) and below.isdisjoint(cells):
        raise sheet.source.error(line, f"this could be a header or a row of data; {ASK_HEADER}")
