"""Vectors from features: for keys that were in no pair, and for new nodes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.dense import reciprocal
from exactvec.linalg.ridge import Ridge
from exactvec.linalg.sparse import TwoSided
from exactvec.matrices.features import FeatureWeights
from exactvec.matrices.walks import WalkWeights
from exactvec.matrices.weights import SparseWeights
from exactvec.model.conditional import Conditional
from exactvec.model.neighbours import Space, index_of, rows_of
from exactvec.pairs.features.encoding import Encoding, FeatureTable, scaled_rows
from exactvec.pairs.pairs import Pairs
from exactvec.support.errors import InputError
from exactvec.support.parts import Part, Parts
from exactvec.support.resources import Resources
from exactvec.support.types import Array


@dataclass(frozen=True, eq=False)
class FeatureEffects(Part):
    """The regression of W on the features, where those were not contexts of the fit."""

    name = "effects"
    centre: Array
    effects: Array

    def __post_init__(self) -> None:
        self.expect(self.centre, np.float32, None)
        self.expect(self.effects, np.float32, None, len(self.centre))

    def predict(self, features: SparseWeights, threads: int) -> Array:
        """Zeros for a key with no features."""
        rows = _core.sparse_product(features.rows, self.effects, threads) + self.centre
        return rows * (np.diff(features.starts) > 0)[:, None]


def fill_from_features(
    parts: Parts, sums: Array, arrays: Sequence[Array], threads: int
) -> FeatureEffects:
    """Give the keys whose sum is zero the rows that their features predict, in each array.

    Returns the regression of the first.
    """
    table, encoding = FeatureTable.of(parts), Encoding.of(parts)
    assert table and encoding
    features = scaled_rows(encoding.encode(table), 2)
    has_any = np.diff(features.starts) > 0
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


def embed_nodes(
    space: Space,
    fitted: Conditional,
    parts: Parts,
    share: float,
    pairs: Pairs,
    keys: list[str],
    threads: int,
) -> Array:
    """W for these nodes of `pairs`, from their edges, their features or both.

    The model's own nodes need no features there: their vectors stand in for them.
    """
    from scipy import sparse

    encoding, table = Encoding.of(parts), FeatureTable.of(pairs.parts)
    walks = pairs.weights.walks if isinstance(pairs.weights, FeatureWeights) else pairs.weights
    if not isinstance(walks, WalkWeights):
        raise InputError("this model is of a graph with features; make the pairs with graph_pairs")
    assert encoding
    names, own = encoding.column_names, rows_of(keys, space.index)
    encoded = encoding.encode(table) if table else sparse.csr_array((len(pairs.keys), len(names)))
    if table and not (set(table.names) & set(encoding.names) or len(walks.edges.values)):
        raise InputError(
            f"the model knows none of these features; they are like {table.names[0]!r:.40}, "
            f"and its own like {names[0]!r:.40}"
        )
    rows = rows_of(keys, index_of(pairs.keys))

    if effects := FeatureEffects.of(parts):
        if effects.effects.shape != (len(names), fitted.words.shape[1]):
            raise InputError("the stored effects part is damaged: it does not match the features")
        pairs = replace(pairs, weights=walks, context_keys=pairs.keys)
        words = fitted.fold_in(pairs, keys, own, threads, may_be_empty=bool(encoded.nnz))
        guesses = effects.predict(scaled_rows(encoded, 2), threads)[rows]
        return np.where(words.any(axis=1, keepdims=True), words, guesses)

    weights = FeatureWeights(walks, scaled_rows(encoded, 1), share)
    contexts = [*pairs.keys, *fitted.contexts.keys[-len(names) :]]
    words = fitted.fold_in(
        replace(pairs, weights=weights, context_keys=contexts), keys, own, threads
    )
    old, has_any = space.solved_rows(pairs.keys), np.diff(encoded.indptr) > 0
    stands_in = (old >= 0) & ~has_any
    stood, featured = weights.smooth(np.column_stack([stands_in, has_any]) * 1.0, threads)[rows].T
    around = weights.smooth(fitted.words[old] * stands_in[:, None], threads)[rows]
    shares = reciprocal(stood + featured)[:, None]
    mixed = (featured[:, None] * words + around) * shares
    return np.where(shares > 0, mixed, words).astype(words.dtype)
