"""Graphs: the pairs that infinitely many random walks would count."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from exactvec.features.encoding import FEATURE_KEYWORDS, split_options
from exactvec.graph.adjacency import adjacency_of, count_edges, describe_graph
from exactvec.graph.edges import EDGE_ROLES, is_adjacency_grid, read_edges, weight_attribute
from exactvec.graph.features import with_features
from exactvec.graph.files import (
    GRAPH_FORMATS,
    NETWORKX_FORMATS,
    dict_matrix,
    graph_format,
    read_adjacency_list,
    read_networkx,
)
from exactvec.graph.pairs import GraphPairs
from exactvec.matrices.walks import WalkWeights
from exactvec.matrices.weights import SparseWeights
from exactvec.matrix.builder import as_weights
from exactvec.matrix.checks import checked_keys
from exactvec.matrix.files import Labelled, read_matrix
from exactvec.pairs import MAX_WINDOW, Pairs
from exactvec.support.csr import Csr
from exactvec.support.errors import InputError, check_choice, check_keywords, check_whole
from exactvec.support.files import display_name
from exactvec.support.resources import check_fits
from exactvec.support.types import Array
from exactvec.tables.arrays import ARRAY_FORMATS, read_array
from exactvec.tables.columns import KeyCollector, Table, keys_by_frequency
from exactvec.tables.frames import frame_of, is_frame
from exactvec.tables.options import TableOptions, is_path, refuse_options
from exactvec.tables.roles import plain_name
from exactvec.tables.sheet import find_sheet

DEFAULT_WALK_WINDOW = 10


@dataclass(frozen=True)
class _Graph:
    """Where the graph is undirected, `adjacency` is symmetric."""

    name: str
    nodes: list[str]
    adjacency: SparseWeights
    directed: bool
    notes: dict[str, Any] = field(default_factory=dict)
    bipartite: bool = False
    in_order: bool = True


def graph_pairs(
    graph: Any,
    window: int = DEFAULT_WALK_WINDOW,
    directed: bool | None = None,
    *,
    bipartite: bool = False,
    keys: Any = None,
    weight: str | None = None,
    format: str | None = None,
    features: Any = None,
    **table_options: Any,
) -> Pairs:
    """The expected pair counts of random walks, as an operator: memory is linear in the edges.

    Args:
        graph: Edges (source, target and perhaps weight) in a file, a data frame, an array or a
            list of tuples; a square adjacency matrix; a networkx graph; a dict; or a file in one
            of `GRAPH_FORMATS`. Repeated edges add up. Nodes from edges are sorted by degree;
            others keep their order.
        window: How many steps apart two nodes of a walk may be.
        directed: By default edges are undirected, and a matrix or a networkx graph is what it is.
        bipartite: Sources and targets are different kinds of node, so each key gets its column's
            heading as a prefix: `user:7`, `item:7`.
        keys: For a matrix: a name for each node, or a file with one a line.
        weight: The column, or the attribute of an edge, that holds its weight.
        format: The file's format, where its banner or its suffix does not tell.
        features: The nodes' features: a table of node, feature and perhaps a value; a table or a
            data frame with a row for each node; a dict; another model; or a matrix, whose row i
            is node i if the nodes are 0 to n − 1 or come from edges, and otherwise the i-th node.
            With these, `graph` may be an empty list.
        table_options: The fields of `TableOptions` and, after `features_`, those of the features.

    Returns:
        `Pairs`, ready for `fit`.

    Example:
        >>> ev.graph_pairs([("a", "b"), ("b", "c")]).keys
        ['b', 'a', 'c']
    """
    check_keywords("graph_pairs", table_options, *FEATURE_KEYWORDS)
    check_whole("window", window, 1, MAX_WINDOW)
    table_options, feature_options = split_options(features, table_options)
    if features is not None and isinstance(graph, list | tuple) and not graph:
        no_edges = SparseWeights(Csr.empty(0, float), (0, 0))
        settings = {"window": int(window), "directed": False, "bipartite": False}
        pairs = GraphPairs([], [], WalkWeights(no_edges, int(window), False), "graph", settings)
        return with_features(pairs, features, feature_options, False)
    found = _read_graph(graph, format, directed, bipartite, keys, weight, table_options)
    if (total := found.adjacency.row_sums.sum()) == np.inf or (not total and features is None):
        problem = "weights that overflow" if total else "no edge with a weight above zero"
        raise InputError(f"{found.name} has {problem}")
    settings = {"window": int(window), "directed": found.directed, "bipartite": found.bipartite}
    weights = WalkWeights(found.adjacency, int(window), found.directed)
    summary = describe_graph(found.adjacency, found.directed)
    summary |= {name: value for name, value in found.notes.items() if value}
    pairs = GraphPairs(found.nodes, found.nodes, weights, "graph", settings, summary)
    if features is None:
        return pairs
    return with_features(pairs, features, feature_options, found.in_order)


def _read_graph(
    graph: Any,
    format: str | None,
    directed: bool | None,
    bipartite: bool,
    keys: Any,
    weight: str | None,
    options: dict[str, Any],
) -> _Graph:
    if format is not None:
        check_choice("format", format, GRAPH_FORMATS)
        if not is_path(graph) and format not in ("edges", "grid"):
            raise InputError(f"format {format} is for a file")
    form = (
        graph_format(graph, format) if is_path(graph) else format or _form_in_memory(graph, options)
    )
    if form in (None, "edges"):
        refuse_options({"keys": keys}, "edges, which name their own nodes")
        table, says_bipartite = read_edges(graph, weight, TableOptions(**options), bool(format))
        return _from_edges(table, bool(directed), bool(bipartite or says_bipartite))

    name = display_name(graph) if is_path(graph) else f"the {form}"
    unused = {"bipartite": bipartite or None, "keys": keys, "weight": weight, **options}

    def takes(*names: str) -> None:
        refuse_options({key: value for key, value in unused.items() if key not in names}, name)

    if form in ("graph", *NETWORKX_FORMATS):
        takes("weight")
        found = graph if form == "graph" else read_networkx(graph, str(form))
        return _from_networkx(found, name, weight, directed)
    if form == "adjlist":
        takes("header", "separator", "comments", "encoding")
        return _from_neighbours(read_adjacency_list(graph, TableOptions(**options)), directed)
    if form == "dict":
        takes("weight")
        return _from_neighbours(dict_matrix(graph, weight), directed)
    if form == "grid":
        takes("keys", *options)
        grid = read_matrix(graph, "grid", **options)
        names = [list(side) for side in (grid.keys, grid.context_keys) if side is not None]
        if names and list(map(str, names[0])) != list(map(str, names[-1])):
            raise InputError(f"{name}: its rows and its columns must name the nodes in one order")
        keys = names[0] if keys is None and names else keys
        return _from_matrix(grid.matrix, name, keys, directed)
    takes("keys")
    matrix = read_array(graph, form) if form in ARRAY_FORMATS else graph
    if _holds_edges(matrix):
        return _read_graph(matrix, None, directed, bipartite, keys, weight, options)
    return _from_matrix(matrix, name, keys, directed)


def _form_in_memory(graph: Any, options: dict[str, Any]) -> str | None:
    """None for edges."""
    if hasattr(graph, "is_directed"):
        return "graph"
    if is_frame(graph):
        is_grid = not options and is_adjacency_grid(find_sheet(frame_of(graph), TableOptions()))
        return "grid" if is_grid else None
    if isinstance(graph, Mapping) and "Edge" not in type(graph).__name__:
        key, value = next(iter(graph.items()), ((), 0))
        return None if isinstance(key, tuple) and np.isscalar(value) else "dict"
    is_matrix = len(getattr(graph, "shape", ())) == 2 and not hasattr(graph, "columns")
    return "adjacency matrix" if is_matrix and not _holds_edges(graph) else None


def _holds_edges(array: Any) -> bool:
    """A square array of numbers is an adjacency matrix, however small."""
    if not hasattr(array, "__array__") or len(array.shape) != 2:
        return False
    return array.shape[0] != array.shape[1] or (
        isinstance(array, np.ndarray) and array.dtype.kind == "U"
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
    nodes = [nodes[i] for i in order.tolist()]
    return _Graph(name, nodes, adjacency, directed, notes, bipartite, in_order=False)


def _number_nodes(table: Table, bipartite: bool) -> tuple[list[str], Array, Array]:
    ends = table.keys["source"], table.keys["target"]
    collector = KeyCollector()
    prefixes = bipartite_prefixes(table) if bipartite else ["", ""]
    for column, prefix in zip(ends, prefixes, strict=True):
        collector.extend([prefix + key for key in column.distinct])
    nodes = collector.finish()
    source_codes, target_codes = np.split(nodes.codes, [len(ends[0].distinct)])
    return nodes.distinct, source_codes[ends[0].codes], target_codes[ends[1].codes]


def bipartite_prefixes(table: Table) -> list[str]:
    roles = [role.name for role in EDGE_ROLES if not role.number]
    names = [re.sub(r"\W+", "_", table.headings.get(role, "")).casefold() for role in roles]
    usable = all(map(plain_name, names)) and names[0] != names[1]
    return [f"{name}:" for name in (names if usable else roles)]


def _from_matrix(matrix: Any, name: str, keys: Any, directed: bool | None) -> _Graph:
    from scipy import sparse

    if len(matrix.shape) == 2 and matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"{name} must be square; its shape is {matrix.shape}. "
            "Give a rectangular matrix as kind matrix"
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


def _from_neighbours(lists: Labelled, directed: bool | None) -> _Graph:
    """An undirected edge is one edge, whether one of its ends lists it or both do."""
    matrix = lists.matrix
    if not directed and matrix.data.min() >= 0:
        matrix = matrix.maximum(matrix.T)
    return _as_listed(_from_matrix(matrix, lists.name, lists.keys, bool(directed)), lists.notes)


def _from_networkx(graph: Any, name: str, weight: str | None, directed: bool | None) -> _Graph:
    if not type(graph).__module__.startswith("networkx") and not hasattr(graph, "adj"):
        raise InputError(f"a {type(graph).__name__} is no networkx graph; pass its edges as tuples")
    from networkx import to_scipy_sparse_array

    if not len(graph):
        raise InputError(f"{name} has no nodes")
    directed = graph.is_directed() if directed is None else directed
    if defaults := graph.graph.get("edge_default"):  # GraphML's and GEXF's, which networkx ignores.
        graph = graph.copy()
        for *_, attributes in graph.edges(data=True):
            attributes.update(defaults | attributes)
    attribute, notes = weight_attribute((edge[2] for edge in graph.edges(data=True)), weight)
    try:
        matrix = to_scipy_sparse_array(graph, dtype=float, weight=attribute)
    except (TypeError, ValueError) as error:
        raise InputError(f'{name}: each "{attribute}" must be a number: {error}') from error
    return _as_listed(_from_matrix(matrix, name, graph, directed), notes)


def _as_listed(graph: _Graph, notes: dict[str, Any]) -> _Graph:
    """The order in which nodes 0 to n − 1 first appear says nothing of their rows of features."""
    is_numbered = set(graph.nodes) == set(map(str, range(len(graph.nodes))))
    return replace(graph, notes=notes, in_order=not is_numbered)
