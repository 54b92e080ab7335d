"""P scaled so that the energy has a maximum, or reordered for speed, as products alone."""

import numpy as np
from scipy.sparse.csgraph import reverse_cuthill_mckee

from exactvec.matrices.weights import SparseWeights, Weights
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
# Below this a vector stays in the cache, whatever order it is read in.
FEWEST_ROWS_TO_REORDER = 100_000


class DividedRows(Weights):
    """Each row of `weights` over its divisor, without a copy of the entries."""

    def __init__(self, weights: Weights, divisors: Array) -> None:
        self._weights, self._divisors = weights, np.where(divisors > 0, divisors, 1)[:, None]
        self.shape = weights.shape

    def times(self, x: Array, threads: int) -> Array:
        return np.divide(self._weights.times(x, threads), self._divisors, dtype=x.dtype)

    def transposed_times(self, x: Array, threads: int) -> Array:
        return self._weights.transposed_times(np.divide(x, self._divisors, dtype=x.dtype), threads)


class Banded(Weights):
    """The same square matrix, stored with its entries near the diagonal.

    A product with one vector waits on cache misses. The graphs that need the most products, those
    with a tiny spectral gap, are the ones that this order helps.
    """

    def __init__(self, weights: SparseWeights) -> None:
        self._order = reverse_cuthill_mckee(weights.matrix)
        self._places = np.argsort(self._order)
        self._stored = SparseWeights.from_scipy(weights.matrix[self._order][:, self._order])
        self.shape = weights.shape

    def times(self, x: Array, threads: int) -> Array:
        return self._stored.times(x.take(self._order, 0), threads).take(self._places, 0)

    def transposed_times(self, x: Array, threads: int) -> Array:
        return self._stored.transposed_times(x.take(self._order, 0), threads).take(self._places, 0)


def for_many_products(weights: Weights) -> Weights:
    large = weights.shape[0] >= FEWEST_ROWS_TO_REORDER
    return Banded(weights) if large and isinstance(weights, SparseWeights) else weights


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
