"""Approximate maximum inner product search, with an inverted file."""

import math

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.dense import normalise_rows
from exactvec.linalg.kmeans import centres_of, k_means, membership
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
        starts, members, _ = membership(self._labels, np.ones(len(bias)), lists, threads)
        is_found = np.isfinite(bias[members])
        starts, members = np.append(0, is_found.cumsum())[starts], members[is_found]
        # The centres are searched as the one list of another file.
        offsets = np.where(np.diff(starts) > 0, 0, -np.inf).astype(queries.dtype)
        centres = np.array([0, lists]), np.arange(lists, dtype=np.int32), offsets
        first = np.zeros((len(queries), 1), np.int32)
        probes = _core.search_lists(
            queries, self._centres, centres, first, max(count // tuning.FOUND_A_LIST, 1), threads
        )
        file = starts, members, bias[members]
        return _core.search_lists(queries, self._points, file, probes, count, threads)
