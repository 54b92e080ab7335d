"""The row-stochastic Gaussian kernel: P_ij in proportion to exp(−|x_i − x_j|² / α)."""

from typing import Any

import numpy as np

from exactvec.linalg.outliers import without_outliers
from exactvec.matrices.dense import DenseWeights
from exactvec.matrices.weights import SparseWeights, Weights
from exactvec.matrix import tuning
from exactvec.matrix.distances import BLOCK_ENTRIES, Distances
from exactvec.support.errors import InputError, check_non_negative, check_whole
from exactvec.support.progress import ProgressOption
from exactvec.support.resources import check_fits
from exactvec.support.types import Array

# The dense form takes 200 MB at this size.
DENSE_BY_DEFAULT = 5_000
DEFAULT_NEIGHBORS = 15
MAX_DENSE_POINTS = 20_000


class GaussianKernel:
    """The kernel on a set of points: among themselves, or from new points to them.

    It works on the distinct points, so copies get equal rows and are never each other's only
    neighbours.

    Attributes:
        neighbors: How many nearest points a row keeps beside its own, or None for all.
        scale: α. Unless given, `among_points` sets it.
    """

    def __init__(self, points: Array, neighbors: int | None, scale: float | None) -> None:
        self.neighbors = _resolve_neighbors(neighbors, len(points))
        if scale is not None:
            check_non_negative("scale", scale)
            if scale == 0:
                raise InputError("scale must be above zero")
        self.scale = None if scale is None else float(scale)
        self.distinct, self._which = _distinct_rows(points)
        if len(self.distinct) < 2:
            problem = (
                "there is 1 point" if len(points) == 1 else f"all {len(points):,} points are equal"
            )
            raise InputError(f"{problem}; at least two different ones are needed")

    @property
    def settings(self) -> dict[str, Any]:
        return {"neighbors": self.neighbors, "scale": self.scale}

    def among_points(self, threads: int, progress: ProgressOption, mutual: bool = True) -> Weights:
        """With `mutual`, each point is also a neighbour of those that chose it."""
        squares, nearest = self._measure(self.distinct, threads, progress)
        if self.scale is None:
            self.scale = _max_min_scale(squares)
        kernel = self._affinities(squares, nearest)
        if mutual and nearest is not None:
            kernel = kernel.maximum(kernel.T)
        return self._stochastic(kernel[self._which] if self._has_copies else kernel)

    def from_points(self, points: Array, threads: int) -> Weights:
        """Rows for new points. The kernel's own get those of `among_points(mutual=False)`."""
        return self._stochastic(self._affinities(*self._measure(points, threads, None)))

    @property
    def _has_copies(self) -> bool:
        return len(self.distinct) < len(self._which)

    def _measure(
        self, queries: Array, threads: int, progress: ProgressOption
    ) -> tuple[Array, Array | None]:
        entries = len(queries) * (
            len(self._which) if self.neighbors is None else self.neighbors + 1
        )
        each = 72 if self.neighbors else 24 if self._has_copies else 12
        blocks = 16 * min(threads * BLOCK_ENTRIES, len(queries) * len(self.distinct))
        check_fits(
            each * entries + blocks + 3 * self.distinct.nbytes, f"a kernel of {entries:,} entries"
        )
        distances = Distances(self.distinct)
        if self.neighbors is None:
            return distances.to_all(queries, threads, progress), None
        count = min(self.neighbors + 1, len(self.distinct))
        return distances.to_nearest(queries, count, threads, progress)

    def _affinities(self, squares: Array, nearest: Array | None) -> Any:
        from scipy import sparse

        assert self.scale is not None
        # A row is normalised later, so this shift only keeps a far point's row from underflowing.
        squares -= squares.min(1, keepdims=True)
        squares /= -self.scale
        values = np.exp(squares, out=squares)
        if nearest is None:
            return values
        indptr = np.arange(len(values) + 1) * values.shape[1]
        shape = (len(values), len(self.distinct))
        return sparse.csr_array((values.ravel(), nearest.ravel(), indptr), shape)

    def _stochastic(self, kernel: Any) -> Weights:
        """From a column for each distinct point to one for each point, with rows that sum to 1."""
        if isinstance(kernel, np.ndarray):
            kernel = kernel[:, self._which] if self._has_copies else kernel
            kernel /= kernel.sum(1, keepdims=True)
            return DenseWeights(kernel)
        if self._has_copies:
            kernel = kernel @ _spread_over_copies(self._which)
        kernel.data /= np.repeat(kernel.sum(1), np.diff(kernel.indptr))
        return SparseWeights.from_scipy(kernel)


def _resolve_neighbors(neighbors: int | None, count: int) -> int | None:
    if neighbors is None:
        return None if count <= DENSE_BY_DEFAULT else DEFAULT_NEIGHBORS
    check_whole("neighbors", neighbors, 1)
    if count * min(int(neighbors) + 1, count) > MAX_DENSE_POINTS**2:
        raise InputError(
            f"{count:,} points with {neighbors:,} neighbors each exceed the limit of "
            f"{MAX_DENSE_POINTS**2:,} entries ({MAX_DENSE_POINTS:,} points, dense); ask for fewer"
        )
    return None if neighbors >= count - 1 else int(neighbors)


def _distinct_rows(points: Array) -> tuple[Array, Array]:
    """The distinct rows in order of appearance, and which of them each row is."""
    points = np.ascontiguousarray(points + 0.0)  # −0 becomes 0.
    as_bytes = points.view(f"V{points.itemsize * points.shape[1]}").ravel()
    _, firsts, groups = np.unique(as_bytes, return_index=True, return_inverse=True)
    kept = np.sort(firsts)
    return points[kept], np.searchsorted(kept, firsts)[groups]


def _max_min_scale(squares: Array) -> float:
    """α = 2 · max_i min_{j≠i} |x_i − x_j|², but for outliers. A row's least entry is its own."""
    blocks = np.array_split(squares, 1 + squares.size // (1 << 22))
    nearest = np.concatenate([np.partition(block, 1)[:, 1].copy() for block in blocks])
    scale = 2 * float(without_outliers(nearest).max())
    if scale == 0:
        raise InputError("the points are too close together to tell apart; rescale them")
    return scale


def _spread_over_copies(which: Array) -> Any:
    from scipy import sparse

    copies = np.bincount(which)
    order = np.argsort(which, kind="stable")
    rank = np.arange(len(which)) - np.repeat(np.cumsum(copies) - copies, copies)
    kept = order[rank < tuning.MAX_COPIES]
    fractions = (copies / np.minimum(copies, tuning.MAX_COPIES))[which[kept]]
    return sparse.csr_array((fractions, (which[kept], kept)), (len(copies), len(which)))
