"""The expected pair counts of random walks, as an operator on the graph's edges."""

from functools import cached_property
from typing import Any

import numpy as np

from exactvec import _core, tuning
from exactvec.matrices.weights import Size, SparseWeights, Weights
from exactvec.support.csr import Csr
from exactvec.support.resources import check_fits
from exactvec.support.types import Array


class WalkWeights(Weights):
    """M = D Σ_k a_k Tᵏ for T = D⁻¹A, and N = (M + Mᵀ)/2, which is M on an undirected graph.

    a_k is in proportion to window − k + 1 and sums to 1, so undirected rows sum to the degrees.
    `edges` is A; on an undirected graph it holds both directions of each edge.
    """

    storage, symmetric = "walks", True

    def __init__(self, edges: SparseWeights, window: int, directed: bool) -> None:
        self.edges, self.window, self.directed = edges, window, directed
        self.shape = edges.shape
        self._steps: list[Csr] = []
        self.noise_fraction = float(self.step_weights[0])  # Later steps are expectations.

    @property
    def step_weights(self) -> Array:
        steps = np.arange(self.window, 0, -1)
        return steps / steps.sum()

    @cached_property
    def adjacency(self) -> SparseWeights:
        """N for a window of 1."""
        if not self.directed:
            return self.edges
        check_fits(80 * self.edges.nnz, "taking the edges both ways")
        return SparseWeights.from_scipy((self.edges.matrix + self.edges.matrix.T) / 2)

    def entries(self) -> SparseWeights | None:
        return self.adjacency if self.window == 1 else None

    def observed(self) -> SparseWeights:
        return self.adjacency

    def counted(self) -> SparseWeights:
        return self.edges

    def with_counts(self, counts: SparseWeights) -> "WalkWeights":
        return WalkWeights(counts, self.window, self.directed)

    @property
    def unit(self) -> float:
        return self.edges.unit

    @property
    def size(self) -> Size:
        return self._size(self.adjacency.nnz, self.edges.rows, self.window > 1)

    def times(self, x: Array, threads: int) -> Array:
        coefficients, degrees = [0, *self.step_weights], self.edges.row_sums
        forward, *reverse = self.transitions(x.dtype)
        if x.shape[1] == 1 and self.edges.nnz > tuning.PIECE_ENTRIES:
            # These are sums, in float64. A large fit is better off without that copy.
            self._steps = []
        product = _core.polynomial_product(forward, coefficients, x, threads)
        _core.scale_rows(product, degrees, None, threads)
        if self.directed:  # Mᵀ = Σ_k a_k (Tᵀ)ᵏ D
            x = x.copy()
            _core.scale_rows(x, degrees, None, threads)
            backward = _core.polynomial_product(reverse[0], coefficients, x, threads)
            _core.combine([0.5, 0.5], [product.ravel(), backward.ravel()], product.ravel(), threads)
        return product

    def transposed_times(self, x: Array, threads: int) -> Array:
        return self.times(x, threads)

    def transitions(self, dtype: np.dtype[Any]) -> list[Csr]:
        """T and, if it is directed, Tᵀ. They are kept in the type that was last asked for."""
        if (steps := self._steps) and steps[0].data.dtype == dtype:
            return steps
        edges, self._steps = self.edges, []
        del steps
        degrees, data = edges.row_sums / edges.scale, np.zeros(edges.nnz, dtype)
        for rows, piece in edges.pieces():
            each = degrees[rows].repeat(piece.lengths)
            out = data[edges.rows.indptr[rows.start] :][: len(each)]
            np.divide(piece.data, each, out=out, where=each > 0, casting="same_kind")
        steps = [edges.rows.with_data(data)]
        if self.directed:
            check_fits(12 * edges.nnz, "reversing the edges")
            steps.append(_core.transpose(steps[0], self.shape[0], np.empty, self.threads))
        self._steps = steps
        return steps

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, Array]]:
        fields, arrays = self.edges.to_arrays()
        return {**fields, "window": self.window, "directed": self.directed}, arrays

    @classmethod
    def from_arrays(cls, fields: dict[str, Any], arrays: dict[str, Array]) -> "WalkWeights":
        return cls(SparseWeights.from_arrays(fields, arrays), fields["window"], fields["directed"])
