"""Vectors from sparse features of their keys, such as a word's n-grams or a film's genres."""

import math
from dataclasses import dataclass, replace

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.dense import add_to, dot, reciprocal, squared_lengths, weighted_mean
from exactvec.linalg.sparse import TwoSided
from exactvec.support.types import Array

# Axes are solved in multiples of this, which fill whole vector registers.
LANES = 16


@dataclass(frozen=True)
class Ridge:
    """The G that minimises Σ_i weights_i |y_i − centre − f_i·G|² + penalty·|G|².

    `features` is F, with float32 values.
    """

    features: TwoSided
    weights: Array
    penalty: float

    @property
    def threads(self) -> int:
        return self.features.resources.threads

    def solve(self, targets: Array) -> tuple[Array, Array]:
        """The centre and G. A few axes are solved at a time, which bounds the memory."""
        centre = weighted_mean(targets, self.weights, self.threads).astype(np.float32)
        effects: Array = np.empty((self.features.columns, targets.shape[1]), np.float32)
        columns = self.features.transpose
        squares = _core.sparse_product(
            columns.with_data(columns.data**2), self.weights[:, None], self.threads
        )
        factors = reciprocal(squares[:, 0] + self.penalty)
        blocks = math.ceil(effects.size / tuning.RIDGE_NUMBERS)
        width = LANES * math.ceil(len(centre) / blocks / LANES)
        for axes in (slice(first, first + width) for first in range(0, len(centre), width)):
            centred = np.subtract(targets[:, axes], centre[axes], dtype=np.float32)
            effects[:, axes] = self._conjugate_gradients(centred, factors)
        return centre, effects

    def agreement(self, targets: Array) -> float:
        """The mean cosine of held-out rows with their predictions, less two standard errors."""
        held = np.arange(len(targets)) % tuning.RIDGE_HOLD_OUT_EVERY == 1
        weights = self.weights[held]
        targets = np.ascontiguousarray(targets[:, : tuning.AGREEMENT_AXES])
        if np.count_nonzero(weights) < 2 or not self.weights[~held].any():
            return 0.0
        centre, effects = replace(self, weights=self.weights * ~held).solve(targets)
        guess = self.features.times(effects)[held]
        truth = (targets[held] - centre).astype(np.float32)
        lengths = np.sqrt(squared_lengths(guess, 1) * squared_lengths(truth, 1))
        cosines = _core.row_dots(guess, truth, 1) * reciprocal(lengths)
        fractions = weights / weights.sum()
        mean = float((fractions * cosines).sum())
        # Few rows give a poor variance, so that of unrelated vectors' cosines is added.
        variances = (cosines - mean) ** 2 + 1 / targets.shape[1]
        return mean - 2 * math.sqrt((fractions**2 * variances).sum())

    def _conjugate_gradients(self, targets: Array, factors: Array) -> Array:
        """`factors` is the inverse of the system's diagonal. `targets` is overwritten."""
        threads, residual = self.threads, self._weighted_back(targets)
        solution, direction, last = np.zeros_like(residual), np.zeros_like(residual), math.inf
        for _ in range(tuning.RIDGE_STEPS):
            _core.scale_rows(scaled := residual.copy(), factors, None, threads)
            if (size := dot(residual, scaled, threads)) < np.finfo(np.float32).tiny:
                break
            add_to(scaled, direction, threads, size / last)
            direction, last = scaled, size
            change = self._weighted_back(self.features.times(direction))
            add_to(change, direction, threads, self.penalty)
            step = size / dot(direction, change, threads)
            add_to(solution, direction, threads, step)
            add_to(residual, change, threads, -step)
            del change
        return solution

    def _weighted_back(self, x: Array) -> Array:
        _core.scale_rows(x, self.weights, None, self.threads)
        return self.features.times(x, transposed=True)
