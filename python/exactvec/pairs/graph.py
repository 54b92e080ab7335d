"""Graphs: the pairs that infinitely many random walks would count."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from exactvec.matrices.walks import WalkWeights
from exactvec.matrices.weights import SparseWeights
from exactvec.pairs.adjacency import adjacency_of, count_edges, describe_graph
from exactvec.pairs.checks import checked_keys
from exactvec.pairs.matrix import as_weights
from exactvec.pairs.pairs import MAX_WINDOW, Pairs
from exactvec.support.errors import InputError, check_whole
from exactvec.support.resources import check_fits
from exactvec.support.types import Array
from exactvec.tables.arrays import is_array_file, read_array
from exactvec.tables.columns import KeyCollector, Table, keys_by_frequency
from exactvec.tables.frames import frame_table, is_frame, tuple_table
from exactvec.tables.options import TableOptions, is_path, refuse_options
from exactvec.tables.roles import Role, plain_name
from exactvec.tables.table import read_table

DEFAULT_WALK_WINDOW = 10
EDGE_ROLES = (
    Role("source", ("src", "from", "from node", "source node", "node1", "id1", "user")),
    Role(
        "target",
        ("dst", "to", "to node", "target node", "node2", "id2", "item", "destination"),
    ),
    Role("weight", ("weights", "w", "count", "value", "strength"), number=True, optional=True),
)


@dataclass(frozen=True)
class _Graph:
    """Where the graph is undirected, `adjacency` is symmetric."""

    name: str
    nodes: list[str]
    adjacency: SparseWeights
    directed: bool
    notes: dict[str, Any] = field(default_factory=dict)


def graph_pairs(
    graph: Any,
    window: int = DEFAULT_WALK_WINDOW,
    directed: bool | None = None,
    *,
    bipartite: bool = False,
    keys: Any = None,
    **table_options: Any,
) -> Pairs:
    """The expected pair counts of random walks, as an operator: memory is linear in the edges.

    Args:
        graph: Edges (source, target and perhaps weight) in a file, a DataFrame or a list of tuples;
            an adjacency matrix, in memory or as Matrix Market, .npz or .npy; or a networkx graph.
            Repeated edges add up. Nodes from edges are sorted by degree; others keep their order.
        window: How many steps apart two nodes of a walk may be.
        directed: By default edges are undirected, and a matrix or a networkx graph is what it is.
        bipartite: Sources and targets are different kinds of node, so each key gets its column's
            heading as a prefix: `user:7`, `item:7`.
        keys: For a matrix: a name for each node, or a file with one a line.
        table_options: The fields of `TableOptions`.
    """
    check_whole("window", window, 1, MAX_WINDOW)
    is_file = is_path(graph)
    if is_array_file(graph) if is_file else _is_matrix(graph):
        name = str(graph) if is_file else "the adjacency matrix"
        refuse_options({"bipartite": bipartite or None, **table_options}, name)
        found = _from_matrix(read_array(graph) if is_file else graph, name, keys, directed)
    elif hasattr(graph, "is_directed"):
        refuse_options({"bipartite": bipartite or None, "keys": keys, **table_options}, "networkx")
        found = _from_networkx(graph, directed)
    else:
        refuse_options({"keys": keys}, "edges, which name their own nodes")
        found = _from_edges(_edge_table(graph, table_options), bool(directed), bipartite)
    if not 0 < (total := found.adjacency.row_sums.sum()) < np.inf:
        problem = (
            "has no edge with a weight above zero" if total == 0 else "has weights that overflow"
        )
        raise InputError(f"{found.name} {problem}")
    settings = {"window": int(window), "directed": found.directed, "bipartite": bool(bipartite)}
    weights = WalkWeights(found.adjacency, int(window), found.directed)
    summary = describe_graph(found.adjacency, found.directed)
    summary |= {name: value for name, value in found.notes.items() if value}
    return Pairs(found.nodes, found.nodes, weights, "graph", settings, summary)


def _is_matrix(graph: Any) -> bool:
    return hasattr(graph, "shape") and not is_frame(graph)


def _edge_table(edges: Any, options: dict[str, Any]) -> Table:
    if is_path(edges):
        return read_table(edges, EDGE_ROLES, TableOptions(**options))
    columns = options.pop("columns", None) if is_frame(edges) else None
    refuse_options(options, "edges in memory")
    return (
        frame_table(edges, EDGE_ROLES, columns)
        if is_frame(edges)
        else tuple_table(edges, EDGE_ROLES)
    )


def _from_edges(table: Table, directed: bool, bipartite: bool) -> _Graph:
    weights = table.weights("weight")
    check_fits(24 * len(weights), f"a graph of {len(weights):,} edges")
    nodes, sources, targets = _number_nodes(table, bipartite)
    degrees = np.bincount(sources, weights, len(nodes)) + np.bincount(targets, weights, len(nodes))
    order = keys_by_frequency(nodes, degrees)
    rank = np.argsort(order).astype(np.int32)
    name, read, sources, targets = table.name, table.notes, rank[sources], rank[targets]
    del table
    adjacency = adjacency_of(sources, targets, weights, len(nodes), directed)
    weighty = int(np.count_nonzero(weights))
    notes = {
        "zero-weight edges": len(weights) - weighty,
        "repeated edges added up": weighty - count_edges(adjacency, directed),
        **read,
    }
    return _Graph(name, [nodes[i] for i in order.tolist()], adjacency, directed, notes)


def _number_nodes(table: Table, bipartite: bool) -> tuple[list[str], Array, Array]:
    ends = table.keys["source"], table.keys["target"]
    collector = KeyCollector()
    for column, prefix in zip(
        ends, bipartite_prefixes(table) if bipartite else ("", ""), strict=True
    ):
        collector.extend([prefix + key for key in column.distinct])
    nodes = collector.finish()
    of_sources, of_targets = np.split(nodes.codes, [len(ends[0].distinct)])
    return nodes.distinct, of_sources[ends[0].codes], of_targets[ends[1].codes]


def bipartite_prefixes(table: Table) -> list[str]:
    roles = list(table.keys)
    names = [re.sub(r"\W+", "_", table.headings.get(role, "")).casefold() for role in roles]
    usable = all(map(plain_name, names)) and names[0] != names[1]
    return [f"{name}:" for name in (names if usable else roles)]


def _from_matrix(matrix: Any, name: str, keys: Any, directed: bool | None) -> _Graph:
    from scipy import sparse

    if len(matrix.shape) == 2 and matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"{name} must be square; its shape is {matrix.shape}. "
            "Give edges as a table or a list of tuples, and a rectangular matrix as kind matrix"
        )
    if hasattr(matrix, "matvec"):
        raise InputError(f"{name} must be dense or sparse; a walk needs the edges themselves")
    nodes = checked_keys(keys, matrix.shape[0], f"the nodes of {name}") if matrix.shape else []

    def place(row: int, column: int) -> str:
        return f'{name}: the edge from "{nodes[row]}" to "{nodes[column]}"'

    checked = as_weights(matrix, name, place)
    check_fits(60 * checked.size.observed, name)
    given = sparse.csr_array(checked.matrix)
    one_way = bool((given != given.T).nnz)
    if directed is None:
        directed = one_way
    edges = given.tocoo()
    adjacency = adjacency_of(edges.row, edges.col, edges.data, len(nodes), directed or not one_way)
    return _Graph(name, nodes, adjacency, bool(directed))


def _from_networkx(graph: Any, directed: bool | None) -> _Graph:
    from networkx import to_scipy_sparse_array

    if not len(graph):
        raise InputError("the graph has no nodes")
    directed = graph.is_directed() if directed is None else directed
    return _from_matrix(to_scipy_sparse_array(graph, dtype=float), "the graph", graph, directed)
