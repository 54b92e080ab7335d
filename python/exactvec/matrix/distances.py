"""Squared distances to a fixed set of points: all of them, or the nearest few."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from exactvec.support.progress import ProgressOption, stage
from exactvec.support.resources import serial_blas
from exactvec.support.types import Array

# On 30,000 Gaussian points a k-d tree beats blocked products 2.6× in 8 dimensions, and loses 3.4×
# in 12.
MAX_TREE_DIMENSION = 10
TREE_BLOCK_ROWS = 1 << 14
BLOCK_ENTRIES = 1 << 22
MIN_BLOCK_ROWS = 32


class Distances:
    """Blocks depend on the sizes alone, so the thread count cannot change a bit."""

    def __init__(self, points: Array) -> None:
        # Centring keeps |x|² + |y|² − 2x·y from cancelling on points far from the origin.
        self._centre = np.median(points, axis=0)
        self._points = points - self._centre
        self._norms = np.einsum("ij,ij->i", self._points, self._points)
        self._block_rows = max(BLOCK_ENTRIES // len(points), MIN_BLOCK_ROWS)

    def to_all(self, queries: Array, threads: int, progress: ProgressOption) -> Array:
        squares = np.empty((len(queries), len(self._points)))

        def fill(block: slice) -> None:
            squares[block] = self._squares(queries[block])

        _for_blocks(fill, len(queries), self._block_rows, threads, progress)
        return squares

    def to_nearest(
        self, queries: Array, count: int, threads: int, progress: ProgressOption
    ) -> tuple[Array, Array]:
        """The squared distances to each query's `count` nearest points, and their indices."""
        squares = np.empty((len(queries), count))
        nearest = np.empty(squares.shape, np.int32)
        search: Callable[[Array], tuple[Array, Array]]
        if queries.shape[1] <= MAX_TREE_DIMENSION:
            tree, block_rows = _tree(self._points), TREE_BLOCK_ROWS
            # Queries in a tree's order walk the same branches, which are then in the cache.
            order = _tree(queries).indices

            def search(block: Array) -> tuple[Array, Array]:
                lengths, indices = tree.query(block - self._centre, range(1, count + 1))
                return lengths**2, indices
        else:
            order, block_rows = np.arange(len(queries)), self._block_rows

            def search(block: Array) -> tuple[Array, Array]:
                to_all = self._squares(block)
                indices = np.argpartition(to_all, count - 1)[:, :count]
                return np.take_along_axis(to_all, indices, 1), indices

        def fill(block: slice) -> None:
            rows = order[block]
            squares[rows], nearest[rows] = search(queries[rows])

        _for_blocks(fill, len(queries), block_rows, threads, progress)
        return squares, nearest

    def _squares(self, queries: Array) -> Array:
        centred = queries - self._centre
        squares = (-2 * centred) @ self._points.T
        squares += self._norms
        squares += np.einsum("ij,ij->i", centred, centred)[:, None]
        return np.maximum(squares, 0, out=squares)


def _tree(points: Array) -> Any:
    from scipy.spatial import KDTree

    return KDTree(points, leafsize=24, balanced_tree=False)


def _for_blocks(
    work: Callable[[slice], None], count: int, size: int, threads: int, progress: ProgressOption
) -> None:
    blocks = [slice(start, min(start + size, count)) for start in range(0, count, size)]
    with (
        serial_blas(),
        stage(progress, "measuring distances", count, "points") as step,
        ThreadPoolExecutor(threads) as pool,
    ):
        for block, _ in zip(blocks, pool.map(work, blocks), strict=True):
            step.reach(block.stop)
