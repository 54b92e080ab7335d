"""Starting from an earlier fit, and staying in its coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from exactvec import _core
from exactvec.solve import far_field
from exactvec.solve.counts import Counts, reciprocal
from exactvec.solve.kmeans import centres_of, nearest_centres
from exactvec.solve.parameters import join
from exactvec.solve.report import Definition
from exactvec.solve.spectral import gram, transform
from exactvec.support.types import Array

# Beside the features' mean square. It keeps a regression on few rows from running wild.
RIDGE = 1e-3
EXAMPLES_A_FEATURE = 16


class Shared(NamedTuple):
    """Where the same keys stand, now and in the earlier fit."""

    new: Array
    old: Array


@dataclass(frozen=True)
class Earlier:
    words: Array
    contexts: Array
    bias: Array
    definition: Definition
    rows: Shared
    columns: Shared

    def begin(
        self, threads: int, counts: Counts, definition: Definition, far: bool
    ) -> tuple[Array, Array | None]:
        """Shared keys keep their vectors.

        A new key gets the mean vector of its known contexts, sent through the linear map that does
        best for the shared keys; likewise a new context. That costs two sparse products.
        """
        words = _placed(self.words, self.rows, counts.shape[0], counts.dtype)
        contexts = _placed(self.contexts, self.columns, counts.shape[1], counts.dtype)
        means = [
            (words, self.rows, counts.times(contexts, threads), counts.row_sums),
            (contexts, self.columns, counts.transposed_times(words, threads), counts.column_sums),
        ]
        for vectors, shared, features, sums in means:
            _core.scale_rows(features, reciprocal(sums), None, threads)
            _predict_new(vectors, features, shared, sums, threads)

        bias = np.zeros(len(contexts))
        if definition.negative is None:
            bias = self._bias(contexts, counts.column_sums, threads)
        clusters = self._clusters(contexts, counts.column_sums, threads) if far else None
        return join(words, contexts, bias, counts.dtype), clusters

    def turn_back(self, words: Array, contexts: Array, threads: int) -> tuple[Array, Array]:
        """Undo whatever rotation the solver let in."""
        now = words[self.rows.new], contexts[self.columns.new]
        before = self.words[self.rows.old], self.contexts[self.columns.old]
        turn = best_rotation(now, before, threads)
        return transform(words, turn, threads), transform(contexts, turn, threads)

    def _bias(self, contexts: Array, sums: Array, threads: int) -> Array:
        """b is the log of a context's share, and an offset that follows from its vector."""
        new, old = self.columns
        old_sums, offsets = self.definition.column_sums, np.zeros((len(sums), 1), contexts.dtype)
        offsets[new, 0] = self.bias[old] - np.log(old_sums[old] / old_sums.sum())
        squares = _core.row_dots(contexts, contexts, threads).astype(contexts.dtype)
        _predict_new(offsets, np.column_stack([contexts, squares]), self.columns, sums, threads)
        return offsets[:, 0] + np.log(np.where(sums > 0, sums / sums.sum(), 1))

    def _clusters(self, contexts: Array, sums: Array, threads: int) -> Array:
        """The earlier vectors are adapted to their clusters, so those stay unless most are new."""
        clusters, (new, old) = np.zeros(len(sums), np.int32), self.columns
        is_new = sums > 0
        is_new[new] = False
        members = np.zeros(len(sums), bool)
        if self.definition.clusters is not None:
            clusters[new] = self.definition.clusters[old]
            members[new] = (clusters[new] != far_field.EXACT) & (sums[new] > 0)
        if members.sum() <= is_new.sum():
            return far_field.choose_clusters(contexts, sums, threads)

        # A cluster that has lost all its members gives up its number.
        labels = np.unique(clusters[members], return_inverse=True)[1]
        centres = centres_of(contexts[members], labels, sums[members], threads)
        clusters[members], clusters[sums == 0] = labels, 0
        if is_new.any():
            clusters[is_new] = nearest_centres(contexts[is_new], centres, threads)
        frequent = np.argsort(-sums, kind="stable")[: far_field.EXACT_CONTEXTS]
        clusters[frequent[is_new[frequent]]] = far_field.EXACT
        return clusters


def best_rotation(moving: Sequence[Array], fixed: Sequence[Array], threads: int) -> Array:
    """The orthogonal matrix that brings each of `moving` nearest to its match in `fixed`."""
    overlap = sum(
        _core.transposed_multiply(a, None, b.astype(a.dtype, copy=False), threads).astype(float)
        for a, b in zip(moving, fixed, strict=True)
    )
    left, _, right = np.linalg.svd(overlap)
    return left @ right


def _placed(old: Array, shared: Shared, rows: int, dtype: np.dtype) -> Array:
    vectors = np.zeros((rows, old.shape[1]), dtype)
    vectors[shared.new] = old[shared.old]
    return vectors


def _predict_new(values: Array, features: Array, shared: Shared, sums: Array, threads: int) -> None:
    """Fill in the rows that are not shared by ridge regression. An empty row becomes zero.

    It learns from the shared rows of like weight, which the penalty shrinks alike.
    """
    values[sums == 0] = 0
    known = shared.new[sums[shared.new] > 0]
    unknown = np.setdiff1d(np.flatnonzero(sums), known)
    if not (len(unknown) and len(known)):
        return
    unlike = np.abs(np.log(sums[known] / np.median(sums[unknown])))
    count = max(EXAMPLES_A_FEATURE * features.shape[1], len(unknown))
    known = known[np.argsort(unlike, kind="stable")[:count]]
    examples, wanted = (
        np.pad(features[rows], ((0, 0), (0, 1)), constant_values=1) for rows in (known, unknown)
    )
    moments = gram(examples, None, threads)
    moments += RIDGE * np.trace(moments) / len(moments) * np.eye(len(moments))
    targets = _core.transposed_multiply(examples, None, values[known], threads)
    values[unknown] = transform(wanted, np.linalg.solve(moments, targets), threads)
