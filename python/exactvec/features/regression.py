"""Vectors from features: a ridge regression, for keys that were in no pair."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from exactvec import _core
from exactvec.features import tuning
from exactvec.features.encoding import scaled_rows
from exactvec.linalg.ridge import Ridge
from exactvec.linalg.sparse import TwoSided
from exactvec.matrices.weights import SparseWeights
from exactvec.storage.parts import Part, expect
from exactvec.support.resources import Resources
from exactvec.support.types import Array


@dataclass(frozen=True, eq=False)
class FeatureEffects(Part):
    """The regression of W on the features, where those were not contexts of the fit."""

    name = "effects"
    centre: Array
    effects: Array

    def check(self) -> None:
        expect(self.centre, np.float32, None)
        expect(self.effects, np.float32, None, len(self.centre))

    def predict(self, features: SparseWeights, threads: int) -> Array:
        """Zeros for a key with no features."""
        rows = _core.sparse_product(features.rows, self.effects, threads) + self.centre
        return rows * (features.rows.lengths > 0)[:, None]


def fill_from_features(
    encoded: Any, sums: Array, arrays: Sequence[Array], threads: int
) -> FeatureEffects:
    """Give the keys whose sum is zero the rows that their features predict, in each array.

    Returns the regression of the first.
    """
    features = scaled_rows(encoded, 2)
    has_any = features.rows.lengths > 0
    weights, unseen = np.sqrt(sums) * has_any, has_any & (sums == 0)
    if not weights.any():
        axes = arrays[0].shape[1]  # There is nothing to learn from, so no key is placed.
        return FeatureEffects(np.zeros(axes, "f"), np.zeros((features.shape[1], axes), "f"))
    weights /= weights[weights > 0].mean()
    matrix = TwoSided(features.rows, features.shape[1], Resources(threads))
    ridge = Ridge(matrix, weights, tuning.FEATURE_RIDGE)
    for array in reversed(arrays):
        effects = FeatureEffects(*ridge.solve(np.where(weights[:, None] > 0, array, 0)))
        array[unseen] = effects.predict(features, threads)[unseen]
    return effects
