"""A cheap inverse of the objective's curvature: one number for each row.

Row i of W curves by r_i·Cov(C) + λ, under its own predicted distribution. That covariance grows
with |w_i|², since a long vector picks out a tight group of contexts, and this matters more than the
covariance's shape: whole d × d blocks took as many evaluations. C is alike; b_j curves by c_j.
"""

import numpy as np

from exactvec import _core
from exactvec.solve.counts import reciprocal
from exactvec.solve.objective import Objective
from exactvec.support.types import Array

# Cov(C) is taken as (SHORT_ROW + |w_i|²) times the mean square of an entry of C.
SHORT_ROW = 2.0
# W and C move together, so neither goes the whole way.
FIRST_STEP = 0.7
# The curvature of exp changes within a unit or so of logit. A few rows that stepped further would
# spoil the step for all. From 0.35 to 0.5 served text and three graphs about equally.
LONGEST_STEP = 0.4
SMALLEST_SQUARE = 1e-6


class RowMetric:
    """A factor for each row of `dim` numbers, and then one for each number that is left."""

    def __init__(self, row_factors: Array, dim: int, last_factors: Array, threads: int) -> None:
        self._row_factors, self._last_factors = FIRST_STEP * row_factors, FIRST_STEP * last_factors
        self._dim, self._threads = dim, threads

    def apply(self, vector: Array) -> None:
        rows, last = self._split(vector)
        _core.scale_rows(rows, self._row_factors, None, self._threads)
        last *= self._last_factors

    def squared_norm(self, vector: Array) -> float:
        rows, last = self._split(vector)
        squares = _core.row_dots(rows, rows, self._threads)
        return float((squares * self._row_factors).sum() + (last * self._last_factors * last).sum())

    def limit(self, step: Array) -> None:
        rows, last = self._split(step)
        lengths = np.sqrt(_core.row_dots(rows, rows, self._threads))
        _core.scale_rows(
            rows, LONGEST_STEP / np.maximum(lengths, LONGEST_STEP), None, self._threads
        )
        np.clip(last, -LONGEST_STEP, LONGEST_STEP, out=last)

    def _split(self, vector: Array) -> tuple[Array, Array]:
        size = len(self._row_factors) * self._dim
        return vector[:size].reshape(-1, self._dim), vector[size:]


def row_factors(
    squares: Array, sums: Array, other_squares: Array, other_sums: Array, objective: Objective
) -> Array:
    """For one side, given each row's squared length and weight on that side and on the other."""
    entry = (other_squares * other_sums).sum() / other_sums.sum() / objective.layout.dim
    return reciprocal(
        sums * (SHORT_ROW + squares) * max(entry, SMALLEST_SQUARE) + objective.penalty
    )


def metric_at(objective: Objective, point: Array) -> RowMetric:
    counts, threads = objective.counts, objective.space.threads
    words, contexts, _ = objective.layout.split(point)
    of_words = _core.row_dots(words, words, threads), counts.row_sums
    of_contexts = _core.row_dots(contexts, contexts, threads), counts.column_sums
    factors = [
        row_factors(*of_words, *of_contexts, objective),
        row_factors(*of_contexts, *of_words, objective),
    ]
    return RowMetric(
        np.concatenate(factors), objective.layout.dim, reciprocal(counts.column_sums), threads
    )
