"""A matrix held as compressed sparse rows, in memory or mapped from a file."""

from functools import cached_property
from typing import Any

import numpy as np

from exactvec import _core
from exactvec.pairs.weights import Weights
from exactvec.support.types import Array, SparseRows


class SparseWeights(Weights):
    """N_ij = values · scale, with the columns of each row ascending and distinct.

    `starts` is int64 and `columns` int32. `values` is uint64 for counts, which are summed in fixed
    point so that the order of the additions cannot change a bit, and a float type otherwise.
    For counts, `unit` is what one co-occurrence typically adds.
    """

    storage = "sparse"

    def __init__(
        self,
        starts: Array,
        columns: Array,
        values: Array,
        shape: tuple[int, int],
        scale: float = 1,
        unit: float = 1,
    ) -> None:
        self.starts, self.columns, self.values = starts, columns, values
        self.shape, self.scale, self.unit = shape, float(scale), float(unit)

    @classmethod
    def from_scipy(cls, matrix: Any) -> "SparseWeights":
        from scipy import sparse

        rows = sparse.csr_array(matrix, dtype=np.float64, copy=True)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        starts, columns = rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False)
        return cls(starts, columns, rows.data, (int(rows.shape[0]), int(rows.shape[1])))

    @classmethod
    def from_dense(cls, values: Array) -> "SparseWeights":
        """Every entry is kept, zero or not, so that the values need no copy."""
        rows, columns = values.shape
        starts = np.arange(rows + 1, dtype=np.int64) * columns
        indices = np.tile(np.arange(columns, dtype=np.int32), rows)
        return cls(starts, indices, values.ravel(), (rows, columns))

    @property
    def rows(self) -> SparseRows:
        return self.starts, self.columns, self.values

    @cached_property
    def matrix(self) -> Any:
        from scipy import sparse

        return sparse.csr_array((self.values * self.scale, self.columns, self.starts), self.shape)

    def times(self, x: Array, threads: int) -> Array:
        return self._scaled(_core.sparse_product(self.rows, x, threads))

    def transposed_times(self, x: Array, threads: int) -> Array:
        return self._scaled(_core.transposed_sparse_product(self.rows, self.shape[1], x, threads))

    def _scaled(self, product: Array) -> Array:
        if self.scale != 1:
            product *= self.scale
        return product

    def entries(self) -> "SparseWeights":
        return self

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, Array]]:
        arrays = {"starts": self.starts, "columns": self.columns, "values": self.values}
        return {"shape": list(self.shape), "scale": self.scale, "unit": self.unit}, arrays

    @classmethod
    def from_arrays(cls, fields: dict[str, Any], arrays: dict[str, Array]) -> "SparseWeights":
        rows, columns = fields["shape"]
        parts = arrays["starts"], arrays["columns"], arrays["values"]
        weights = cls(*parts, (rows, columns), fields["scale"], fields["unit"])
        # The product checks every index, and SciPy would trust them.
        if len(weights.row_sums) != rows or not np.isfinite(weights.row_sums).all():
            raise ValueError("its matrix has the wrong shape, or entries that are not finite")
        return weights
