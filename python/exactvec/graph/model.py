"""The model of a graph."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from exactvec.features.encoding import Encoding, scaled_rows
from exactvec.features.regression import FeatureEffects
from exactvec.graph.pairs import GraphPairs
from exactvec.graph.weights import Balance, FeatureWeights
from exactvec.linalg.dense import reciprocal
from exactvec.matrices.walks import WalkWeights
from exactvec.model.embedding import Embedding
from exactvec.model.neighbours import index_of, rows_of
from exactvec.pairs import Pairs
from exactvec.storage.parts import Part
from exactvec.support.csr import Csr
from exactvec.support.errors import InputError
from exactvec.support.types import Array


@dataclass(frozen=True, eq=False)
class Graph(Part):
    name = "graph"

    directed: bool
    bipartite: bool


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GraphEmbedding(Embedding):
    """A model of a graph. With features, it can place a new node by them.

    Attributes:
        encoding, balance: How the features were scaled, and weighted against the edges.
        effects: The regression of W on the features, where those were not contexts of the fit.
    """

    kind = "graph"

    graph: Graph
    encoding: Encoding | None = None
    balance: Balance | None = None
    effects: FeatureEffects | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        shape = len(self.encoding.column_names) if self.encoding else 0, self.dim
        if self.effects and self.effects.effects.shape != shape:
            raise InputError("the effects part does not match the features")

    def _fold_in(self, pairs: Pairs, keys: Sequence[str], threads: int) -> Array:
        """The model's own nodes need no features in `pairs`: their vectors stand in for them."""
        if not (self.encoding and self.balance):
            return super()._fold_in(pairs, keys, threads)
        walks = pairs.weights.walks if isinstance(pairs.weights, FeatureWeights) else pairs.weights
        if not (isinstance(pairs, GraphPairs) and isinstance(walks, WalkWeights)):
            raise InputError(
                "this model is of a graph with features; make the pairs with graph_pairs"
            )
        names, table, fitted = self.encoding.column_names, pairs.features, self.conditional
        if table and not (set(table.names) & set(self.encoding.names) or walks.edges.nnz):
            raise InputError(
                f"the model knows none of these features; they are like {table.names[0]!r:.40}, "
                f"and its own like {names[0]!r:.40}"
            )
        encoded = Csr.empty(len(pairs.keys), float).to_scipy(len(names))
        encoded = self.encoding.encode(table) if table else encoded
        rows, own = rows_of(keys, index_of(pairs.keys)), rows_of(keys, self.space.index)
        if self.effects:
            pairs = replace(pairs, weights=walks, context_keys=pairs.keys)
            words = fitted.fold_in(pairs, keys, own, threads, may_be_empty=bool(encoded.nnz))
            guesses = self.effects.predict(scaled_rows(encoded, 2), threads)[rows]
            return np.where(words.any(axis=1, keepdims=True), words, guesses)

        weights = FeatureWeights(walks, scaled_rows(encoded, 1), self.balance)
        contexts = [*pairs.keys, *fitted.contexts.keys[-len(names) :]]
        pairs = replace(pairs, weights=weights, context_keys=contexts)
        words = fitted.fold_in(pairs, keys, own, threads)
        old, has_any = self.space.solved_rows(pairs.keys), np.diff(encoded.indptr) > 0
        stands_in = (old >= 0) & ~has_any
        stood, featured = weights.smooth(np.column_stack([stands_in, has_any]) * 1.0, threads)[
            rows
        ].T
        around = weights.smooth(fitted.words[old] * stands_in[:, None], threads)[rows]
        inverses = reciprocal(stood + featured)[:, None]
        mixed = (featured[:, None] * words + around) * inverses
        return np.where(inverses > 0, mixed, words).astype(words.dtype)
