"""A cheap inverse of the objective's curvature, one row at a time.

For row i of W it is (r_i·Cov_q(C) + λI)⁻¹, for row j of C (c_j·E_r[wwᵀ] + λI)⁻¹, and for b, 1/c_j.
"""

import numpy as np

from exactvec import _core
from exactvec.solve.counts import reciprocal
from exactvec.solve.objective import Objective
from exactvec.solve.spectral import gram
from exactvec.solve.start import weighted_mean
from exactvec.support.types import Array

# Eigenvalues are raised to this share of the largest, or an unused direction would take huge steps.
EIGENVALUE_FLOOR = 1e-3
SMALLEST_MOMENT = 1e-6


class Curvature:
    """(weights_i·M + λI)⁻¹, for M the second moment of the other side's vectors."""

    def __init__(self, other: Array, other_weights: Array, centre: bool, threads: int) -> None:
        moment = gram(other, other_weights / other_weights.sum(), threads)
        if centre:
            mean = weighted_mean(other, other_weights, threads)
            moment -= np.outer(mean, mean)
        spectrum, axes = _core.symmetric_eigen(moment)
        self._spectrum = np.maximum(spectrum, max(EIGENVALUE_FLOOR * spectrum[0], SMALLEST_MOMENT))
        self._axes, self._threads = axes.astype(other.dtype), threads

    def solve(self, x: Array, weights: Array, penalty: float) -> None:
        # An empty row's gradient is zero; any weight will do that keeps 0/0 away.
        weights = np.where(weights > 0, weights, 1)
        _core.solve_shifted(x, weights, self._axes, self._spectrum, penalty, self._threads)


def precondition(objective: Objective, point: Array, vector: Array) -> None:
    counts, threads = objective.counts, objective.space.threads
    words, contexts, _ = objective.layout.split(point)
    for_words, for_contexts, for_bias = objective.layout.split(vector)
    # The softmax ignores a shift of all contexts; negative sampling does not.
    centre = objective.definition.method != "sgns"
    of_words = Curvature(contexts, counts.column_sums, centre, threads)
    of_words.solve(for_words, counts.row_sums, objective.penalty)
    of_contexts = Curvature(words, counts.row_sums, False, threads)
    of_contexts.solve(for_contexts, counts.column_sums, objective.penalty)
    for_bias *= reciprocal(counts.column_sums)
