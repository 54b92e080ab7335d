"""Scaling P into the range where the paper's energy has a maximum."""

from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator

from exactvec.pairs.weights import Weights
from exactvec.support.errors import InputError, check_choice
from exactvec.support.types import Array
from exactvec.theory.spectral import operator_norm

NORMALIZATIONS = {
    "rows": "P was made row-stochastic",
    "spectral": "P was divided by its spectral norm",
    "none": "P was used as given",
}
# Wide enough for rows that were normalised in float32.
ROW_SUM_TOLERANCE = 1e-6
MAX_ROW_SUM = 1e100


class DividedRows(Weights):
    """Each row of `weights` over its divisor, without a copy of the entries."""

    def __init__(self, weights: Weights, divisors: Array) -> None:
        self._weights, self._divisors = weights, np.where(divisors > 0, divisors, 1)[:, None]
        self.shape = weights.shape

    def times(self, x: Array, threads: int) -> Array:
        return np.divide(self._weights.times(x, threads), self._divisors, dtype=x.dtype)

    def transposed_times(self, x: Array, threads: int) -> Array:
        return self._weights.transposed_times(np.divide(x, self._divisors, dtype=x.dtype), threads)

    @property
    def matrix(self) -> Any:
        return LinearOperator(
            self.shape,
            lambda x: self.times(np.array(x, np.float64).reshape(-1, 1), 1),
            lambda x: self.transposed_times(np.array(x, np.float64).reshape(-1, 1), 1),
            dtype=np.float64,
        )


def normalized(weights: Weights, normalize: str, threads: int) -> Weights:
    """Rows that are all zero stay so."""
    check_choice("normalize", normalize, NORMALIZATIONS)
    if normalize == "rows":
        return DividedRows(weights, weights.row_sums)
    if normalize == "spectral":
        return DividedRows(weights, np.array([operator_norm(weights, threads).value]))
    if (largest := weights.row_sums.max()) > MAX_ROW_SUM:
        raise InputError(
            f"a row of P sums to {largest:.3g}, and the energy overflows; normalise it"
        )
    return weights


def is_row_stochastic(weights: Weights) -> bool:
    return bool(np.abs(weights.row_sums - 1).max() <= ROW_SUM_TOLERANCE)
