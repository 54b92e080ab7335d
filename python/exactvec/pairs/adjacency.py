"""A graph's adjacency matrix, and what a summary says of it.

Importing SciPy takes longer than all of this does on a million edges, so it is done in NumPy.
"""

import sys

import numpy as np

from exactvec.matrices.weights import SparseWeights
from exactvec.support.resources import check_fits
from exactvec.support.types import Array


def adjacency_of(
    sources: Array, targets: Array, weights: Array, nodes: int, directed: bool
) -> SparseWeights:
    """Repeated edges add up. An undirected edge goes both ways, unless it is a self-loop."""
    if not weights.all():
        sources, targets, weights = (part[weights > 0] for part in (sources, targets, weights))
    plain, entries = bool((weights == 1).all()), len(sources) * (1 if directed else 2)
    check_fits(entries * (22 if plain else 42), f"a graph of {len(sources):,} edges")
    places = _places(sources, targets) if directed else _places_both_ways(sources, targets)
    if plain:  # A plain sort is several times quicker than one that keeps an order.
        places.sort()
    else:
        weights = np.concatenate([weights, [] if directed else weights[sources != targets]])
        order = np.argsort(places, kind="stable")
        places, weights = places[order], weights[order]
        del order
    is_first = np.ones(len(places) + 1, bool)
    np.not_equal(places[1:], places[:-1], out=is_first[1:-1])
    firsts = np.flatnonzero(is_first)
    starts = firsts.searchsorted(places.searchsorted(_places(np.arange(nodes + 1), 0)))
    columns = places.view(np.int32)[sys.byteorder == "big" :: 2][is_first[:-1]]
    del places
    if plain:
        sums = np.subtract(firsts[1:], firsts[:-1], dtype=float)
    else:
        sums = np.bincount(is_first[:-1].cumsum() - 1, weights)
    return SparseWeights(starts, columns, sums, (nodes, nodes))


def count_edges(adjacency: SparseWeights, directed: bool) -> int:
    return len(_edges(adjacency, directed)[0])


def describe_graph(adjacency: SparseWeights, directed: bool) -> dict[str, int]:
    nodes = adjacency.shape[0]
    sources, targets = _edges(adjacency, directed)
    left = np.diff(adjacency.starts) > 0
    entered = np.bincount(targets, minlength=nodes) > 0 if directed else left
    oddities = {"self-loops": sources == targets, "isolated nodes": ~left & ~entered}
    oddities["sinks"] = ~left & entered
    return {
        "nodes": nodes,
        "directed edges" if directed else "edges": len(sources),
        "components": _count_components(sources, targets, nodes),
        **{name: int(np.count_nonzero(odd)) for name, odd in oddities.items() if odd.any()},
    }


def _places(rows: Array, columns: Array | int) -> Array:
    """Numbers that sort as the entries of sparse rows do, with the column in the low 32 bits."""
    places = rows.astype(np.int64)
    places <<= 32
    places |= columns
    return places


def _places_both_ways(sources: Array, targets: Array) -> Array:
    """Each way then adds its repeats in the same order, so A is symmetric to the last bit."""
    low, high = np.minimum(sources, targets), np.maximum(sources, targets)
    apart = low < high
    return _places(np.concatenate([low, high[apart]]), np.concatenate([high, low[apart]]))


def _edges(adjacency: SparseWeights, directed: bool) -> tuple[Array, Array]:
    """The two ends of each edge, an undirected one only once."""
    nodes = np.arange(adjacency.shape[0], dtype=np.int32)
    sources, targets = nodes.repeat(np.diff(adjacency.starts)), adjacency.columns
    once = slice(None) if directed else sources <= targets
    return sources[once], targets[once]


def _count_components(sources: Array, targets: Array, nodes: int) -> int:
    """Each round hangs every tree's root under its least neighbour; it takes O(log n) rounds."""
    roots = np.arange(nodes, dtype=np.int32)
    while len(sources):
        np.minimum.at(roots, np.maximum(sources, targets), np.minimum(sources, targets))
        while not np.array_equal(higher := roots[roots], roots):
            roots = higher
        sources, targets = roots[sources], roots[targets]
        apart = sources != targets
        sources, targets = sources[apart], targets[apart]
    return int(np.count_nonzero(roots == np.arange(nodes)))
