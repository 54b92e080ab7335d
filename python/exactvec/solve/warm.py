"""Starting from an earlier fit, and staying in its coordinates."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.dense import (
    best_rotation,
    reciprocal,
    ridge_regression,
    squared_lengths,
    transform,
)
from exactvec.objective.counts import Counts
from exactvec.objective.definition import Definition
from exactvec.objective.factors import Factors
from exactvec.objective.far_field.clusters import FarSize, choose_clusters, extend_clusters
from exactvec.optimize.lbfgs import State
from exactvec.solve.checkpoint import SolverState
from exactvec.solve.plan import Plan
from exactvec.support.resources import Resources
from exactvec.support.types import Array


class Parameters(NamedTuple):
    """W, C and b, with the objective that they were fitted to."""

    words: Array
    contexts: Array
    bias: Array
    definition: Definition


class Shared(NamedTuple):
    """The row ids of the keys that both fits have: in the new fit, and in the earlier one."""

    new: Array
    old: Array


@dataclass(frozen=True)
class WarmStart:
    """An earlier fit, and the ids of the keys and contexts that it shares with the new one."""

    fitted: Parameters
    rows: Shared
    columns: Shared

    def solver_state(
        self, plan: Plan, counts: Counts, definition: Definition, resources: Resources
    ) -> SolverState:
        """Shared keys keep their vectors.

        A new key gets the mean vector of its known contexts, sent through the linear map that does
        best for the shared keys; likewise a new context. That costs two sparse products.
        """
        threads = resources.threads
        words = _placed(self.fitted.words, self.rows, counts.shape[0], counts.dtype)
        contexts = _placed(self.fitted.contexts, self.columns, counts.shape[1], counts.dtype)
        means = [
            (words, self.rows, counts.times(contexts, threads), counts.row_sums),
            (contexts, self.columns, counts.transposed_times(words, threads), counts.column_sums),
        ]
        for vectors, shared, features, sums in means:
            _core.scale_rows(features, reciprocal(sums), None, threads)
            _predict_new(vectors, features, shared, sums, threads)

        bias = np.zeros(len(contexts))
        if definition.loss.normalised:
            bias = self._bias(contexts, counts.column_sums, threads)
        signs = self.fitted.definition.signs if plan.tied else None
        matrices = [words, contexts] if signs is None else [words]
        point = np.concatenate([*(x.ravel() for x in matrices), bias], dtype=counts.dtype)
        far = plan.phases[0].far
        clusters = far and self._clusters(matrices[-1], counts.column_sums, far, threads)
        return SolverState(State.at(point), clusters, signs)

    def rotation(self, end: Factors, threads: int) -> Array:
        """The rotation that brings the result back to the earlier fit's coordinates."""
        now = [x[y.new] for x, y in zip(end.matrices, (self.rows, self.columns), strict=False)]
        before = self.fitted.words[self.rows.old], self.fitted.contexts[self.columns.old]
        return best_rotation(now, before, threads, end.signs)

    def _clusters(self, contexts: Array, sums: Array, size: FarSize, threads: int) -> Array:
        if self.fitted.definition.clusters is None:
            return choose_clusters(contexts, sums, size, threads)
        clusters, is_new, (new, old) = np.zeros(len(sums), np.int32), sums > 0, self.columns
        clusters[new], is_new[new] = self.fitted.definition.clusters[old], False
        return extend_clusters(clusters, is_new, contexts, sums, size, threads)

    def _bias(self, contexts: Array, sums: Array, threads: int) -> Array:
        """b is the log of a context's probability, and an offset that follows from its vector."""
        new, old = self.columns
        old_sums = self.fitted.definition.column_sums
        offsets = np.zeros((len(sums), 1), contexts.dtype)
        offsets[new, 0] = self.fitted.bias[old] - np.log(old_sums[old] / old_sums.sum())
        squares = squared_lengths(contexts, threads).astype(contexts.dtype)
        _predict_new(offsets, np.column_stack([contexts, squares]), self.columns, sums, threads)
        return offsets[:, 0] + np.log(np.where(sums > 0, sums / sums.sum(), 1))


def _placed(old: Array, shared: Shared, rows: int, dtype: np.dtype) -> Array:
    vectors = np.zeros((rows, old.shape[1]), dtype)
    vectors[shared.new] = old[shared.old]
    return vectors


def _predict_new(values: Array, features: Array, shared: Shared, sums: Array, threads: int) -> None:
    """Fill in the rows that are not shared by ridge regression. An empty row becomes zero.

    It is trained on shared rows of similar weight, since the penalty shrinks those equally.
    """
    values[sums == 0] = 0
    known = shared.new[sums[shared.new] > 0]
    unknown = np.setdiff1d(np.flatnonzero(sums), known)
    if not (len(unknown) and len(known)):
        return
    distance = np.abs(np.log(sums[known] / np.median(sums[unknown])))
    count = max(tuning.EXAMPLES_PER_FEATURE * features.shape[1], len(unknown))
    known = known[np.argsort(distance, kind="stable")[:count]]
    examples, wanted = (
        np.pad(features[rows], ((0, 0), (0, 1)), constant_values=1) for rows in (known, unknown)
    )
    mapping = ridge_regression(examples, values[known], tuning.RIDGE, threads)
    values[unknown] = transform(wanted, mapping, threads)
