"""The softmax with its frequent contexts and observed pairs exact, and the rest expanded."""

from dataclasses import dataclass

import numpy as np

from exactvec import _core
from exactvec.linalg.partition import blocked_partition
from exactvec.objective.counts import Counts
from exactvec.objective.definition import Definition
from exactvec.objective.far_field.anchors import Anchors, Expansion
from exactvec.objective.normaliser import Normaliser
from exactvec.objective.parameters import Factors
from exactvec.objective.shards import Columns, Placement, Shard, cut_rows, take_rows
from exactvec.support.resources import Resources
from exactvec.support.types import Array, SparseRows

# The far field's error is measured on so many rows.
SAMPLE_ROWS = 768


class FarField(Normaliser):
    def __init__(
        self, counts: Counts, definition: Definition, place: Placement, resources: Resources
    ) -> None:
        assert counts.observed is not None and definition.clusters is not None
        self._counts, self._resources, self._present = counts, resources, definition.column_sums > 0
        self._expansion = far = Expansion(definition.clusters, definition.column_sums)
        rows, columns = counts.shape
        shards = [
            self._shard(cut, np.arange(rows)[cut], take_rows(counts.observed, cut))
            for cut in cut_rows(counts.observed[0], far.exact + far.clusters, columns)
        ]
        super().__init__(shards, place, resources.threads)
        sizes = f"{far.exact:,} exact contexts, {far.clusters:,} clusters"
        self.name = f"softmax with a far field ({sizes})"

    def __call__(self, factors: Factors, of_words: Array) -> tuple[float, Factors]:
        columns, anchors = self._columns(factors)
        value, of_columns = self._sum(factors.words, columns, of_words)
        self._expansion.add_gradient(factors.contexts, anchors, of_columns, self._threads)
        return value, Factors(of_words, of_columns.contexts, of_columns.bias)

    def error(self, factors: Factors) -> tuple[float, float]:
        assert self._counts.observed is not None
        rows, repeats = self._counts.sample_rows(SAMPLE_ROWS)
        words, columns = factors.words[rows], self._columns(factors)[0]
        exact = blocked_partition(words, columns.contexts, self._threads, False, columns.bias)[0]
        shard = self._shard(slice(None), rows, _pick(self._counts.observed, rows))
        unused = np.empty_like(words), columns.views_of(np.empty(columns.size, words.dtype))
        errors = exact - shard.evaluate_with_partition(words, columns, *unused, self._threads)[1]
        mean, size = (float(np.average(x, weights=repeats)) for x in (errors, abs(errors)))
        return mean, size

    def _columns(self, factors: Factors) -> tuple[Columns, Anchors]:
        _, contexts, bias = factors
        anchors = self._expansion.anchors(contexts, bias, self._threads)
        stretches = anchors.stretches[self._expansion.exact :].astype(bias.dtype)
        return Columns(contexts, bias, anchors.vectors, anchors.bias, stretches), anchors

    def _shard(self, rows: slice, numbers: Array, pairs: SparseRows) -> "FarShard":
        """`numbers` says which of the rows of the counts `pairs` holds."""
        far, own = self._expansion, self._counts.own
        resources = self._resources.allocate, self._resources.threads
        is_exact, every = far.slots < far.exact, np.arange(len(far.slots), dtype=np.int32)
        rare = np.where(is_exact | ~self._present, -1, every)
        counts = _core.select_columns(pairs, np.where(is_exact, far.slots, -1), None, *resources)
        observed = _core.select_columns(
            pairs, rare, None if own is None else own[numbers], *resources
        )
        log_unseen = _core.log_unseen_shares(observed, far.slots, far.frequency_shares, *resources)
        sums = self._counts.row_sums[numbers]
        return FarShard(rows, sums, counts, far.exact, log_unseen, observed)


@dataclass(frozen=True)
class FarShard(Shard):
    """`counts` are on the `exact` anchors, and `observed` on the other contexts."""

    exact: int
    log_unseen: SparseRows
    observed: SparseRows

    def evaluate(
        self, words: Array, columns: Columns, of_words: Array, of_columns: Columns, threads: int
    ) -> float:
        return self.evaluate_with_partition(words, columns, of_words, of_columns, threads)[0]

    def evaluate_with_partition(
        self, words: Array, columns: Columns, of_words: Array, of_columns: Columns, threads: int
    ) -> tuple[float, Array]:
        log_z = np.empty(len(words))
        far = *columns[2:], self.exact, self.counts, self.log_unseen
        near = *columns[:2], self.observed, self.row_sums, log_z
        out = (of_words, *of_columns[2:4]), (of_words, *of_columns[:2]), of_columns.stretches
        return _core.far_softmax(words, *far, *near, *out, threads), log_z


def _pick(matrix: SparseRows, rows: Array) -> SparseRows:
    starts, columns, values = matrix
    runs = [slice(starts[row], starts[row + 1]) for row in rows]
    return (
        np.concatenate([[0], np.cumsum(starts[rows + 1] - starts[rows])]),
        np.concatenate([columns[run] for run in runs]),
        np.concatenate([values[run] for run in runs]),
    )
