"""Weighted k-means on the tile loop, with the same labels at any thread count."""

import numpy as np

from exactvec import _core
from exactvec.support.csr import Csr
from exactvec.support.types import Array


def membership(labels: Array, weights: Array, count: int, threads: int) -> Csr:
    """A row for each label, with the weights of its members."""
    by_point = Csr(np.arange(len(labels) + 1), labels.astype(np.int32, copy=False), weights)
    return _core.transpose(by_point, count, np.empty, threads)


def k_means(points: Array, weights: Array, count: int, rounds: int, threads: int) -> Array:
    """Each point's label. There are at most `count`, and none is unused."""
    random, count = np.random.default_rng(0), min(count, len(points))
    seeds = random.choice(len(points), count, replace=False, p=weights / weights.sum())
    labels = _nearest(points, points[seeds], threads)
    for _ in range(rounds):
        labels = _nearest(points, centres_of(points, labels, weights, threads), threads)
    return labels


def centres_of(points: Array, labels: Array, weights: Array, threads: int) -> Array:
    totals = np.bincount(labels, weights)
    members = membership(labels, weights / totals[labels], len(totals), threads)
    return _core.sparse_product(members, points, threads)


def nearest_centres(points: Array, centres: Array, threads: int) -> Array:
    bias = -np.einsum("ij,ij->i", centres, centres) / 2
    return _core.highest_logits(points, centres, bias, threads)


def _nearest(points: Array, centres: Array, threads: int) -> Array:
    """The nearest centre of each point, with the centres that got none left out of the count."""
    labels = nearest_centres(points, centres, threads)
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
