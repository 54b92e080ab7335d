"""The softmax with its largest terms exact, and the others expanded about cluster means.

A term is exact if its context is very frequent, if its row and its context are both in the dense
block of frequent keys, if its pair is carried, or if it is among its row's highest.

A clustered context's bias is fixed: it gets no gradient. A free one would let the solver shift all
of W and take that back in b, which the softmax cannot see, but which misleads the expansion.
"""

import math
from typing import NamedTuple

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.dense import scaled_columns
from exactvec.linalg.partition import log_partition_of_few, sample_rows
from exactvec.linalg.search import InvertedFile
from exactvec.objective.counts import Counts
from exactvec.objective.definition import Definition
from exactvec.objective.factors import Factors, Gradients, RowBlock
from exactvec.objective.far_field.anchors import Clustered, ExpandedRows, Expansion, FarShard
from exactvec.objective.far_field.clusters import EXACT, most_frequent
from exactvec.objective.far_field.pairs import ExactPairs
from exactvec.objective.light_pairs import BELOW, LowRankTerm
from exactvec.objective.normaliser import Check, Normaliser
from exactvec.objective.shards import Placement, shard_blocks
from exactvec.support.resources import Resources
from exactvec.support.types import Array


class _Block(NamedTuple):
    """The dense block. Its columns are exact for its own rows, and clustered for the others."""

    rows: Array
    normaliser: ExpandedRows
    columns: Array
    clustered: Clustered


