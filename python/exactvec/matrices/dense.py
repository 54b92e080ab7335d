"""A matrix held whole, or known only through its products."""

from typing import Any

import numpy as np

from exactvec import _core
from exactvec.matrices.weights import Size, SparseWeights, Weights, mean_weight
from exactvec.support.csr import Csr
from exactvec.support.errors import InputError
from exactvec.support.types import Array, aligned

MOST_WRITTEN_ENTRIES = 20_000**2


class DenseWeights(Weights):
    storage = "dense"

    def __init__(self, values: Array) -> None:
        self.values = aligned(np.ascontiguousarray(values, np.float64))
        rows, columns = self.values.shape
        self.shape = (rows, columns)

    @property
    def matrix(self) -> Array:
        return self.values

    def times(self, x: Array, threads: int) -> Array:
        product = _core.multiply(self.values, x.astype(np.float64, copy=False), threads)
        return product.astype(x.dtype, copy=False)

    def transposed_times(self, x: Array, threads: int) -> Array:
        wide = x.astype(np.float64, copy=False)
        return _core.transposed_multiply(self.values, None, wide, threads).astype(x.dtype)

    def entries(self) -> SparseWeights:
        """Every entry is kept, zero or not, so that the values need no copy."""
        rows, columns = self.shape
        indptr = np.arange(rows + 1, dtype=np.int64) * columns
        indices = np.tile(np.arange(columns, dtype=np.int32), rows)
        return SparseWeights(Csr(indptr, indices, self.values.ravel()), self.shape)

    @property
    def unit(self) -> float:
        return mean_weight(self.values.ravel())

    @property
    def size(self) -> Size:
        return self._size(np.count_nonzero(self.values), [self.values])

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, Array]]:
        return {}, {"values": self.values}

    @classmethod
    def from_arrays(cls, fields: dict[str, Any], arrays: dict[str, Array]) -> "DenseWeights":
        return cls(arrays["values"])


class OperatorWeights(Weights):
    """A user's SciPy LinearOperator. Repeatable bytes are then up to the operator."""

    def __init__(self, operator: Any) -> None:
        self._operator = operator
        self.shape = (int(operator.shape[0]), int(operator.shape[1]))

    @property
    def matrix(self) -> Any:
        return self._operator

    def times(self, x: Array, threads: int) -> Array:
        return np.array(self._operator.matmat(x), x.dtype, order="C")

    def transposed_times(self, x: Array, threads: int) -> Array:
        return np.array(self._operator.rmatmat(x), x.dtype, order="C")


def written_out(weights: Weights, threads: int) -> Weights:
    """The same matrix with entries, for the uses that products cannot serve."""
    if not weights.size.products_only:
        return weights
    rows, columns = weights.shape
    if rows * columns > MOST_WRITTEN_ENTRIES:
        raise InputError(
            f"this needs each of the {rows:,} × {columns:,} pair weights written out, "
            f"and the limit is {MOST_WRITTEN_ENTRIES:,}"
        )
    values, block = np.empty(weights.shape), 256
    for first in range(0, columns, block):
        units = np.eye(columns, min(block, columns - first), -first)
        values[:, first : first + block] = weights.times(units, threads)
    return DenseWeights(values)
