"""Approximate maximum inner product search, with an inverted file."""

import math

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.dense import normalise_rows
from exactvec.linalg.kmeans import centres_of, k_means
from exactvec.support.types import Array


class InvertedFile:
    """Points in about √n lists, by their direction. A query is compared with a few lists only."""

    def __init__(self, points: Array, threads: int) -> None:
        self._points, self._threads = points, threads
        directions, ones = normalise_rows(points.copy(), threads), np.ones(len(points))
        self._labels = k_means(directions, ones, math.isqrt(len(points)), threads)
        self._centres = normalise_rows(centres_of(directions, self._labels, ones, threads), threads)

    def search(self, queries: Array, bias: Array, count: int) -> Array:
        """For each query, `count` points with about the highest q·p + bias.

        A point with a bias of −inf is never found. Where too few are, the rest are −1.
        """
        lists, threads = len(self._centres), self._threads
        members = np.flatnonzero(np.isfinite(bias)).astype(np.int32)
        members = members[np.argsort(self._labels[members], kind="stable")]
        sizes = np.bincount(self._labels[members], minlength=lists)
        # The centres are searched as the one list of another file.
        offsets = np.where(sizes > 0, 0, -np.inf).astype(queries.dtype)
        centres = np.array([0, lists]), np.arange(lists, dtype=np.int32), offsets
        first = np.zeros((len(queries), 1), np.int32)
        probes = _core.search_lists(
            queries, self._centres, centres, first, max(count // tuning.FOUND_A_LIST, 1), threads
        )
        file = np.concatenate([[0], sizes.cumsum()]), members, bias[members]
        return _core.search_lists(queries, self._points, file, probes, count, threads)
