"""The softmax with its largest terms exact, and the others expanded about cluster means.

A term is exact if its context is very frequent, if its row and its context are both in the dense
block of frequent keys, if its pair is carried, or if it is among its row's highest.

A clustered context's bias is held: it gets no gradient. A free one would let the solver shift all
of W and take that back in b, which the softmax cannot see, but which misleads the expansion.
"""

import math

import numpy as np

from exactvec import tuning
from exactvec.linalg.dense import add_to
from exactvec.linalg.partition import log_partition_of_few, sample_rows
from exactvec.linalg.search import InvertedFile
from exactvec.objective.counts import Counts
from exactvec.objective.definition import Definition
from exactvec.objective.factors import Factors, Gradients, RowBlock
from exactvec.objective.far_field.anchors import Expansion
from exactvec.objective.far_field.clusters import most_frequent, with_exact
from exactvec.objective.far_field.rows import ExpandedRows
from exactvec.objective.light_pairs import BELOW, LowRankTerm
from exactvec.objective.normaliser import Check, Normaliser
from exactvec.objective.shards import Placement
from exactvec.support.resources import Resources
from exactvec.support.types import Array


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
        self._observed = counts.observed
        clusters, sums = definition.clusters, (counts.row_sums, definition.column_sums)
        self._block = rows, columns = _block_of(counts, definition)
        self._far = far = Expansion(clusters, sums[1], origin.bias)
        if definition.highest:
            self._observed.set_extra(self._highest(origin, definition.highest), threads)

        def expanded(expansion: Expansion, wanted: Array, taken: Array) -> ExpandedRows:
            starts, *entries = self._observed.log_unseen_shares(
                wanted, expansion.slots, expansion.frequency_shares, resources.allocate, threads
            )
            unseen = starts[np.append(taken, -1)], entries[0], entries[1]
            weights = (sums[0] * wanted)[taken]
            return ExpandedRows(expansion, weights, unseen, definition.inflation, place, threads)

        # The block's rows are few, so they also go with the others, at a weight of zero.
        self._all_rows = expanded(far, ~rows, np.arange(len(rows)))
        self._block_rows = None
        if len(taken := np.flatnonzero(rows)):
            rest = Expansion(with_exact(clusters, columns, sums[1]), sums[1], origin.bias)
            self._block_rows = taken, expanded(rest, rows, taken)
        self._light = counts.light and LowRankTerm(counts.light, origin, counts.mirrored, threads)
        self._checked = sample_rows(sums[0], tuning.CHECKED_ROWS)
        self.name = f"softmax with a far field ({_sizes_in_words(far, definition)})"

    def __call__(self, factors: Factors, gradients: Gradients) -> float:
        (words, contexts, bias, signs), counts, threads = factors, self._counts, self._threads
        masses, log_z = self._far.masses, self._log_partition
        value = self._observed.exponentiate(
            words, contexts, signs, masses, *self._block, log_z, threads
        )
        if math.isnan(value):
            return -np.inf
        with np.errstate(divide="ignore"):
            np.log(log_z, out=log_z)
        value += self._bias_term(bias) + self._normalise(factors, gradients)

        # Only a triangle's pass can add to one array from both sides.
        is_shared = gradients.contexts is gradients.words and not counts.mirrored
        of_contexts = np.zeros_like(words) if is_shared else gradients.contexts
        rates = counts.row_sums * np.exp(-log_z)
        self._observed.add_gradients(
            words, contexts, signs, rates, masses, gradients.words, of_contexts, threads
        )
        if is_shared and of_contexts is not None:
            add_to(gradients.words, of_contexts, threads)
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
        words = origin.signed(origin.words)
        bias = np.where(self._far.is_exact, -np.inf, origin.bias)
        highest = file.search(words, bias, count)
        if rows.any():
            highest[rows] = file.search(words[rows], np.where(columns, -np.inf, bias), count)
        return highest

    def _normalise(self, factors: Factors, gradients: Gradients) -> float:
        """−Σ r_i log Z_i, given the log of each row's carried terms. It starts the gradients."""
        log_z, sums = self._log_partition, self._counts.column_sums
        self._clear_contexts(gradients)
        if gradients.bias is not None:
            gradients.bias[:] = sums
        if self._block_rows:
            taken, expanded = self._block_rows
            words = factors.words[taken]
            block = RowBlock(words, np.empty_like(words), log_z[taken])
        rows = RowBlock(factors.words, gradients.words, log_z)
        value = self._all_rows.evaluate(rows, factors, gradients)
        if self._block_rows:
            value += expanded.evaluate(block, factors, gradients)
            gradients.words[taken] += block.of_words
            log_z[taken] = block.log_partition
        if gradients.bias is not None:
            gradients.bias[~self._far.is_exact] = 0
        return value


def _block_of(counts: Counts, definition: Definition) -> tuple[Array, Array]:
    """Masks of the block's rows and columns."""
    rows = most_frequent(counts.row_sums, definition.block)
    if counts.mirrored:  # One triangle stands for both, so rounding must not part them.
        return rows, rows
    if definition.block:  # A new row joins only if it is as heavy as the model's own that did.
        least = BELOW * np.sort(definition.row_sums)[-definition.block]
        rows &= definition.unit * counts.row_sums >= least
    return rows, most_frequent(definition.column_sums, definition.block)


def _sizes_in_words(far: Expansion, definition: Definition) -> str:
    sizes = [f"{far.exact:,} exact contexts", f"{far.clusters:,} clusters"]
    sizes += [f"a block of {definition.block:,} keys"] * bool(definition.block)
    sizes += [f"each key's {definition.highest} highest logits"] * bool(definition.highest)
    return ", ".join(sizes)
