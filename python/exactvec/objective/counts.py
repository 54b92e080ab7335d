"""The counts as the objective sees them: weighted, and in units of one observation."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.dense import length, reciprocal
from exactvec.matrices.weights import Weights
from exactvec.support.errors import InputError
from exactvec.support.resources import Resources
from exactvec.support.spool import release_pages
from exactvec.support.types import Array, SparseRows


@dataclass(frozen=True)
class Counts:
    """Either `entries`, in the fit's float type, or an `operator`.

    Attributes:
        observed: The pairs that the far field must treat exactly: the entries, or a graph's edges
            with values of zero. None for a user's operator.
        own: Each row's own column, or −1. Its logit is often the row's highest, whether or not
            the pair occurred, so the far field treats it exactly too.
        mirrored: Whether N and w_i·c_j are both symmetric, so that a triangle stands for all.
    """

    row_sums: Array
    column_sums: Array
    dtype: np.dtype[Any]
    entries: SparseRows | None = None
    observed: SparseRows | None = None
    operator: Weights | None = None
    row_scales: Array | None = None
    own: Array | None = None
    mirrored: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.row_sums), len(self.column_sums)

    @property
    def total(self) -> float:
        return float(self.row_sums.sum())

    @property
    def gradient_scale(self) -> float:
        """The norm of the row sums, beside which a gradient is judged."""
        return length(self.row_sums)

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


def weigh(
    weights: Weights, weighting: str, unit: float, dtype: np.dtype[Any], resources: Resources
) -> Counts:
    """Apply the weighting to weights / unit."""
    threads, (rows, columns) = resources.threads, weights.shape
    scales = np.full(rows, 1 / unit)
    if weighting == "rows":
        scales *= np.sqrt(reciprocal(weights.row_sums / unit))
    if (source := weights.entries()) is None:
        if weighting == "damped":
            raise InputError("damped weighting needs each count, so not a graph or an operator")
        known = weights.observed()
        pattern = (*known.rows[:2], np.zeros(len(known.columns), dtype)) if known else None
        sums = weights.row_sums * scales, weights.transposed_times(scales[:, None], threads)[:, 0]
        return Counts(*sums, dtype, None, pattern, weights, None if np.all(scales == 1) else scales)

    power = tuning.DAMPING_POWER if weighting == "damped" else 1
    entries = _core.reweigh(
        source.rows, columns, scales * source.scale, power, dtype, resources.allocate, threads
    )
    for array in source.rows:
        release_pages(array)
    row_sums = _core.sparse_product(entries, np.ones((columns, 1)), threads)[:, 0]
    column_sums = _core.transposed_sparse_product(entries, columns, np.ones((rows, 1)), threads)
    return Counts(row_sums, column_sums[:, 0], dtype, entries, entries)


def context_shares(column_sums: Array, smoothing: float) -> Array:
    """q_j, in proportion to the column sums to the power `smoothing`."""
    powers = np.where(column_sums > 0, column_sums**smoothing, 0)
    return powers / powers.sum()
