"""The rules that take a default from the input."""

import numpy as np

from exactvec.pairs.walks import WalkWeights
from exactvec.pairs.weights import Weights
from exactvec.solve.counts import Counts
from exactvec.support.types import Array

POWER_ROUNDS = 8
# Node classification is best a little lower on BlogCatalog and higher on PPI (bench/graphs.py).
WALK_SHARE = 0.8
# The vectors shrink to zero as λ nears the largest singular value of N − r qᵀ.
LARGEST_SHARE_OF_SIGNAL = 0.25


def unit_of(weights: Weights) -> float:
    """The weight of one observation: known for counts; else the mean weight, so scale is moot."""
    entries = weights.edges if isinstance(weights, WalkWeights) else weights.entries()
    if entries is None:
        return float(weights.row_sums.sum()) / (weights.shape[0] * weights.shape[1])
    if entries.values.dtype == np.uint64:
        return entries.unit
    return (
        entries.scale * float(entries.values.sum()) / max(int(np.count_nonzero(entries.values)), 1)
    )


def default_penalty(counts: Counts, threads: int) -> float:
    """√(ΣN / n), the size of the counting noise, unless that would drown the signal."""
    noise = np.sqrt(counts.total / np.count_nonzero(counts.row_sums))
    if isinstance(counts.operator, WalkWeights):
        # Later steps are expectations: they add no noise.
        noise *= WALK_SHARE * counts.operator.step_shares[0]
    signal = _largest_singular_value(counts, noise / LARGEST_SHARE_OF_SIGNAL, threads)
    negligible = signal <= 1e-6 * noise  # Rows and columns are independent.
    return float(noise if negligible else min(noise, LARGEST_SHARE_OF_SIGNAL * signal))


def _largest_singular_value(counts: Counts, enough: float, threads: int) -> float:
    """A lower bound for N − r qᵀ by the power method, which stops once the bound is `enough`."""
    shares = counts.column_sums / counts.total
    right = np.random.default_rng(0).standard_normal(len(shares)) * shares
    bound = 0.0
    for _ in range(POWER_ROUNDS):
        right /= _length(right)
        left = (
            counts.times(right[:, None], threads)[:, 0] - counts.row_sums * (shares * right).sum()
        )
        bound = _length(left)
        if not 0 < bound < enough:
            break
        right = counts.transposed_times(left[:, None], threads)[:, 0]
        right -= shares * (counts.row_sums * left).sum()
        if not right.any():
            break
    return bound


def _length(x: Array) -> float:
    return float(np.sqrt(np.square(x).sum()))
