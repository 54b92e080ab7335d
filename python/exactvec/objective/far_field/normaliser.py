"""The softmax with its frequent contexts and observed pairs exact, and the rest expanded.

A clustered context's bias is held: it gets no gradient. A free one would let the solver shift all
of W and take that back in b, which the softmax cannot see, but which misleads the expansion.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.dense import add_to, transform
from exactvec.linalg.partition import blocked_partition, log_partition_of_few
from exactvec.objective.counts import Counts
from exactvec.objective.definition import Definition
from exactvec.objective.factors import Columns, Factors, Gradients, RowBlock
from exactvec.objective.far_field.anchors import Expansion
from exactvec.objective.light_pairs import sample_rows
from exactvec.objective.normaliser import Check, Normaliser
from exactvec.objective.shards import Placement, Shard, shard_blocks
from exactvec.support.resources import Resources
from exactvec.support.types import Array


class FarField(Normaliser):
    def __init__(
        self,
        counts: Counts,
        definition: Definition,
        bias: Array,
        place: Placement,
        resources: Resources,
    ) -> None:
        assert counts.observed and definition.clusters is not None
        self._expansion = far = Expansion(definition.clusters, definition.column_sums, bias)
        self._observed, threads = counts.observed, resources.threads
        log_unseen = self._observed.log_unseen_shares(
            far.slots, far.frequency_shares, resources.allocate, threads
        )
        shard = FarShard(counts.row_sums, log_unseen, shard_blocks(counts.shape[0]), far.exact)
        super().__init__(counts, shard, place, threads)
        self._checked = sample_rows(counts.row_sums, tuning.CHECKED_ROWS)
        self._inflation = definition.inflation
        sizes = f"{far.exact:,} exact contexts, {far.clusters:,} clusters"
        self.name = f"softmax with a far field ({sizes})"

    def __call__(self, factors: Factors, gradients: Gradients) -> float:
        (words, contexts, bias, signs), counts, threads = factors, self._counts, self._threads
        far, log_z = self._expansion, self._log_partition
        value = self._observed.exponentiate(words, contexts, signs, far.masses, log_z, threads)
        if math.isnan(value):
            return -np.inf
        with np.errstate(divide="ignore"):
            np.log(log_z, out=log_z)
        anchors = far.anchors(contexts, bias, threads)
        columns = Columns(self._as_met(anchors.vectors, factors), anchors.bias)
        self._last = columns, log_z[self._checked[0]]
        normalising, of_anchors = self._sum(words, columns, gradients)

        # Only a triangle's pass can add to one array from both sides.
        of_contexts = gradients.contexts
        apart = (
            np.zeros_like(words) if of_contexts is gradients.words and not counts.mirrored else None
        )
        rates, outputs = (
            counts.row_sums * np.exp(-log_z),
            (gradients.words, of_contexts if apart is None else apart),
        )
        self._observed.add_gradients(words, contexts, signs, rates, far.masses, *outputs, threads)
        if apart is not None:
            add_to(gradients.words, apart, threads)
        if counts.light:
            value += counts.light.add_term(factors, gradients, threads)
        if of_contexts is not None and gradients.bias is not None:
            far.add_gradient(
                contexts,
                anchors.vectors,
                self._as_met(of_anchors.vectors, factors),
                of_contexts,
                threads,
            )
            gradients.bias[:] = 0
            gradients.bias[far.is_exact] = (
                counts.column_sums[far.is_exact] + of_anchors.bias[: far.exact]
            )
        return value + self._bias_term(bias) + normalising

    def check(self, factors: Factors) -> Check:
        (rows, repeats), counts, threads = self._checked, self._counts, self._threads
        words = factors.words[rows]
        true = log_partition_of_few(factors.signed(words), factors.contexts, factors.bias, threads)
        errors, shortfalls = true - self._log_partition[rows], np.zeros(len(rows))
        if counts.light:
            shortfalls = counts.light.shortfalls(factors, rows, threads) / counts.row_sums[rows]
        error, size, shortfall = (
            float(np.average(x, weights=repeats)) for x in (errors, abs(errors), shortfalls)
        )
        return Check(error, size, shortfall, self._best_inflation(words, errors))

    def _best_inflation(self, words: Array, errors: Array) -> float:
        """The factor on Σ at which these errors would have a mean of zero."""
        (rows, repeats), threads, exact = self._checked, self._threads, self._expansion.exact
        (anchors, bias), log_near = self._last
        if exact:
            log_near = np.logaddexp(
                log_near, blocked_partition(words, anchors[:exact], threads, False, bias[:exact])[0]
            )
        near = np.exp(np.minimum(log_near - self._log_partition[rows], 0))
        pulls = transform(words, anchors[-words.shape[1] :], threads)
        half_variances = _core.row_dots(words, pulls, threads) / (2 * self._inflation)

        def overshoots(inflation: float) -> bool:
            rises = np.log(
                near
                + (1 - near)
                * np.exp(np.clip((inflation - self._inflation) * half_variances, -50, 50))
            )
            return bool(np.average(rises - errors, weights=repeats) > 0)

        choices = tuning.INFLATIONS
        return choices[bisect_left(choices, True, hi=len(choices) - 1, key=overshoots)]

    def _as_met(self, anchors: Array, factors: Factors) -> Array:
        """With the signs, which Σ takes on both sides, and its inflation. A gradient goes alike."""
        anchors, dim = factors.signed(anchors).copy(), anchors.shape[1]
        anchors[-dim:] = self._inflation * factors.signed(anchors[-dim:].T).T
        return anchors


@dataclass(frozen=True)
class FarShard(Shard):
    """−Σ r_i log Z_i. Its entries are the logs of the clusters' unseen shares."""

    exact: int

    def evaluate(
        self, rows: RowBlock, columns: Columns, of_columns: Columns, threads: int
    ) -> float:
        out = rows.of_words, of_columns.vectors, of_columns.bias
        sums = self.row_sums, rows.log_partition
        return _core.far_softmax(
            rows.words, *columns, self.exact, self.entries, *sums, out, self.blocks, threads
        )
