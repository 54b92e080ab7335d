"""The softmax with its frequent contexts and observed pairs exact, and the rest expanded.

A clustered context's bias is held: it gets no gradient. A free one would let the solver shift all
of W and take that back in b, which the softmax cannot see, but which misleads the expansion.
"""

from dataclasses import dataclass

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.dense import add_to
from exactvec.linalg.partition import blocked_partition
from exactvec.objective.counts import Counts
from exactvec.objective.definition import Definition
from exactvec.objective.far_field.anchors import Expansion
from exactvec.objective.far_field.clusters import EXACT
from exactvec.objective.normaliser import Normaliser
from exactvec.objective.parameters import Factors
from exactvec.objective.shards import Columns, Placement, RowBlock, Shard, cut_rows, take_rows
from exactvec.support.resources import Resources
from exactvec.support.types import Array


class FarField(Normaliser):
    def __init__(
        self, counts: Counts, definition: Definition, place: Placement, resources: Resources
    ) -> None:
        assert counts.observed is not None and definition.clusters is not None
        room = resources.allocate, resources.threads
        self._expansion = far = Expansion(definition.clusters, definition.column_sums)
        self._is_exact = definition.clusters == EXACT
        shares = np.where(self._is_exact, 0, far.frequency_shares)
        log_unseen = _core.log_unseen_shares(counts.observed, counts.own, far.slots, shares, *room)
        cuts = cut_rows(log_unseen[0], far.exact + far.clusters, counts.shape[1])
        shards = [
            FarShard(cut, counts.row_sums[cut], take_rows(log_unseen, cut), far.exact)
            for cut in cuts
        ]
        super().__init__(counts, shards, place, resources.threads)

        self._pairs = pairs = counts.observed
        if counts.own is not None:
            self._pairs = pairs = _core.exact_pairs(
                pairs, counts.shape[1], counts.own, counts.mirrored, *room
            )
        # For each of the pairs: exp(w_i·c_j), and then the derivative in that logit.
        self._terms = *pairs[:2], resources.allocate(len(pairs[1]), counts.dtype)
        sizes = f"{far.exact:,} exact contexts, {far.clusters:,} clusters"
        self.name = f"softmax with a far field ({sizes})"

    def __call__(self, factors: Factors, of_words: Array) -> tuple[float, Factors]:
        (words, contexts, bias), counts, threads = factors, self._counts, self._threads
        pairs, terms, far = (self._pairs, counts.mirrored), self._terms, self._expansion
        masses = np.exp(np.where(self._is_exact, -np.inf, bias), dtype=np.float64)
        value = _core.observed_odds(*pairs, words, contexts, terms[2], threads)
        observed = _core.sparse_product(terms, masses[:, None], threads)
        if counts.mirrored:
            observed += _core.transposed_sparse_product(terms, len(bias), masses[:, None], threads)
        with np.errstate(divide="ignore", invalid="ignore"):
            np.log(observed[:, 0], out=self._log_partition)

        anchors = far.anchors(contexts, bias, threads)
        normalising, of_anchors = self._sum(words, Columns(anchors.vectors, anchors.bias), of_words)

        rates = counts.row_sums * np.exp(-self._log_partition)
        _core.observed_derivatives(*pairs, rates, masses, terms[2], threads)
        add_to(of_words, _core.sparse_product(terms, contexts, threads), threads)
        of_contexts = _core.transposed_sparse_product(terms, len(bias), words, threads)
        far.add_gradient(contexts, anchors, of_anchors.vectors, of_contexts, threads)
        of_bias = np.zeros_like(bias)
        of_bias[self._is_exact] = counts.column_sums[self._is_exact] + of_anchors.bias[: far.exact]
        return value + self._bias_term(bias) + normalising, Factors(of_words, of_contexts, of_bias)

    def error(self, factors: Factors) -> tuple[float, float]:
        (words, contexts, bias), (rows, repeats) = (
            factors,
            self._counts.sample_rows(tuning.CHECKED_ROWS),
        )
        errors = blocked_partition(words[rows], contexts, self._threads, False, bias)[0]
        errors -= self._log_partition[rows]
        mean, size = (float(np.average(x, weights=repeats)) for x in (errors, abs(errors)))
        return mean, size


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
            rows.words, *columns, self.exact, self.entries, *sums, out, threads
        )
