"""A matrix held as compressed sparse rows, in memory or mapped from a file."""

from functools import cached_property
from typing import Any

import numpy as np

from exactvec.pairs.weights import Weights
from exactvec.support.types import Array


class SparseWeights(Weights):
    """N_ij = values · scale, with the columns of each row ascending and distinct.

    `starts` is int64 and `columns` int32. `values` is uint64 for counts, which are summed in fixed
    point so that the order of the additions cannot change a bit, and a float type otherwise.
    """

    storage = "sparse"

    def __init__(
        self, starts: Array, columns: Array, values: Array, shape: tuple[int, int], scale: float = 1
    ) -> None:
        self.starts, self.columns, self.values = starts, columns, values
        self.shape, self.scale = shape, float(scale)

    @classmethod
    def from_scipy(cls, matrix: Any) -> "SparseWeights":
        from scipy import sparse

        rows = sparse.csr_array(matrix, dtype=np.float64, copy=True)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        starts, columns = rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False)
        return cls(starts, columns, rows.data, (int(rows.shape[0]), int(rows.shape[1])))

    @cached_property
    def matrix(self) -> Any:
        from scipy import sparse

        return sparse.csr_array((self.values * self.scale, self.columns, self.starts), self.shape)

    def times(self, x: Array, threads: int) -> Array:
        return (self.matrix @ x).astype(x.dtype)

    def transposed_times(self, x: Array, threads: int) -> Array:
        return (self.matrix.T @ x).astype(x.dtype)

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, Array]]:
        arrays = {"starts": self.starts, "columns": self.columns, "values": self.values}
        return {"shape": list(self.shape), "scale": self.scale}, arrays

    @classmethod
    def from_arrays(cls, fields: dict[str, Any], arrays: dict[str, Array]) -> "SparseWeights":
        rows, columns = fields["shape"]
        parts = arrays["starts"], arrays["columns"], arrays["values"]
        return cls(*parts, (rows, columns), fields["scale"])
