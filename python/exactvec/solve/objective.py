"""The objective of a fit: its shards, the terms around them, and the penalty."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from exactvec import _core
from exactvec.solve.counts import Counts
from exactvec.solve.far_field import Anchors, FarField
from exactvec.solve.parameters import Layout
from exactvec.solve.partition import no_entries
from exactvec.solve.report import Definition
from exactvec.solve.shards import (
    FarShard,
    LocalShardSum,
    SgnsShard,
    Shard,
    ShardSum,
    Side,
    SoftmaxShard,
    cut_rows,
    take_rows,
)
from exactvec.solve.start import context_shares
from exactvec.solve.workspace import Workspace
from exactvec.support.types import Array, SparseRows


class Objective:
    """F, or J for sgns, as a function of the flat (W, C, b), in units of `definition.unit`.

    An empty column's bias is 0 in the flat array and −inf in the logits, so it plays no part.
    """

    def __init__(
        self,
        counts: Counts,
        definition: Definition,
        dim: int,
        space: Workspace,
        place: Callable[[Sequence[Shard], int], ShardSum] = LocalShardSum,
    ) -> None:
        self.counts, self.definition, self.space = counts, definition, space
        self.layout = Layout(*counts.shape, dim)
        self.penalty = definition.penalty / definition.unit
        self.exclusion = np.where(definition.column_sums > 0, 0, -np.inf).astype(counts.dtype)
        self._place, self._of_side = place, np.empty(0)
        self.use_clusters(definition.clusters)

    def use_clusters(self, clusters: Array | None) -> None:
        """Those of a far field, or None for every term."""
        self.definition = replace(self.definition, clusters=clusters)
        self.far_field = None
        if clusters is not None:
            self.far_field = FarField(clusters, self.definition.column_sums)
        self._sum_shards: ShardSum = LocalShardSum([], 1)  # The old shards' memory goes first.
        self._sum_shards = self._place(self._shards(), self.space.threads)

    def __call__(self, point: Array, gradient: Array) -> float:
        threads = self.space.threads
        vectors = point[: -self.layout.columns]
        squared_length = _core.dots([vectors], [vectors], threads)[0, 0]
        if not np.isfinite(squared_length):
            return -np.inf
        words, contexts, bias = self.layout.split(point)
        of_words, of_contexts, of_bias = self.layout.split(gradient)
        value, of_side = self.data_term(words, contexts, bias, of_words)
        self._penalise(of_words, words, of_words)
        self._penalise(of_side.contexts, contexts, of_contexts)
        of_bias[:] = of_side.bias
        return float(value - self.penalty / 2 * squared_length)

    def data_term(
        self, words: Array, contexts: Array, bias: Array, of_words: Array
    ) -> tuple[float, Side]:
        """The value without the penalty. The side's gradient is valid until the next call."""
        threads, counts = self.space.threads, self.counts
        side, anchors = self.side(contexts, bias)
        if self._of_side.size != side.size:
            self._of_side = np.empty(side.size, words.dtype)
        value = self._sum_shards(words, side, of_words, self._of_side)
        of_side = side.views_of(self._of_side)
        if self.far_field and anchors:
            self.far_field.add_gradient(contexts, anchors, of_side, threads)
        if counts.entries is None:  # The shards had no counts: add Σ N_ij (w_i·c_j + b_j) here.
            pull = counts.times(contexts, threads).ravel()
            value += _core.dots([pull], [words.ravel()], threads)[0, 0]
            value += (counts.column_sums * bias).sum()
            self._add(pull, of_words)
            self._add(counts.transposed_times(words, threads), of_side.contexts)
            of_side.bias[:] += counts.column_sums
        return float(value), of_side

    def baseline(self) -> float:
        """The value of knowing the contexts' frequencies and nothing else."""
        total, negative = self.counts.total, self.definition.negative
        if negative is not None:  # Every logit is −log k.
            return -total * float(np.log1p(negative) + negative * np.log1p(1 / negative))
        sums = self.counts.column_sums[self.counts.column_sums > 0]
        return float((sums * np.log(sums / total)).sum())

    def side(self, contexts: Array, bias: Array) -> tuple[Side, Anchors | None]:
        bias = bias + self.exclusion
        if self.far_field is None:
            return Side(contexts, bias, contexts[:0], bias[:0], bias[:0]), None
        anchors = self.far_field.anchors(contexts, bias, self.space.threads)
        stretches = anchors.stretches[self.far_field.exact :].astype(bias.dtype)
        return Side(contexts, bias, anchors.vectors, anchors.bias, stretches), anchors

    def far_shard(self, rows: slice, numbers: Array, pairs: SparseRows) -> FarShard:
        """`numbers` says which of the rows of the counts `pairs` holds."""
        far = self.far_field
        assert far is not None
        resources = self.space.allocate, self.space.threads
        is_exact, every = far.slots < far.exact, np.arange(len(far.slots), dtype=np.int32)
        rare = np.where(is_exact | (self.exclusion < 0), -1, every)
        own = numbers.astype(np.int32) if self.counts.reflexive else None
        counts = _core.select_columns(pairs, np.where(is_exact, far.slots, -1), None, *resources)
        observed = _core.select_columns(pairs, rare, own, *resources)
        log_unseen = _core.log_unseen_shares(observed, far.slots, far.frequency_shares, *resources)
        return FarShard(
            rows, self.counts.row_sums[numbers], counts, far.exact, log_unseen, observed
        )

    def _shards(self) -> list[Shard]:
        counts, definition, far = self.counts, self.definition, self.far_field
        rows, columns = counts.shape
        pairs = counts.observed if far else counts.entries or no_entries(rows, counts.dtype)
        assert pairs is not None
        cuts = cut_rows(pairs[0], far.exact + far.clusters if far else columns, columns)
        if far:
            return [
                self.far_shard(cut, np.arange(rows)[cut], take_rows(pairs, cut)) for cut in cuts
            ]
        parts = [(cut, counts.row_sums[cut], take_rows(pairs, cut)) for cut in cuts]
        if definition.negative is not None and definition.smoothing is not None:
            shares = context_shares(definition.column_sums, definition.smoothing).astype(
                counts.dtype
            )
            return [SgnsShard(*part, definition.negative, shares) for part in parts]
        return [SoftmaxShard(*part) for part in parts]

    def _penalise(self, gradient: Array, vectors: Array, out: Array) -> None:
        terms = [gradient.ravel(), vectors.ravel()]
        _core.combine([1, -self.penalty], terms, out.ravel(), self.space.threads)

    def _add(self, term: Array, total: Array) -> None:
        _core.combine([1, 1], [term.ravel(), total.ravel()], total.ravel(), self.space.threads)
