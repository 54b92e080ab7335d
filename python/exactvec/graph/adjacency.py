"""A graph's adjacency matrix, and what a summary says of it."""

import numpy as np

from exactvec.matrices.weights import SparseWeights
from exactvec.support.csr import Csr
from exactvec.support.resources import check_fits
from exactvec.support.types import Array


def adjacency_of(
    sources: Array, targets: Array, weights: Array, nodes: int, directed: bool
) -> SparseWeights:
    """Repeated edges add up. An undirected edge goes both ways, unless it is a self-loop."""
    from scipy import sparse

    check_fits(len(sources) * (28 if directed else 64), f"a graph of {len(sources):,} edges")
    if not directed:  # One triangle is summed and mirrored, so A is symmetric to the last bit.
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    edges = sparse.coo_array((weights, (sources, targets)), (nodes, nodes), float)
    if (weights % 1).any():  # This adds repeats in the order of the input, which `tocsr` does not.
        edges.sum_duplicates()
    matrix = edges.tocsr()
    del edges
    matrix = matrix if directed else matrix.maximum(matrix.T)
    matrix.eliminate_zeros()
    return SparseWeights(Csr.from_scipy(matrix), (nodes, nodes))


def count_edges(adjacency: SparseWeights, directed: bool) -> int:
    loops = int(np.count_nonzero(adjacency.rows.row_ids == adjacency.rows.indices))
    return adjacency.nnz if directed else (adjacency.nnz + loops) // 2


def describe_graph(adjacency: SparseWeights, directed: bool) -> dict[str, int]:
    from scipy.sparse.csgraph import connected_components

    rows, nodes = adjacency.rows, adjacency.shape[0]
    matrix, left = rows.to_scipy(nodes), rows.lengths > 0
    entered = np.bincount(rows.indices, minlength=nodes) > 0 if directed else left
    oddities = {"self-loops": matrix.diagonal(), "isolated nodes": ~left & ~entered}
    oddities["sinks"] = ~left & entered
    # In a symmetric matrix the strong components are the same, and take no transpose.
    components = connected_components(matrix, connection="weak" if directed else "strong")[0]
    return {
        "nodes": nodes,
        "directed edges" if directed else "edges": count_edges(adjacency, directed),
        "components": int(components),
        **{name: int(np.count_nonzero(odd)) for name, odd in oddities.items() if odd.any()},
    }
