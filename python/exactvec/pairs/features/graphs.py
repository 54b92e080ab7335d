"""A graph's pairs with its nodes' features, in a balance that the input sets."""

from dataclasses import replace
from typing import Any

import numpy as np

from exactvec import tuning
from exactvec.matrices.features import FeatureWeights
from exactvec.matrices.walks import WalkWeights
from exactvec.matrices.weights import SparseWeights
from exactvec.pairs.features.encoding import Encoding, match_features, scaled_rows
from exactvec.pairs.pairs import Pairs
from exactvec.support.types import Array


def with_features(pairs: Pairs, source: Any, options: dict[str, Any], in_order: bool) -> Pairs:
    """`pairs` are a graph's. Features that say nothing of its edges are no contexts: they only
    place the nodes that have no edge, after the fit.
    """
    walks = pairs.weights
    assert isinstance(walks, WalkWeights)
    nodes, table, notes = match_features(source, options, pairs.keys, "node", in_order)
    edges, added = walks.edges, len(nodes) - len(pairs.keys)
    starts = np.pad(edges.starts, (0, added), "edge")
    walks = walks.with_counts(SparseWeights(starts, *edges.rows[1:], (len(nodes), len(nodes))))

    encoding = Encoding.fitted(table)
    encoded = encoding.encode(table)
    share = feature_share(walks.adjacency, scaled_rows(encoded, 2))
    said = (
        f"{share:.0%}"
        if share
        else "none, as linked nodes' features are no more alike than others'"
    )
    pairs = replace(
        pairs,
        keys=nodes,
        context_keys=nodes,
        weights=walks,
        settings=pairs.settings | {"features": table.digest, "feature_share": share},
        summary=pairs.summary | {"nodes": len(nodes)} | notes | {"features' share": said},
        parts=table.as_parts() | encoding.as_parts(),
    )
    if not share:
        return pairs
    prefix = "feature:"
    while any(node.startswith(prefix) for node in nodes):
        prefix += ":"
    contexts = [*nodes, *(prefix + name for name in encoding.column_names)]
    weights = FeatureWeights(walks, scaled_rows(encoded, 1), share)
    return replace(pairs, context_keys=contexts, weights=weights)


def feature_share(edges: SparseWeights, features: SparseWeights) -> float:
    """By how much more alike the features are one or two steps apart than at random."""
    if not len(edges.columns):
        return 1.0
    random, degrees = np.random.default_rng(0), np.diff(edges.starts)
    has_any, unit = np.diff(features.starts) > 0, features.matrix
    firsts = random.permutation(np.flatnonzero(has_any & (degrees > 0)))[: tuning.COMPARED_NODES]

    def cosines(first: Array, second: Array) -> Array:
        return np.asarray(unit[first].multiply(unit[second]).sum(axis=1))

    ends, agreement = firsts, 0.0
    for _ in range(2):
        ends = edges.columns[edges.starts[ends] + random.integers(degrees[ends])]
        usable = has_any[ends] & (ends != firsts)
        if (count := np.count_nonzero(usable)) > 1:
            near, far = (
                cosines(firsts[usable], others)
                for others in (ends[usable], random.permutation(ends[usable]))
            )
            if spread := np.sqrt((near.var() + far.var()) / 2):
                doubt = tuning.AGREEMENT_ERRORS * np.sqrt(2 / count)
                agreement = max(agreement, (near.mean() - far.mean()) / spread - doubt)
    share = tuning.FEATURE_SHARE * min(agreement / tuning.FULL_FEATURE_AGREEMENT, 1)
    return round(float(share), 1)
