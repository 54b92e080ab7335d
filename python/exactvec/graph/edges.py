"""A graph's edges as a table, from a file, a data frame, an array, a dict or networkx's views."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from exactvec.support.csr import pair_codes
from exactvec.support.errors import InputError, import_extra, option
from exactvec.tables.arrays import naming_damage
from exactvec.tables.cells import LISTS
from exactvec.tables.columns import Table
from exactvec.tables.frames import Frame, check_iterable, frame_of, is_array, is_frame
from exactvec.tables.lines import lines_of
from exactvec.tables.numbers import is_name, is_number
from exactvec.tables.options import TableOptions, is_path, refuse_options
from exactvec.tables.roles import Role, listed
from exactvec.tables.rows import Rows
from exactvec.tables.sheet import Sheet, open_table
from exactvec.tables.table import assign_roles, read_columns, read_table, sheet_with

EDGE_ROLES = (
    Role("source", ("src|from|fromnode|sourcenode|node1|id1", "user")),
    Role("target", ("dst|to|tonode|targetnode|node2|id2|destination", "item"), many=True),
    Role("weight", ("weights|w", "count|value|strength"), number=True, optional=True),
)
_SOURCE, _TARGET, WEIGHT = EDGE_ROLES
_PERSON = Role("user", ("customer|member|visitor|reviewer|listener|author",))
_THING = Role("item", ("product|movie|film|book|track|song|artist|article|paper|business|game",))
_IF_LISTS = f"; if each row lists a node and its neighbours, pass {option('format', 'adjlist')}"
_KONECT = re.compile(r"(sym|asym|bip)(\s+\w+)?\s*")
# networkx ends each line of an edge list with a dict of the edge's attributes.
_ATTRIBUTES = re.compile(r"[^{]+?([\t ,;|])\{('.*)?\}\s*")
_NUMPY_NUMBER = re.compile(r"np\.\w+\((.*?)\)")


def read_edges(
    source: Any, weight: str | None, options: TableOptions, is_sure: bool
) -> tuple[Table, bool]:
    """The table, and whether its file says that it is bipartite.

    `weight` names a column or an attribute. `is_sure` says that the rows are known to be edges.
    """
    if not is_path(source) and not is_frame(source):
        return _in_memory(source, weight, options), False
    # A tuple is a node, as in the grid graphs of networkx.
    with open_table(source if is_path(source) else frame_of(source, LISTS), options) as rows:
        banner = None
        if isinstance(rows, Rows):
            first = "".join(rows.sample[:1])
            if (attributes := _ATTRIBUTES.fullmatch(first)) and options.columns is None:
                return _with_attributes(rows, attributes[1], weight), False
            banner = _KONECT.fullmatch("".join(rows.lines.opening_comments[:1]))
            rows.if_ragged = _IF_LISTS
        sheet = sheet_with(rows, EDGE_ROLES, options)
        if isinstance(rows, Rows) and sheet.is_headed:
            rows.if_ragged = "; give every column a heading, even one of row names"
        if banner and options.columns is None:  # Its columns are fixed, and a fourth is a time.
            columns = range(1, min(sheet.width, 3) + 1)
            sheet = replace(sheet, options=replace(options, columns=columns, header=False))
        is_bare = not sheet.headings and sheet.options.columns is None and weight is None
        if isinstance(rows, Rows) and options.columns is None and not is_sure and not banner:
            _check_rows_are_edges(sheet, is_bare)
        named = {} if weight is None else {WEIGHT: sheet.place(weight)}
        table = read_columns(sheet, assign_roles(sheet, EDGE_ROLES, named))
    if is_bare and not table.weights("weight").all():
        raise table.error(
            int(table.weights("weight").argmin()),
            "the third column has a zero and no heading, so it may be a time or a kind of edge; "
            f"pass {option('columns', '1,2')} to leave it out, or {option('columns', '1,2,3')} if "
            f"it is the weight{_IF_LISTS}",
        )
    return table, bool(banner and banner[1] == "bip") or _has_two_kinds(table)


def _has_two_kinds(table: Table) -> bool:
    """Whether the headings name users and items, and some id is one of each."""
    user, item = (table.headings.get(role.name, "") for role in (_SOURCE, _TARGET))
    is_headed_so = _PERSON.find([user]) and _THING.find([item])
    sources, targets = table.keys.values()
    return bool(is_headed_so) and not set(sources.distinct).isdisjoint(targets.distinct)


def _holds_relations(sheet: Sheet) -> bool:
    """Whether the rows look like subject, relation and object, with ids that could be weights."""
    first, middle, last = (set(sheet.sample(place)) for place in range(3))
    are_ids = 2 * len(first & last) > len(last) >= len(middle)
    return are_ids and sheet.holds(1, is_name) and first.isdisjoint(middle)


def _check_rows_are_edges(sheet: Sheet, is_bare: bool) -> None:
    """Adjacency lists and adjacency matrices are tables too."""
    name, top = sheet.source.name, [row.cells for row in sheet.top]
    if is_adjacency_grid(sheet) or (is_bare and _could_be_adjacency(top)):
        raise InputError(
            f"{name} could be an adjacency matrix or a list of edges; "
            f"pass {option('format', 'grid')} or {option('format', 'edges')}"
        )
    if not is_bare:
        return
    widths = {len(cells) for cells in top if len(cells) > 1}
    if len(widths) > 1:
        odd = next(row for row in sheet.top if 1 < len(row.cells) != sheet.width)
        problem = f"{len(odd.cells)} fields, but the table's first row has {sheet.width}"
        raise sheet.source.error(odd.line, problem + _IF_LISTS)
    if _holds_relations(sheet):
        raise InputError(
            f"{name}: the middle column could be a relation between the other two; pass "
            f"{option('columns', '1,3')} if so, or {option('columns', '1,2,3')} for weighted edges"
        )
    if sheet.width > len(EDGE_ROLES) or sheet.holds(2, is_name):
        raise InputError(
            f"{name} has {sheet.width} columns; say with {option('columns')} which are source, "
            f"target, [weight]{_IF_LISTS}, or {option('format', 'grid')} for an adjacency matrix"
        )


def is_adjacency_grid(sheet: Sheet) -> bool:
    """Whether the same names head the columns and the rows."""
    source = sheet.source
    if isinstance(source, Frame) and source.index is not None:
        is_numbered = not source.names_rows and sheet.width <= len(EDGE_ROLES)
        if not is_numbered and len(source.index) == sheet.width:
            return list(source.index) == source.labels
    corner, *names = sheet.headings or (sheet.top[0].cells if sheet.is_text else [""])
    firsts = sheet.sample(0)[bool(corner and not sheet.headings) :]
    is_even = all(len(row.cells) == sheet.width for row in sheet.top)
    is_wide = sheet.width > len(EDGE_ROLES) or not corner
    return is_even and is_wide and len(firsts) > 1 and names[: len(firsts)] == firsts


def _could_be_adjacency(top: list[list[str]]) -> bool:
    if not all(len(cells) == len(top) > 1 and all(map(is_number, cells)) for cells in top):
        return False
    grid = np.array(top)
    has_zero_diagonal = not any(cell.strip("0.,e+") for cell in grid.diagonal())
    is_binary = set(grid.flat) <= {"0", "1"}
    return is_binary or (has_zero_diagonal and (len(top) > 2 or (grid == grid.T).all()))


def _with_attributes(rows: Rows, separator: str, weight: str | None) -> Table:
    networkx = import_extra("networkx", "networkx")
    lines = (_NUMPY_NUMBER.sub(r"\1", line.strip()) for line in lines_of(rows.lines.read_from(1)))
    with naming_damage(rows.name, "an edge list from networkx"):
        graph = networkx.parse_edgelist(lines, None, separator, networkx.MultiDiGraph)
    return replace(_in_memory(graph.edges(data=True), weight, TableOptions()), name=rows.name)


def _in_memory(edges: Any, weight: str | None, options: TableOptions) -> Table:
    if is_array(edges):
        refuse_options({"weight": weight}, "an array")
        return _from_array(np.asarray(edges), options)
    if type(edges).__module__.startswith("networkx") and "Edge" in type(edges).__name__:
        # The third part of a multigraph's edge may be its key, which is no weight.
        has_keys = getattr(edges, "keys", None) is True or isinstance(edges, Mapping)
        edges = [(*edge[:2], *edge[2 + has_keys :]) for edge in edges]
    elif isinstance(edges, Mapping):
        edges = list(edges.items())
    check_iterable(edges, "edges, a matrix, a dict, a networkx graph or the path of a file")
    rows = list(edges)
    first = rows[0] if rows and isinstance(rows[0], tuple | list) and rows[0] else [None]
    if isinstance(first[0], tuple) and len(first) == 2 and not isinstance(first[1], tuple):
        rows = [(*edge, value) for edge, value in rows]  # The items of a dict or a Counter.
    notes: dict[str, Any] = {}
    if isinstance(first[-1], Mapping):
        attribute, notes = weight_attribute((row[-1] for row in rows), weight)
        rows = [(*row[:2], row[-1].get(attribute, 1)) if attribute else row[:2] for row in rows]
    else:
        refuse_options({"weight": weight}, "edges that have no attributes")
    # Whoever writes a third part means a weight, whatever it looks like.
    columns = options.columns or ([1, 2, 3] if len(first) > 1 and len(rows[0]) == 3 else None)
    table = read_table(rows, EDGE_ROLES, replace(options, columns=columns))
    if options.columns is None and not notes:
        _check_no_edge_keys(table)
    table.notes.pop("columns used")
    table.notes.update(notes)
    return table


def weight_attribute(
    attributes: Iterable[Mapping[Any, Any]], weight: str | None
) -> tuple[str | None, dict[str, Any]]:
    """The attribute that weighs the edges, if any has it, and a note for the summary."""
    found = set().union(*attributes)
    names = ", ".join(sorted(map(str, found))) or "none"
    if weight is not None and weight not in found:
        raise InputError(f'no edge has the attribute "{weight}"; their attributes are: {names}')
    texts = sorted(name for name in found if isinstance(name, str))
    weights = [WEIGHT.name] if WEIGHT.name in found else [texts[at] for at in WEIGHT.find(texts)]
    if weight is None and len(weights) > 1:
        raise InputError(f"the weight could be {listed(weights)}; name one with {option('weight')}")
    if weight := weight or "".join(weights):
        return weight, {"edge weights": f'the attribute "{weight}"'}
    return None, {"edge attributes not used": names} if found else {}


def _check_no_edge_keys(table: Table) -> None:
    """`list(G.edges)` of a multigraph numbers the edges between two nodes from 0."""
    weights = table.weights("weight")
    if weights[0] == 0 and weights.any():
        pairs = pair_codes(table.keys["source"].codes, table.keys["target"].codes)
        if not weights[np.unique(pairs, return_index=True)[1]].any():
            raise InputError(
                "the third part of these edges looks like a multigraph's keys; pass the graph "
                f"itself, or {option('columns', '1,2,3')} if they are weights"
            )


def _from_array(array: Any, options: TableOptions) -> Table:
    """A row for each edge or, as in PyTorch Geometric's `edge_index`, a column for each."""
    rows = array.T if len(array) == 2 and array.shape[1] > 2 else array
    if options.columns is None:
        ends = rows[:, :2]
        are_ids = ends.dtype.kind in "OUS" or (
            ends.size and (ends % 1 == 0).all() and ends.max() > 1
        )
        if rows.shape[1] not in (2, 3) or not are_ids:
            raise InputError(
                f"an adjacency matrix must be square; its shape is {array.shape}. Edges are whole "
                "numbers in an array of E × 2 or 2 × E, and a rectangular matrix is kind matrix"
            )
    table = read_table(rows, EDGE_ROLES, options)
    table.notes["layout"] = f"an edge in each {'row' if rows is array else 'column'}"
    return table
