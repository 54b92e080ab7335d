"""Matrices that stand in for P and are known by their products."""

from typing import Any

import numpy as np
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import LinearOperator

from exactvec.pairs.sparse import SparseWeights
from exactvec.pairs.weights import Weights
from exactvec.support.types import Array

# Below this a vector stays in the cache, whatever order it is read in.
FEWEST_ROWS_TO_REORDER = 100_000


class _View(Weights):
    @property
    def matrix(self) -> Any:
        return LinearOperator(
            self.shape,
            lambda x: self.times(np.array(x, np.float64).reshape(-1, 1), 1),
            lambda x: self.transposed_times(np.array(x, np.float64).reshape(-1, 1), 1),
            dtype=np.float64,
        )


class DividedRows(_View):
    """Each row of `weights` over its divisor, without a copy of the entries."""

    def __init__(self, weights: Weights, divisors: Array) -> None:
        self._weights, self._divisors = weights, np.where(divisors > 0, divisors, 1)[:, None]
        self.shape = weights.shape

    def times(self, x: Array, threads: int) -> Array:
        return np.divide(self._weights.times(x, threads), self._divisors, dtype=x.dtype)

    def transposed_times(self, x: Array, threads: int) -> Array:
        return self._weights.transposed_times(np.divide(x, self._divisors, dtype=x.dtype), threads)


class Banded(_View):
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
