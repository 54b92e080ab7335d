"""Walks, and beside them the features that lie around each node, as one operator."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from exactvec import _core
from exactvec.graph import tuning
from exactvec.linalg.dense import add_to, reciprocal
from exactvec.matrices.walks import WalkWeights
from exactvec.matrices.weights import Size, SparseWeights, Weights
from exactvec.pairs import MAX_WINDOW
from exactvec.storage.parts import Part
from exactvec.support.csr import Csr
from exactvec.support.resources import check_fits
from exactvec.support.types import Array

_OF_FEATURES = "feature_"


@dataclass(frozen=True, eq=False)
class Balance(Part):
    """How features are weighted against edges. It is stored, since it defines the matrix.

    Attributes:
        share: The features' fraction of each row. At zero they are no contexts.
        row_sum, degree_power: A row sums to the first, times (1 + its neighbours) to the second.
        steps: The features of the nodes up to so many steps away are a node's contexts.
    """

    name = "balance"

    share: float
    row_sum: float
    degree_power: float
    steps: int

    def check(self) -> None:
        if not (0 <= self.share <= 1 and self.row_sum > 0 and self.steps in range(MAX_WINDOW)):
            raise ValueError("its balance of features and edges is out of range")


class FeatureWeights(Weights):
    """N = [diag(a)·walks | diag(b)·S·X]: a column for each node, and then one for each feature.

    A row of X sums to 1 or is empty, and S takes the mean over a node and the first steps from it.
    a and b give the features their fraction of each row, or all of it where a node has no edge.
    """

    storage = "features"

    def __init__(self, walks: WalkWeights, features: SparseWeights, balance: Balance) -> None:
        self.walks, self.features, self.balance = walks, features, balance
        self.shape = walks.shape[0], walks.shape[1] + features.shape[1]
        self.noise_fraction = tuning.FEATURE_PENALTY * balance.share
        self._steps = WalkWeights(walks.adjacency, 1, False)

    @cached_property
    def _scales(self) -> tuple[Array, Array]:
        walk_sums = self.walks.row_sums
        feature_sums = self.smooth(self.features.row_sums[:, None], 1)[:, 0]
        fractions = np.where(walk_sums > 0, self.balance.share, 1) * (feature_sums > 0)
        neighbours = self.walks.adjacency.rows.lengths
        sums = self.balance.row_sum * (1.0 + neighbours) ** self.balance.degree_power
        return sums * (1 - fractions) * reciprocal(walk_sums), sums * fractions * reciprocal(
            feature_sums
        )

    def smooth(self, x: Array, threads: int) -> Array:
        """S·x. A node with no edge keeps only its own part."""
        fractions = [1 / (1 + self.balance.steps)] * (1 + self.balance.steps)
        return _core.polynomial_product(self._steps.transitions(x.dtype)[0], fractions, x, threads)

    def times(self, x: Array, threads: int) -> Array:
        nodes, (a, b) = self.shape[0], self._scales
        _core.scale_rows(product := self.walks.times(x[:nodes], threads), a, None, threads)
        around = self.smooth(self.features.times(x[nodes:], threads), threads)
        _core.scale_rows(around, b, None, threads)
        add_to(product, around, threads)
        return product

    def transposed_times(self, x: Array, threads: int) -> Array:
        """Sᵀ = D·S·D⁻¹ for the degrees D, since the edges are taken both ways."""
        (a, b), degrees = self._scales, self.walks.adjacency.row_sums
        degrees = np.where(degrees > 0, degrees, 1)
        _core.scale_rows(scaled := x.copy(), b / degrees, None, threads)
        _core.scale_rows(scaled := self.smooth(scaled, threads), degrees, None, threads)
        feature_product = self.features.transposed_times(scaled, threads)
        scaled[:] = x
        _core.scale_rows(scaled, a, None, threads)
        return np.concatenate([self.walks.times(scaled, threads), feature_product])

    def observed(self) -> SparseWeights:
        """A node's edges, itself and its own features."""
        from scipy import sparse

        edges, features = self.walks.adjacency, self.features
        check_fits(32 * self.size.observed, "listing each node's edges and features")
        near, own = (
            x.rows.with_data(np.ones(x.nnz, np.float32)).to_scipy(x.shape[1])
            for x in (edges, features)
        )
        both = sparse.hstack(
            [near + sparse.eye_array(edges.shape[0], dtype=np.float32), own], "csr"
        )
        both.sort_indices()
        return SparseWeights(Csr.from_scipy(both), self.shape)

    def counted(self) -> SparseWeights:
        return self.walks.edges

    def with_counts(self, counts: SparseWeights) -> "FeatureWeights":
        return FeatureWeights(self.walks.with_counts(counts), self.features, self.balance)

    @property
    def unit(self) -> float:
        return 1.0

    @property
    def size(self) -> Size:
        observed = self.walks.adjacency.nnz + self.shape[0] + self.features.nnz
        return self._size(observed, [*self.walks.edges.rows, *self.features.rows], True)

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, Array]]:
        (walks, arrays), (features, others) = self.walks.to_arrays(), self.features.to_arrays()
        arrays |= {_OF_FEATURES + name: array for name, array in others.items()}
        fields = {
            "shape": list(self.shape),
            "window": walks.pop("window"),
            "share": self.balance.share,
        }
        return fields | {
            "directed": walks.pop("directed"),
            "edges": walks,
            "features": features,
        }, arrays

    @classmethod
    def from_arrays(
        cls, fields: dict[str, Any], arrays: dict[str, Array], balance: Balance
    ) -> "FeatureWeights":
        rows, columns = fields["shape"]
        shapes = fields["edges"]["shape"], fields["features"]["shape"]
        if shapes != ([rows, rows], [rows, columns - rows]) or not balance.share:
            raise ValueError("its edges and its features do not match")
        own = {name: arrays[_OF_FEATURES + name] for name in Part.csr_names}
        walks = WalkWeights.from_arrays(fields | fields["edges"], arrays)
        return cls(walks, SparseWeights.from_arrays(fields["features"], own), balance)
