"""A graph's pairs with its nodes' features, in a balance that the input sets."""

from dataclasses import replace
from typing import Any

import numpy as np

from exactvec.features.encoding import Encoding, match_features, parts_digest, scaled_rows
from exactvec.graph import tuning
from exactvec.graph.pairs import GraphPairs
from exactvec.graph.weights import Balance, FeatureWeights
from exactvec.matrices.walks import WalkWeights
from exactvec.matrices.weights import SparseWeights
from exactvec.support.types import Array


def with_features(
    pairs: GraphPairs, source: Any, options: dict[str, Any], in_order: bool
) -> GraphPairs:
    """`pairs` are a graph's. Features that say nothing of its edges are no contexts: they only
    place the nodes that have no edge, after the fit.
    """
    walks = pairs.weights
    assert isinstance(walks, WalkWeights)
    nodes, table, notes = match_features(source, options, pairs.keys, "node", in_order)
    edges, added = walks.edges, len(nodes) - len(pairs.keys)
    rows = edges.rows._replace(indptr=np.pad(edges.rows.indptr, (0, added), "edge"))
    walks = walks.with_counts(SparseWeights(rows, (len(nodes), len(nodes))))
    encoding = Encoding.fitted(table)
    encoded = encoding.encode(table)
    share = feature_weight(walks.adjacency, scaled_rows(encoded, 2))
    balance = Balance(
        share, tuning.FEATURE_ROW_SUM, tuning.FEATURE_DEGREE_POWER, tuning.FEATURE_STEPS
    )
    useless = "none, as linked nodes' features are no more alike than others'"
    said = f"{share:.0%}" if share else useless
    pairs = replace(
        pairs,
        keys=nodes,
        context_keys=nodes,
        weights=walks,
        settings=pairs.settings | {"features": parts_digest(table), "feature_share": share},
        summary=pairs.summary | {"nodes": len(nodes)} | notes | {"features' share": said},
        features=table,
        encoding=encoding,
        balance=balance,
    )
    if not share:
        return pairs
    prefix = "feature:"
    while any(node.startswith(prefix) for node in nodes):
        prefix += ":"
    contexts = [*nodes, *(prefix + name for name in encoding.column_names)]
    weights = FeatureWeights(walks, scaled_rows(encoded, 1), balance)
    return replace(pairs, context_keys=contexts, weights=weights)


def feature_weight(edges: SparseWeights, features: SparseWeights) -> float:
    """By how much more alike the features are one or two steps apart than at random."""
    if not edges.nnz:
        return 1.0
    random, degrees = np.random.default_rng(0), edges.rows.lengths
    has_any, unit = features.rows.lengths > 0, features.matrix
    firsts = random.permutation(np.flatnonzero(has_any & (degrees > 0)))[: tuning.COMPARED_NODES]

    def cosines(first: Array, second: Array) -> Array:
        return np.asarray(unit[first].multiply(unit[second]).sum(axis=1))

    ends, agreement = firsts, 0.0
    for _ in range(2):
        ends = edges.rows.indices[edges.rows.indptr[ends] + random.integers(degrees[ends])]
        usable = has_any[ends] & (ends != firsts)
        if (count := np.count_nonzero(usable)) > 1:
            near = cosines(firsts[usable], ends[usable])
            far = cosines(firsts[usable], random.permutation(ends[usable]))
            if spread := np.sqrt((near.var() + far.var()) / 2):
                doubt = tuning.AGREEMENT_ERRORS * np.sqrt(2 / count)
                agreement = max(agreement, (near.mean() - far.mean()) / spread - doubt)
    share = tuning.FEATURE_FRACTION * min(agreement / tuning.FULL_FEATURE_AGREEMENT, 1)
    return round(float(share), 1)
