"""Which contexts stay exact, and which cluster stands in for each of the others."""

from typing import NamedTuple

import numpy as np

from exactvec import _core
from exactvec.linalg.dense import squared_lengths
from exactvec.linalg.kmeans import centres_of, k_means, nearest_centres
from exactvec.support.types import Array

EXACT = -1


class FarSize(NamedTuple):
    exact: int
    clusters: int

    def times(self, exact: int, clusters: int) -> "FarSize":
        return FarSize(exact * self.exact, clusters * self.clusters)


def choose_clusters(contexts: Array, column_sums: Array, size: FarSize, threads: int) -> Array:
    """EXACT for the most frequent contexts, and a k-means cluster of their vectors for the rest."""
    order = np.argsort(-column_sums, kind="stable")[: np.count_nonzero(column_sums)]
    rare = order[size.exact :]
    points = contexts[rare]
    # Long vectors make most of the error, so they are spread out to get finer clusters.
    _core.scale_rows(points, np.sqrt(squared_lengths(points, threads)), None, threads)
    clusters = np.zeros(len(contexts), np.int32)  # An empty column has no weight in any cluster.
    clusters[order[: size.exact]] = EXACT
    clusters[rare] = k_means(points, column_sums[rare], size.clusters, threads)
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
    centres = centres_of(contexts[members], labels, sums[members], threads)
    clusters[members], clusters[sums == 0] = labels, 0
    if is_new.any():
        clusters[is_new] = nearest_centres(contexts[is_new], centres, threads)
    frequent = np.argsort(-sums, kind="stable")[: size.exact]
    clusters[frequent[is_new[frequent]]] = EXACT
    return clusters
