"""From the objective's W to the vectors that people compare by cosine."""

from dataclasses import dataclass

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.dense import (
    gram,
    reciprocal,
    squared_lengths,
    transform,
    weighted_mean,
    with_fixed_signs,
)
from exactvec.linalg.outliers import without_outliers
from exactvec.objective.definition import Definition
from exactvec.support.types import Array


@dataclass(frozen=True)
class Readout:
    """x = (W − centre)·matrix, with each row's length then taken to a power.

    In models of text from before 0.3, C is first added to W.
    """

    centre: Array
    matrix: Array
    length_power: float = 1.0
    adds_contexts: bool = False

    @classmethod
    def of(cls, words: Array, definition: Definition, assortative: bool, threads: int) -> "Readout":
        """Centre W and whiten it in part, both with frequent rows weighing more."""
        weights = without_outliers(definition.row_sums) ** tuning.WHITENING_ROW_POWER
        centre = weighted_mean(words, weights, threads)
        centred, evidence = words - centre, definition.evidence(len(centre))
        variances, matrix = _core.symmetric_eigen(gram(centred, weights / weights.sum(), threads))
        if variances[0] > 0:
            # Only the long axes are shortened. The short ones may hold nothing but noise.
            ratios = np.clip(variances / variances.mean(), 1, tuning.MOST_WHITENED_RATIO)
            matrix *= ratios ** (-tuning.WHITENING * evidence)
        if definition.signs is not None:
            # Keys that meet lie apart on the −1 axes, so shorter ones bring them together.
            usual = 1 - tuning.NEGATIVE_SHORTENING * (1 - evidence)
            fraction = tuning.ALIKE_NEGATIVE_FRACTION if assortative else usual
            matrix *= np.where(definition.signs < 0, fraction, 1)[:, None]
        lengths = np.sqrt(squared_lengths(transform(centred, matrix, threads), threads))
        if (usual_length := lengths[weights > 0].mean()) > 0:
            matrix *= tuning.READOUT_SCALE / usual_length
        return cls(centre, with_fixed_signs(matrix, centred, threads), tuning.READOUT_LENGTH_POWER)

    def vectors(self, words: Array, contexts: Array | None, threads: int) -> Array:
        """A row of zeros, which was in no pair, stays so. New rows have no `contexts`."""
        x = words + contexts if self.adds_contexts and contexts is not None else words
        present, x = x.any(axis=1), transform(x, self.matrix, threads)
        centre = transform(self.centre.astype(x.dtype)[None], self.matrix, threads)[0]
        _core.scale_rows(x, present.astype(float), centre, threads)
        lengths = np.sqrt(squared_lengths(x, threads))
        _core.scale_rows(x, lengths**self.length_power * reciprocal(lengths), None, threads)
        return x
