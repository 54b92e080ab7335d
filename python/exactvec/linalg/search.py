"""Approximate maximum inner product search, with an inverted file."""

import math

import numpy as np

from exactvec import _core
from exactvec.linalg.dense import normalise_rows
from exactvec.linalg.kmeans import centres_of, k_means, membership
from exactvec.support.csr import Csr, offsets
from exactvec.support.types import Array

# A stored far field is drawn again by this search, so these two are part of the stored format.
# It probes one list per this many results. Four times the lists gained little.
RESULTS_PER_LIST = 10
LLOYD_ROUNDS = 2


class InvertedFile:
    """Points in about √n lists, by their direction. A query is compared with a few lists only."""

    def __init__(self, points: Array, threads: int) -> None:
        self._points, self._threads = points, threads
        directions, ones = normalise_rows(points.copy(), threads), np.ones(len(points))
        self._labels = k_means(directions, ones, math.isqrt(len(points)), LLOYD_ROUNDS, threads)
        self._centres = normalise_rows(centres_of(directions, self._labels, ones, threads), threads)

    def search(self, queries: Array, bias: Array, count: int) -> Array:
        """For each query, `count` points with about the highest q·p + bias.

        A point with a bias of −inf is never found. Where too few are, the rest are −1.
        """
        lists, threads = len(self._centres), self._threads
        indptr, indices, _ = membership(self._labels, np.ones(len(bias)), lists, threads)
        is_found = np.isfinite(bias[indices])
        indptr, indices = offsets(is_found)[indptr], indices[is_found]
        # The centres are searched as the one list of another file.
        absent = np.where(np.diff(indptr) > 0, 0, -np.inf).astype(queries.dtype)
        centres = Csr(np.array([0, lists]), np.arange(lists, dtype=np.int32), absent)
        first = np.zeros((len(queries), 1), np.int32)
        probe_count = max(count // RESULTS_PER_LIST, 1)
        probes = _core.search_lists(queries, self._centres, centres, first, probe_count, threads)
        file = Csr(indptr, indices, bias[indices])
        return _core.search_lists(queries, self._points, file, probes, count, threads)
