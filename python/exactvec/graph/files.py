"""Graphs that are not tables of edges: the formats of networkx, and lists of neighbours."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from exactvec.graph.edges import EDGE_ROLES
from exactvec.matrix.files import Labelled
from exactvec.support.errors import InputError, import_extra
from exactvec.support.files import display_name, open_bytes
from exactvec.support.types import PathLike
from exactvec.tables.arrays import ARRAY_FORMATS, file_format, naming_damage
from exactvec.tables.cells import key_text
from exactvec.tables.columns import KeyCollector
from exactvec.tables.options import TableOptions
from exactvec.tables.roles import names_roles
from exactvec.tables.rows import open_rows
from exactvec.tables.separator import SPACES, commonest_separator

NETWORKX_FORMATS = ("graphml", "gml", "gexf", "pajek")
GRAPH_FORMATS = ("edges", "adjlist", "grid", *NETWORKX_FORMATS, *ARRAY_FORMATS)

Neighbours = tuple[str, Sequence[str], Sequence[Any]]
"""A node, its neighbours, and the weight of each."""


def graph_format(path: PathLike) -> str | None:
    found = file_format(path)
    return found if found in GRAPH_FORMATS[1:] else None


def read_networkx(path: PathLike, format: str) -> Any:
    networkx = import_extra("networkx", "networkx")
    with open_bytes(path) as file, naming_damage(display_name(path), format):
        if format != "gml":
            return getattr(networkx, f"read_{format}")(file)
        graph = networkx.parse_gml(file.read().decode("utf-8-sig"), label="id")
    # In GML a label is optional, and need not be unique.
    labels = networkx.get_node_attributes(graph, "label")
    are_names = len(set(map(str, labels.values()))) == len(graph)
    return networkx.relabel_nodes(graph, labels) if are_names else graph


def read_adjacency_list(path: PathLike, options: TableOptions) -> Labelled:
    """networkx starts its comments with a bare #."""
    options = replace(options, comments=options.comments is not False)
    with open_rows(path, options, lambda lines: commonest_separator(lines, SPACES)) as rows:

        def lists() -> Iterator[Neighbours]:
            for line, (node, *cells) in rows.each(bool(options.header)):
                if len(cells) == 1 and cells[0].replace(" ", "").isdecimal():  # As in `1⇥2 3`.
                    cells = cells[0].split()
                if not node or any(cell.startswith("{") for cell in cells):
                    raise rows.error(line, "expected a node and then its neighbours, by name")
                neighbours = list(filter(None, cells))
                yield node.removesuffix(":") or node, neighbours, [1] * len(neighbours)

        return _matrix_of(rows.name, lists())


def dict_matrix(graph: Mapping[Any, Any], attribute: str) -> Labelled:
    """From each node to a list of neighbours, or to a dict of their weights or attributes."""
    if len(graph) <= len(EDGE_ROLES) and names_roles(list(map(str, graph)), EDGE_ROLES):
        raise InputError("this dict looks like the columns of a table; make a data frame of it")

    def lists() -> Iterator[Neighbours]:
        for node, around in graph.items():
            if isinstance(around, str | bytes) or not isinstance(around, Iterable):
                raise InputError(
                    "a dict must take each node to its neighbours, or each pair of nodes to a "
                    f"weight; it takes {node!r:.40} to {around!r:.40}"
                )
            names: list[Any] = list(map(key_text, [node, *around]))
            if None in names:
                raise InputError(f"the dict: {node!r:.40} or one of its neighbours is missing")
            values = around.values() if isinstance(around, Mapping) else [1] * (len(names) - 1)
            yield names[0], names[1:], [_weight(value, attribute) for value in values]

    return _matrix_of("the dict", lists())


def _weight(value: Any, attribute: str) -> Any:
    return value.get(attribute, 1) if isinstance(value, Mapping) else value


def _matrix_of(name: str, lists: Iterable[Neighbours]) -> Labelled:
    from scipy import sparse

    collector, sizes = KeyCollector(), []
    weights: list[Any] = []
    for node, neighbours, values in lists:
        collector.extend([node, *neighbours])
        sizes.append(len(neighbours))
        weights.extend(values)
    if not weights:
        raise InputError(f"{name} has no edges")
    nodes, firsts = collector.finish(), np.cumsum([0, *sizes[:-1]]) + np.arange(len(sizes))
    ends = nodes.codes[firsts].repeat(sizes), np.delete(nodes.codes, firsts)
    with naming_damage(name, "weights"):
        matrix = sparse.csr_array((np.array(weights, np.float64), ends), (len(nodes.distinct),) * 2)
    return Labelled(name, matrix, nodes.distinct, notes={"layout": "a node and its neighbours"})
