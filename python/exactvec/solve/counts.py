"""The counts as the objective sees them: weighted, and in units of one observation."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from exactvec import _core
from exactvec.pairs.dense import DenseWeights
from exactvec.pairs.sparse import SparseWeights
from exactvec.pairs.walks import WalkWeights
from exactvec.pairs.weights import Weights
from exactvec.solve.workspace import Workspace
from exactvec.support.errors import InputError
from exactvec.support.types import Array, SparseRows

DAMPING_POWER = 0.75
MOST_WRITTEN_ENTRIES = 20_000**2


@dataclass(frozen=True)
class Counts:
    """Either `entries`, in the fit's float type, or an `operator`.

    Attributes:
        observed: The pairs that the far field must treat exactly: the entries, or a graph's edges
            with values of zero. None for a user's operator.
        reflexive: Whether it must also treat each row's own column so.
    """

    row_sums: Array
    column_sums: Array
    dtype: np.dtype[Any]
    entries: SparseRows | None = None
    observed: SparseRows | None = None
    operator: Weights | None = None
    row_scales: Array | None = None
    reflexive: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.row_sums), len(self.column_sums)

    @property
    def total(self) -> float:
        return float(self.row_sums.sum())

    @property
    def gradient_scale(self) -> float:
        """The norm of the row sums, beside which a gradient is judged."""
        return float(np.sqrt(np.square(self.row_sums).sum()))

    @property
    def all_positive(self) -> bool:
        """Whether every row and column that has any weight is known to have weight together."""
        full = np.count_nonzero(self.row_sums) * np.count_nonzero(self.column_sums)
        return self.entries is not None and len(self.entries[1]) == full

    def sample_rows(self, size: int) -> tuple[Array, Array]:
        """Rows evenly spaced in cumulative weight, and how often each was drawn.

        The sample is fixed, and a mean over it estimates a mean over the pairs.
        """
        marks = (np.arange(size) + 0.5) / size * self.total
        return np.unique(np.searchsorted(np.cumsum(self.row_sums), marks), return_counts=True)

    def times(self, x: Array, threads: int) -> Array:
        if self.operator is None:
            assert self.entries is not None
            return _core.sparse_product(self.entries, x, threads)
        return self._scaled(self.operator.times(x, threads), threads)

    def transposed_times(self, x: Array, threads: int) -> Array:
        if self.operator is None:
            assert self.entries is not None
            return _core.transposed_sparse_product(self.entries, self.shape[1], x, threads)
        return self.operator.transposed_times(self._scaled(x, threads), threads)

    def _scaled(self, x: Array, threads: int) -> Array:
        if self.row_scales is not None:
            x = x.copy()
            _core.scale_rows(x, self.row_scales, None, threads)
        return x


def reciprocal(values: Array) -> Array:
    """1/values, and 0 for an empty row or column."""
    return np.divide(1, values, out=np.zeros(len(values)), where=values > 0)


def written_out(weights: Weights, threads: int) -> Weights:
    """The same matrix with entries, for the uses that products cannot serve."""
    if isinstance(weights, DenseWeights) or weights.entries() is not None:
        return weights
    rows, columns = weights.shape
    if rows * columns > MOST_WRITTEN_ENTRIES:
        raise InputError(
            f"this needs each of the {rows:,} × {columns:,} pair weights written out, "
            f"and the limit is {MOST_WRITTEN_ENTRIES:,}"
        )
    values, block = np.empty(weights.shape), 256
    for first in range(0, columns, block):
        units = np.eye(columns, min(block, columns - first), -first)
        values[:, first : first + block] = weights.times(units, threads)
    return DenseWeights(values)


def without_columns(weights: Weights, unwanted: Array) -> Weights:
    source = weights.entries()
    if source is None or not unwanted.any():
        return weights
    values = np.where(unwanted[source.columns], 0, source.values)
    return SparseWeights(source.starts, source.columns, values, source.shape, source.scale)


def weigh(
    weights: Weights, weighting: str, unit: float, dtype: np.dtype[Any], space: Workspace
) -> Counts:
    """Apply the weighting to weights / unit."""
    threads, (rows, columns) = space.threads, weights.shape
    scales = np.full(rows, 1 / unit)
    if weighting == "rows":
        scales *= np.sqrt(reciprocal(weights.row_sums / unit))
    source = weights.entries()
    if source is None:
        if weighting == "damped":
            raise InputError("damped weighting needs each count, so not a graph or an operator")
        return _operator_counts(weights, scales, dtype, threads)

    power = DAMPING_POWER if weighting == "damped" else 1
    entries = _core.reweigh(
        source.rows, columns, scales * source.scale, power, dtype, space.allocate, threads
    )
    row_sums = _core.sparse_product(entries, np.ones((columns, 1)), threads)[:, 0]
    column_sums = _core.transposed_sparse_product(entries, columns, np.ones((rows, 1)), threads)
    return Counts(row_sums, column_sums[:, 0], dtype, entries, entries)


def _operator_counts(weights: Weights, scales: Array, dtype: np.dtype[Any], threads: int) -> Counts:
    edges = None
    if isinstance(weights, WalkWeights):
        starts, columns, _ = weights.adjacency.rows
        edges = starts, columns, np.zeros(len(columns), dtype)
    row_sums = weights.row_sums * scales
    column_sums = weights.transposed_times(scales[:, None], threads)[:, 0]
    return Counts(
        row_sums, column_sums, dtype, None, edges, weights, None if np.all(scales == 1) else scales
    )
