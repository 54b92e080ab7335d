"""The expected pair counts of random walks, as an operator on the graph's edges."""

from functools import cached_property
from typing import Any

import numpy as np

from exactvec import _core
from exactvec.pairs.sparse import SparseWeights
from exactvec.pairs.weights import Weights
from exactvec.support.types import Array


class WalkWeights(Weights):
    """M = D Σ_k a_k Tᵏ for T = D⁻¹A, and N = (M + Mᵀ)/2, which is M on an undirected graph.

    a_k is in proportion to window − k + 1 and sums to 1, so undirected rows sum to the degrees.
    `edges` is A; on an undirected graph it holds both directions of each edge.
    """

    storage = "walks"

    def __init__(self, edges: SparseWeights, window: int, directed: bool) -> None:
        self.edges, self.window, self.directed = edges, window, directed
        self.shape = edges.shape

    @property
    def step_shares(self) -> Array:
        steps = np.arange(self.window, 0, -1)
        return steps / steps.sum()

    @cached_property
    def matrix(self) -> Any:
        from scipy.sparse.linalg import LinearOperator

        def product(x: Array) -> Array:
            return self.times(np.ascontiguousarray(x, np.float64).reshape(len(x), -1), 1)

        return LinearOperator(self.shape, product, product, product, np.float64, product)

    @cached_property
    def adjacency(self) -> SparseWeights:
        """N for a window of 1."""
        if not self.directed:
            return self.edges
        return SparseWeights.from_scipy((self.edges.matrix + self.edges.matrix.T) / 2)

    def entries(self) -> SparseWeights | None:
        return self.adjacency if self.window == 1 else None

    def times(self, x: Array, threads: int) -> Array:
        # M = A·Σ_k a_k T^(k−1), so Mᵀ = Σ_k a_k (Tᵀ)^(k−1)·Aᵀ.
        product = self.edges.times(self._series(self._transitions, x, threads), threads)
        if self.directed:
            edges, transitions = self._reversed
            backward = self._series(transitions, edges.times(x, threads), threads)
            _core.combine([0.5, 0.5], [product.ravel(), backward.ravel()], product.ravel(), threads)
        return product

    def transposed_times(self, x: Array, threads: int) -> Array:
        return self.times(x, threads)

    def _series(self, step: SparseWeights, x: Array, threads: int) -> Array:
        """Σ_k a_k step^(k−1)·x, by Horner's rule."""
        *shares, last = self.step_shares
        # Fresh memory is slow to touch, so two arrays take turns.
        total, spare = np.empty_like(x), np.empty_like(x)
        _core.combine([last], [x.ravel()], total.ravel(), threads)
        for share in reversed(shares):
            _core.sparse_product_plus(step.rows, total, share, x, spare, threads)
            total, spare = spare, total
        return total

    @cached_property
    def _transitions(self) -> SparseWeights:
        edges = self.edges
        degrees = np.repeat(edges.row_sums / edges.scale, np.diff(edges.starts))
        shares = np.divide(edges.values, degrees, out=np.zeros(len(degrees)), where=degrees > 0)
        return SparseWeights(edges.starts, edges.columns, shares, self.shape)

    @cached_property
    def _reversed(self) -> tuple[SparseWeights, SparseWeights]:
        transposed = self.edges.matrix.T, self._transitions.matrix.T
        return SparseWeights.from_scipy(transposed[0]), SparseWeights.from_scipy(transposed[1])

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, Array]]:
        fields, arrays = self.edges.to_arrays()
        return {**fields, "window": self.window, "directed": self.directed}, arrays

    @classmethod
    def from_arrays(cls, fields: dict[str, Any], arrays: dict[str, Array]) -> "WalkWeights":
        return cls(SparseWeights.from_arrays(fields, arrays), fields["window"], fields["directed"])