class FarField(Normaliser):
    """It is most accurate near `origin`, where the highest logits and the light pairs are taken."""

    def __init__(
        self,
        counts: Counts,
        definition: Definition,
        origin: Factors,
        place: Placement,
        resources: Resources,
    ) -> None:
        assert counts.observed and definition.clusters is not None
        super().__init__(counts, threads := resources.threads)
        clusters, sums = definition.clusters, (counts.row_sums, definition.column_sums)
        self._block = rows, columns = _block_of(counts, definition)
        self._is_exact, labels = clusters == EXACT, np.maximum(clusters, 0).astype(np.int32)
        masses = np.exp(np.where(self._is_exact, -np.inf, origin.bias), dtype=np.float64)
        highest = self._highest(origin, definition.highest) if definition.highest else None
        self._pairs = ExactPairs(counts.observed, highest, masses, self._block)
        masses = masses / (scale := masses.sum())

        def expanded(is_exact: Array, wanted: Array, taken: Array) -> ExpandedRows:
            expansion = Expansion(labels, is_exact, sums[1], masses, scale)
            fractions = wanted, expansion.slots, expansion.frequency_fractions
            unseen = _core.log_unseen_fractions(
                self._pairs.patterns, *fractions, resources.allocate, threads
            )
            unseen = unseen._replace(indptr=unseen.indptr[np.append(taken, -1)])
            weights = (sums[0] * wanted)[taken]
            shard = FarShard(weights, unseen, shard_blocks(len(taken)), len(expansion.exact))
            return ExpandedRows(expansion, place(shard, threads), definition.inflation)

        # The block's rows are few, so they also go with the others, at a weight of zero.
        self._all_rows = expanded(self._is_exact, ~rows, np.arange(len(rows)))
        count, self._block_rows = int(labels.max()) + 1, None
        self._rare = Clustered(labels, masses * ~(columns & rows.any()), count, threads)
        if len(taken := np.flatnonzero(rows)):
            frequent = np.flatnonzero(columns)
            normaliser = expanded(self._is_exact | columns, rows, taken)
            clustered = Clustered(labels[frequent], masses[frequent], count, threads)
            self._block_rows = _Block(taken, normaliser, frequent, clustered)
        self._light = counts.light and LowRankTerm(counts.light, origin, counts.mirrored, threads)
        self._checked = sample_rows(sums[0], tuning.CHECKED_ROWS)
        self.name = f"softmax with a far field ({_sizes_in_words(clusters, definition)})"

    def __call__(self, factors: Factors, gradients: Gradients) -> float:
        log_z = self._log_partition
        value, table = self._pairs.exponentiate(factors, log_z)
        if math.isnan(value):
            return -np.inf
        with np.errstate(divide="ignore"):
            np.log(log_z, out=log_z)
        value += self._bias_term(factors.bias) + self._normalise(factors, gradients)
        self._pairs.add_gradients(factors, table, self._counts.row_sums * np.exp(-log_z), gradients)
        return value + (self._light.add_to(factors, gradients) if self._light else 0)

    def check(self, factors: Factors) -> Check:
        rows, repeats = self._checked
        words = factors.signed(factors.words[rows])
        true = log_partition_of_few(words, factors.contexts, factors.bias, self._threads)
        return Check(true - self._log_partition[rows], repeats)

    def shortfall(self, factors: Factors) -> float:
        return self._light.shortfall(factors) if self._light else 0.0

    def _highest(self, origin: Factors, count: int) -> Array:
        """For each row, the contexts that it predicts most, among those not yet exact."""
        (rows, columns), file = self._block, InvertedFile(origin.contexts, self._threads)
        words = scaled_columns(origin.words, origin.signs, self._threads)
        bias = np.where(self._is_exact, -np.inf, origin.bias)
        highest = file.search(words, bias, count)
        if rows.any():
            highest[rows] = file.search(words[rows], np.where(columns, -np.inf, bias), count)
        return highest

    def _normalise(self, factors: Factors, gradients: Gradients) -> float:
        """−Σ r_i log Z_i, given the log of each row's carried terms. It starts the gradients."""
        log_z, contexts, block = self._log_partition, factors.contexts, self._block_rows
        self._clear_contexts(gradients)
        if gradients.bias is not None:
            gradients.bias[:] = self._counts.column_sums
        moments = rare = self._rare.moments(contexts)
        if block:
            words, frequent = factors.words[block.rows], contexts[block.columns]
            own = RowBlock(words, np.empty_like(words), log_z[block.rows])
            moments = rare.plus(block.clustered.moments(frequent))
        rows = RowBlock(factors.words, gradients.words, log_z)
        value, grad_moments = self._all_rows.evaluate(rows, factors, moments, gradients)
        if block:
            more, grad_rare = block.normaliser.evaluate(own, factors, rare, gradients)
            gradients.words[block.rows] += own.grad_words
            log_z[block.rows] = own.log_partition
            if gradients.contexts is not None:
                grad_frequent = gradients.contexts[block.columns]
                block.clustered.add_gradient(frequent, grad_moments, grad_frequent)
                gradients.contexts[block.columns] = grad_frequent
            value, grad_moments = value + more, grad_moments.plus(grad_rare)
        if gradients.contexts is not None and gradients.bias is not None:
            self._rare.add_gradient(contexts, grad_moments, gradients.contexts)
            gradients.bias[~self._is_exact] = 0
        return value


def _block_of(counts: Counts, definition: Definition) -> tuple[Array, Array]:
    """Masks of the block's rows and columns."""
    rows = most_frequent(counts.row_sums, definition.block)
    if (
        counts.mirrored
    ):  # A pair stands for its mirror image too, so rounding must not separate them.
        return rows, rows
    if definition.block:  # A new row joins only if it is as heavy as the model's own that did.
        least = BELOW * np.sort(definition.row_sums)[-definition.block]
        rows &= definition.unit * counts.row_sums >= least
    return rows, most_frequent(definition.column_sums, definition.block)


def _sizes_in_words(clusters: Array, definition: Definition) -> str:
    sizes = [f"{(clusters == EXACT).sum():,} exact contexts", f"{clusters.max() + 1:,} clusters"]
    sizes += [f"a block of {definition.block:,} keys"] * bool(definition.block)
    sizes += [f"each key's {definition.highest} highest logits"] * bool(definition.highest)
    return ", ".join(sizes)
