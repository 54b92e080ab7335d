"""What a model stores of its objective, and the default of the penalty."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from exactvec import tuning
from exactvec.linalg.dense import length
from exactvec.matrices.dense import written_out
from exactvec.matrices.weights import Weights
from exactvec.objective.counts import Counts, weigh
from exactvec.objective.losses import LOSSES, Loss
from exactvec.support.resources import Resources
from exactvec.support.types import Array


@dataclass(frozen=True)
class Definition:
    """All that defines a model's objective, given its pairs.

    Attributes:
        method: softmax, sgns or spectral.
        penalty: λ, in the units of the weighted counts.
        weighting: How the counts were damped before the fit.
        row_sums, column_sums: The marginals of the weighted counts. A key whose sum is zero was
            left out of the solve and has a zero vector; such a context has a bias of −inf.
        negative, smoothing: For sgns: k, and the power on the context frequencies.
        clusters: For the far field: each context's cluster, or −1 where it is always exact.
        unit: The weight that counts as one observation.
    """

    method: str
    penalty: float
    weighting: str
    row_sums: Array
    column_sums: Array
    negative: float | None = None
    smoothing: float | None = None
    clusters: Array | None = None
    unit: float = 1.0

    @property
    def loss(self) -> Loss:
        kind = LOSSES[self.method]
        return kind(**{option.name: getattr(self, option.name) for option in fields(kind)})

    def weigh(
        self, weights: Weights, own: Array | None, dtype: np.dtype[Any], resources: Resources
    ) -> Counts:
        """Other rows with the same contexts. `own` is the row that each has in the model, or −1."""
        if not self.loss.normalised:
            weights = written_out(weights, resources.threads)
        counts = weigh(weights, self.weighting, self.unit, dtype, resources)
        is_square = len(self.row_sums) == len(self.column_sums)
        return (
            replace(counts, own=own.astype(np.int32)) if is_square and own is not None else counts
        )


def default_penalty(counts: Counts, noise_share: float, threads: int) -> float:
    """√(ΣN / n), the size of the counting noise, unless that would drown the signal."""
    noise = np.sqrt(counts.total / np.count_nonzero(counts.row_sums))
    if noise_share < 1:
        noise *= tuning.WALK_SHARE * noise_share
    signal = _largest_singular_value(counts, noise / tuning.LARGEST_SHARE_OF_SIGNAL, threads)
    negligible = signal <= 1e-6 * noise  # Rows and columns are independent.
    return float(noise if negligible else min(noise, tuning.LARGEST_SHARE_OF_SIGNAL * signal))


def _largest_singular_value(counts: Counts, enough: float, threads: int) -> float:
    """A lower bound for N − r qᵀ by the power method, which stops once the bound is `enough`."""
    shares = counts.column_sums / counts.total
    right = np.random.default_rng(0).standard_normal(len(shares)) * shares
    bound = 0.0
    for _ in range(tuning.POWER_ROUNDS):
        right /= length(right)
        left = (
            counts.times(right[:, None], threads)[:, 0] - counts.row_sums * (shares * right).sum()
        )
        bound = length(left)
        if not 0 < bound < enough:
            break
        right = counts.transposed_times(left[:, None], threads)[:, 0]
        right -= shares * (counts.row_sums * left).sum()
        if not right.any():
            break
    return bound
