"""A model as the distribution p(context | key) ∝ exp(w·c + b)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from exactvec import _core
from exactvec.matrices.weights import SparseWeights, Weights
from exactvec.model.neighbours import Ranking, Space, index_of, rows_of
from exactvec.objective.definition import Definition
from exactvec.pairs import Pairs
from exactvec.solve.fold_in import fold_in
from exactvec.solve.warm import Parameters
from exactvec.support.errors import InputError
from exactvec.support.resources import serial_blas
from exactvec.support.types import Array


@dataclass(frozen=True)
class Conditional:
    """W, C, b and the objective, which a fitted model has and plain vectors lack."""

    words: Array
    contexts: Space
    bias: Array
    definition: Definition

    @property
    def fitted(self) -> Parameters:
        return Parameters(self.words, self.contexts.vectors, self.bias, self.definition)

    @cached_property
    def log_prior(self) -> Array:
        return self.definition.loss.log_prior(self.bias, self.definition.column_sums)

    def logits(self, rows: Array) -> Array:
        return np.asarray(self.words[rows] @ self.contexts.vectors.T + self.log_prior)

    def likeliest(self, row: int, count: int, meets_itself: bool) -> Ranking:
        logits = self.logits(np.array([row]))[0].astype(np.float64)
        if not meets_itself:
            logits[row] = -np.inf
        odds = np.exp(logits - logits.max())
        probabilities = odds / odds.sum()
        best = _core.top_entries(logits, min(count, len(logits))).tolist()
        return [(self.contexts.keys[j], float(probabilities[j])) for j in best if j >= 0]

    def matched(self, pairs: Pairs, rows: Array) -> Weights:
        """These rows of `pairs`, with a column for each of the model's contexts."""
        from scipy import sparse

        columns = rows_of(pairs.context_keys, self.contexts.index)
        known = np.flatnonzero((columns >= 0) & (self.definition.column_sums[columns] > 0))
        shape = (len(columns), len(self.bias))
        renaming = sparse.csr_array((np.ones(len(known)), (known, columns[known])), shape)
        choice = sparse.eye_array(pairs.shape[0], format="csr")[rows]
        if (entries := pairs.weights.entries()) is None:
            return _Product(choice, pairs.weights, renaming)
        return SparseWeights.from_scipy(choice @ entries.matrix @ renaming)

    def fold_in(
        self,
        pairs: Pairs,
        keys: Sequence[str],
        own: Array,
        threads: int,
        may_be_empty: bool = False,
    ) -> Array:
        """`own` is each key's row in the model, or −1. With no known context, a vector is zero."""
        rows = rows_of(keys, index_of(pairs.keys))
        if not len(rows) or rows.min() < 0:
            unknown = (f"{keys[i]!r:.60} is not one" for i in np.flatnonzero(rows < 0).tolist())
            problem = next(unknown, "none was given")
            raise InputError(f"the keys to embed must be keys of the pairs; {problem}")
        weights = self.matched(pairs, rows)
        if not (may_be_empty or weights.row_sums.any()):
            raise InputError(
                f"the model knows none of these pairs' contexts; they are like "
                f"{pairs.context_keys[0]!r:.40}, and its own like {self.contexts.keys[0]!r:.40}"
            )
        with serial_blas():
            return fold_in(weights, self.contexts.vectors, self.bias, self.definition, threads, own)


class _Product(Weights):
    """An operator, such as a graph's walks, between two sparse matrices that pick from it."""

    def __init__(self, left: Any, middle: Weights, right: Any) -> None:
        self._factors = [SparseWeights.from_scipy(left), middle, SparseWeights.from_scipy(right)]
        self.shape = (left.shape[0], right.shape[1])
        known = middle.observed()
        self._observed = known and SparseWeights.from_scipy(left @ known.matrix @ right)

    def observed(self) -> SparseWeights | None:
        return self._observed

    def times(self, x: Array, threads: int) -> Array:
        for factor in reversed(self._factors):
            x = factor.times(x, threads)
        return x

    def transposed_times(self, x: Array, threads: int) -> Array:
        for factor in self._factors:
            x = factor.transposed_times(x, threads)
        return x
