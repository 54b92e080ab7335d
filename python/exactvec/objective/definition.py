"""What a model stores of its objective, and the default of the penalty."""

import math
from dataclasses import dataclass

import numpy as np

from exactvec import tuning
from exactvec.linalg.dense import inner, length
from exactvec.linalg.outliers import without_outliers
from exactvec.objective.counts import Counts
from exactvec.objective.losses import Loss, loss_of
from exactvec.objective.parameters import Free, Tied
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
        signs: If W and C are tied, the ±1 for each axis that takes W to C.
        block: In the far field, the most frequent rows and contexts, this many each, are exact.
        highest: How many of each row's highest logits among the clustered contexts are exact too.
        inflation: A factor on the far field's covariance. Only models from 0.3.0 have one.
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
    signs: Array | None = None
    block: int = 0
    highest: int = 0
    inflation: float = 1.0

    def evidence(self, dim: int) -> float:
        """How much data a row has, from 0 to 1. λ² is about its observations, up to λ's limit."""
        return min(self.penalty / self.unit / largest_penalty(dim), 1) ** 2

    def parameters(self, dim: int) -> Free | Tied:
        rows, columns = len(self.row_sums), len(self.column_sums)
        return Free(rows, dim, columns) if self.signs is None else Tied(rows, dim, self.signs)

    @property
    def loss(self) -> Loss:
        return loss_of(self)


def largest_penalty(dim: int) -> float:
    """The penalty is a Gaussian prior, and this one expects logits of the size that data has."""
    return tuning.PRIOR_PENALTY * math.sqrt(dim)


def default_penalty(counts: Counts, noise_fraction: float, dim: int, threads: int) -> float:
    """√(ΣN / n), the size of the counting noise, unless that would drown the signal.

    It stops growing at `largest_penalty`, so that plenty of data outweighs it.
    """
    sums = without_outliers(counts.row_sums)
    noise = np.sqrt(sums.sum() / np.count_nonzero(sums))
    noise = min(noise_fraction * noise, max(noise_fraction, 1) * largest_penalty(dim))
    # Each candidate, and the fraction of the signal that it may not exceed.
    most = tuning.MAX_PENALTY_FRACTION * max(noise_fraction, 1)
    candidates = (noise, most), (tuning.LEAST_PENALTY, tuning.FLOOR_PENALTY_FRACTION)
    enough = max(penalty / fraction for penalty, fraction in candidates)
    rounds = tuning.HEAVY_POWER_ROUNDS if noise_fraction > 1 else tuning.POWER_ROUNDS
    signal = _largest_singular_value(counts, sums == counts.row_sums, enough, rounds, threads)
    if signal <= 1e-6 * noise:  # Rows and columns are independent.
        return float(noise)
    return float(max(min(penalty, fraction * signal) for penalty, fraction in candidates))


def _largest_singular_value(
    counts: Counts, usual: Array, enough: float, rounds: int, threads: int
) -> float:
    """A lower bound for N − r qᵀ on the `usual` rows. Power iteration stops at `enough`."""
    sums, columns = counts.row_sums * usual, counts.column_sums
    if not usual.all():
        columns = counts.transposed_times(usual[:, None] * 1.0, threads)[:, 0]
    fractions, bound = columns / sums.sum(), 0.0
    right = np.random.default_rng(0).standard_normal(len(fractions)) * fractions
    for _ in range(rounds):
        right /= length(right)
        left = usual * counts.times(right[:, None], threads)[:, 0] - sums * inner(fractions, right)
        bound = length(left)
        if not 0 < bound < enough:
            break
        right = counts.transposed_times(left[:, None], threads)[:, 0]
        right = right - fractions * inner(sums, left)
        if not right.any():
            break
    return bound
