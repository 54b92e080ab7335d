"""The expected pair counts of random walks, as an operator on the graph's edges."""

from functools import cached_property
from typing import Any

import numpy as np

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

    def times(self, x: Array, threads: int) -> Array:
        forward = self._walk(self.edges.times, x, threads)
        if not self.directed:
            return forward
        return (forward + self._walk(self.edges.transposed_times, x, threads)) / 2

    def transposed_times(self, x: Array, threads: int) -> Array:
        return self.times(x, threads)

    def _walk(self, step: Any, x: Array, threads: int) -> Array:
        degrees = self.edges.row_sums[:, None]
        inverse = np.divide(1, degrees, out=np.zeros_like(degrees), where=degrees > 0)
        shares = self.step_shares
        total = shares[-1] * x
        for share in shares[-2::-1]:
            total = share * x + inverse * step(total, threads)
        return step(total, threads).astype(x.dtype)

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, Array]]:
        fields, arrays = self.edges.to_arrays()
        return {**fields, "window": self.window, "directed": self.directed}, arrays

    @classmethod
    def from_arrays(cls, fields: dict[str, Any], arrays: dict[str, Array]) -> "WalkWeights":
        return cls(SparseWeights.from_arrays(fields, arrays), fields["window"], fields["directed"])
