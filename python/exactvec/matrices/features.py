"""Walks, and beside them the features that lie around each node, as one operator."""

from functools import cached_property
from typing import Any

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.dense import add_to, reciprocal
from exactvec.matrices.walks import WalkWeights
from exactvec.matrices.weights import Size, SparseWeights, Weights
from exactvec.support.resources import check_fits
from exactvec.support.types import Array

_OF_FEATURES = "feature_"


class FeatureWeights(Weights):
    """N = [diag(a)·walks | diag(b)·S·X]: a column for each node, and then one for each feature.

    A row of X sums to 1 or is empty, and S takes the mean over a node and the first steps from it.
    a and b give the features `share` of each row, or all of it where a node has no edge.
    """

    storage = "features"

    def __init__(self, walks: WalkWeights, features: SparseWeights, share: float) -> None:
        self.walks, self.features, self.share = walks, features, share
        self.shape = walks.shape[0], walks.shape[1] + features.shape[1]
        self.noise_share = tuning.FEATURE_PENALTY * share
        self._steps = WalkWeights(walks.adjacency, 1, False)

    @cached_property
    def _scales(self) -> tuple[Array, Array]:
        of_walks = self.walks.row_sums
        of_features = self.smooth(self.features.row_sums[:, None], 1)[:, 0]
        shares = np.where(of_walks > 0, self.share, 1) * (of_features > 0)
        neighbours = np.diff(self.walks.adjacency.starts)
        sums = tuning.FEATURE_ROW_SUM * (1.0 + neighbours) ** tuning.FEATURE_DEGREE_POWER
        return sums * (1 - shares) * reciprocal(of_walks), sums * shares * reciprocal(of_features)

    def smooth(self, x: Array, threads: int) -> Array:
        """S·x. A node with no edge keeps only its own part."""
        shares = [1 / (1 + tuning.FEATURE_STEPS)] * (1 + tuning.FEATURE_STEPS)
        return _core.polynomial_product(self._steps.transitions(x.dtype)[0], shares, x, threads)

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
        of_features = self.features.transposed_times(scaled, threads)
        scaled[:] = x
        _core.scale_rows(scaled, a, None, threads)
        return np.concatenate([self.walks.times(scaled, threads), of_features])

    def observed(self) -> SparseWeights:
        """A node's edges, itself and its own features."""
        from scipy import sparse

        edges, features = self.walks.adjacency, self.features
        check_fits(32 * self.size.observed, "listing each node's edges and features")
        near, own = (
            sparse.csr_array(
                (np.ones(len(part.columns), np.float32), part.columns, part.starts), part.shape
            )
            for part in (edges, features)
        )
        both = sparse.hstack(
            [near + sparse.eye_array(edges.shape[0], dtype=np.float32), own], "csr"
        )
        both.sort_indices()
        rows = both.indptr.astype(np.int64), both.indices.astype(np.int32, copy=False), both.data
        return SparseWeights(*rows, self.shape)

    def counted(self) -> SparseWeights:
        return self.walks.edges

    def with_counts(self, counts: SparseWeights) -> "FeatureWeights":
        return FeatureWeights(self.walks.with_counts(counts), self.features, self.share)

    @property
    def unit(self) -> float:
        return 1.0

    @property
    def passes(self) -> float:
        edges, features = len(self.walks.adjacency.values), len(self.features.values)
        steps = self.walks.window + tuning.FEATURE_STEPS
        return (steps * edges + features) / max(edges + features, 1)

    @property
    def size(self) -> Size:
        observed = len(self.walks.adjacency.values) + self.shape[0] + len(self.features.values)
        return self._size(observed, [*self.walks.edges.rows, *self.features.rows], True)

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, Array]]:
        (walks, arrays), (features, others) = self.walks.to_arrays(), self.features.to_arrays()
        arrays |= {_OF_FEATURES + name: array for name, array in others.items()}
        fields = {"shape": list(self.shape), "window": walks.pop("window"), "share": self.share}
        return fields | {
            "directed": walks.pop("directed"),
            "edges": walks,
            "features": features,
        }, arrays

    @classmethod
    def from_arrays(cls, fields: dict[str, Any], arrays: dict[str, Array]) -> "FeatureWeights":
        (rows, columns), share = fields["shape"], float(fields["share"])
        shapes = fields["edges"]["shape"], fields["features"]["shape"]
        if shapes != ([rows, rows], [rows, columns - rows]) or not 0 < share <= 1:
            raise ValueError("its edges and its features do not match")
        own = {name: arrays[_OF_FEATURES + name] for name in ("starts", "columns", "values")}
        walks = WalkWeights.from_arrays(fields | fields["edges"], arrays)
        return cls(walks, SparseWeights.from_arrays(fields["features"], own), share)
