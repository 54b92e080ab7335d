"""Which contexts stay exact, and which cluster stands in for each of the others."""

from typing import NamedTuple

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.dense import squared_lengths
from exactvec.linalg.kmeans import centres_of, k_means, nearest_centres
from exactvec.support.types import Array

EXACT = -1


class FarSize(NamedTuple):
    """The numbers of exact contexts and of clusters. `Definition` explains the other two."""

    exact: int
    clusters: int
    block: int = 0
    highest: int = 0

    def logits(self, rows: int) -> int:
        """How many logits an evaluation computes in the tile loop."""
        return rows * (self.exact + self.clusters) + self.block**2


def most_frequent(sums: Array, count: int) -> Array:
    """A mask. Ties go to the earlier key, and an empty one is never taken."""
    mask = np.zeros(len(sums), bool)
    mask[np.argsort(-sums, kind="stable")[:count]] = True
    return mask & (sums > 0)


def choose_clusters(contexts: Array, column_sums: Array, size: FarSize, threads: int) -> Array:
    """EXACT for the most frequent contexts, and a k-means cluster of their vectors for the rest."""
    order = np.argsort(-column_sums, kind="stable")[: np.count_nonzero(column_sums)]
    rare = order[size.exact :]
    points = contexts[rare]
    # Long vectors make most of the error, so they are spread out to get finer clusters.
    _core.scale_rows(points, np.sqrt(squared_lengths(points, threads)), None, threads)
    clusters = np.zeros(len(contexts), np.int32)  # An empty column has no weight in any cluster.
    clusters[order[: size.exact]] = EXACT
    clusters[rare] = k_means(points, column_sums[rare], size.clusters, tuning.LLOYD_ROUNDS, threads)
    return clusters


def extend_clusters(
    old: Array, is_new: Array, contexts: Array, sums: Array, size: FarSize, threads: int
) -> Array:
    """Vectors adapt to their clusters, so the `old` ones stay unless most contexts are new."""
    clusters, members = old.copy(), (old != EXACT) & (sums > 0) & ~is_new
    if members.sum() <= is_new.sum():
        return choose_clusters(contexts, sums, size, threads)

    # A cluster that has lost all its members gives up its number.
    labels = np.unique(clusters[members], return_inverse=True)[1]
    clusters[sums == 0], clusters[members] = 0, labels
    centres = centres_of(contexts[members], labels, sums[members], threads)
    if is_new.any():
        clusters[is_new] = nearest_centres(contexts[is_new], centres, threads)
    clusters[most_frequent(sums, size.exact) & is_new] = EXACT
    return clusters
