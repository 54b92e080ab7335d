"""What stands in for the rare contexts: clusters of them, expanded to second order."""

from dataclasses import dataclass

import numpy as np

from exactvec import _core
from exactvec.solve.counts import reciprocal
from exactvec.solve.spectral import gram
from exactvec.support.types import Array

# Up to this many contexts every term is kept.
FULL_LIMIT = 20_000
EXACT_CONTEXTS = 1024
CLUSTERS = 1024
LLOYD_ROUNDS = 2
EXACT = -1


def choose_clusters(contexts: Array, column_sums: Array, threads: int) -> Array:
    """EXACT for the most frequent contexts, and a k-means cluster of their vectors for the rest."""
    order = np.argsort(-column_sums, kind="stable")[: np.count_nonzero(column_sums)]
    rare = order[EXACT_CONTEXTS:]
    points, weights = contexts[rare], column_sums[rare]
    seeds = np.random.default_rng(0).choice(
        len(rare), min(CLUSTERS, len(rare)), replace=False, p=weights / weights.sum()
    )
    labels = _nearest(points, points[seeds], threads)
    for _ in range(LLOYD_ROUNDS):
        shares = weights / np.bincount(labels, weights)[labels]
        labels = _nearest(points, _Members(labels).sums(shares, points, threads), threads)

    clusters = np.zeros(len(contexts), np.int32)  # An empty column has no weight in any cluster.
    clusters[order[:EXACT_CONTEXTS]] = EXACT
    clusters[rare] = labels
    return clusters


def nearest_centres(points: Array, centres: Array, threads: int) -> Array:
    bias = -np.einsum("ij,ij->i", centres, centres) / 2
    return _core.highest_logits(points, centres, bias, threads)


def _nearest(points: Array, centres: Array, threads: int) -> Array:
    """The nearest centre of each point, with the centres that got none left out of the count."""
    winners = nearest_centres(points, centres, threads)
    return (np.cumsum(np.bincount(winners) > 0) - 1)[winners]


class _Members:
    """The members of each label, as the pattern of a sparse matrix."""

    def __init__(self, labels: Array) -> None:
        self.order = np.argsort(labels, kind="stable").astype(np.int32)
        self.starts = np.concatenate([[0], np.cumsum(np.bincount(labels))])

    def sums(self, shares: Array, x: Array, threads: int) -> Array:
        return _core.sparse_product((self.starts, self.order, shares[self.order]), x, threads)


@dataclass(frozen=True)
class Anchors:
    """The exact contexts, the clusters' means and the d rows of Σ, with their biases.

    `cluster_shares` and `far_shares` are each context's part of its anchor, and of all clusters.
    """

    vectors: Array
    bias: Array
    cluster_shares: Array
    far_shares: Array


class FarField:
    """Numbers the anchors: `slots` is each context's, and the first `exact` have one context."""

    def __init__(self, clusters: Array, column_sums: Array) -> None:
        is_exact = clusters == EXACT
        self.exact = int(is_exact.sum())
        self.slots = np.where(is_exact, np.cumsum(is_exact) - 1, self.exact + clusters)
        self.slots = self.slots.astype(np.int32)
        self.clusters = int(clusters.max()) + 1
        self.frequency_shares = (
            column_sums * reciprocal(np.bincount(self.slots, column_sums))[self.slots]
        )
        self._members = _Members(self.slots)

    def anchors(self, contexts: Array, bias: Array, threads: int) -> Anchors:
        members, dtype = self._members, contexts.dtype
        peaks = np.maximum.reduceat(bias[members.order], members.starts[:-1]).astype(np.float64)
        masses = np.exp(bias - peaks[self.slots])
        totals = np.bincount(self.slots, masses)
        cluster_shares, log_totals = masses / totals[self.slots], peaks + np.log(totals)
        means = members.sums(cluster_shares, contexts, threads)

        sizes = np.zeros(len(means))
        sizes[self.exact :] = np.exp(log_totals[self.exact :] - log_totals[self.exact :].max())
        sizes /= sizes.sum()
        far_shares = cluster_shares * sizes[self.slots]
        # The spread within the clusters is the whole second moment less that of their means.
        spread = gram(contexts, far_shares, threads) - gram(means, sizes, threads)
        return Anchors(
            np.concatenate([means, spread], dtype=dtype),
            np.concatenate([log_totals, np.zeros(len(spread))], dtype=dtype),
            cluster_shares.astype(dtype),
            far_shares.astype(dtype),
        )

    def add_gradient(
        self,
        contexts: Array,
        anchors: Anchors,
        of_anchors: tuple[Array, Array],
        of_contexts: tuple[Array, Array],
        threads: int,
    ) -> None:
        """Carry the gradients of the anchors and their bias over to those of C and b."""
        shares = anchors.cluster_shares, anchors.far_shares
        _core.add_cluster_gradient(
            contexts, self.slots, *shares, anchors.vectors, *of_anchors, *of_contexts, threads
        )
