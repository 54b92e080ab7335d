"""How the sum over the contexts is taken: with every term here, or by `far_field`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from exactvec.linalg.partition import no_entries
from exactvec.objective.counts import Counts
from exactvec.objective.definition import Definition
from exactvec.objective.parameters import Factors
from exactvec.objective.shards import Columns, Placement, RowBlock, Shard, cut_rows, take_rows
from exactvec.support.types import Array


class Normaliser(ABC):
    """A loss on some counts. Where they are an operator, it leaves out Σ N_ij w_i·c_j."""

    name: str

    def __init__(
        self, counts: Counts, shards: Sequence[Shard], place: Placement, threads: int
    ) -> None:
        self._counts, self._sum_shards, self._threads = counts, place(shards, threads), threads
        self._log_partition, self._of_columns = np.zeros(counts.shape[0]), np.empty(0)

    @abstractmethod
    def __call__(self, factors: Factors, of_words: Array) -> tuple[float, Factors]:
        """The value and its gradients, which are valid until the next call."""

    def error(self, factors: Factors) -> tuple[float, float] | None:
        """The mean of the true log Z less this one's, and of its size, in nats a pair.

        `factors` are those of the last call.
        """
        return None

    def _sum(self, words: Array, columns: Columns, of_words: Array) -> tuple[float, Columns]:
        if self._of_columns.size != columns.size:
            self._of_columns = np.empty(columns.size, words.dtype)
        value = self._sum_shards(
            RowBlock(words, of_words, self._log_partition), columns, self._of_columns
        )
        return value, columns.views_of(self._of_columns)

    def _bias_term(self, bias: Array) -> float:
        """Σ N_ij b_j"""
        sums = self._counts.column_sums
        return float((sums * np.where(sums > 0, bias, 0)).sum())


class EveryTerm(Normaliser):
    def __init__(
        self, counts: Counts, definition: Definition, place: Placement, threads: int
    ) -> None:
        (rows, columns), loss = counts.shape, definition.loss
        entries = counts.entries or no_entries(rows, counts.dtype)
        make = loss.shard_maker(definition.column_sums, counts.dtype)
        cuts = cut_rows(entries[0], columns, columns)
        shards = [make(cut, counts.row_sums[cut], take_rows(entries, cut)) for cut in cuts]
        super().__init__(counts, shards, place, threads)
        self.name = loss.name

    def __call__(self, factors: Factors, of_words: Array) -> tuple[float, Factors]:
        words, contexts, bias = factors
        value, of_columns = self._sum(words, Columns(contexts, bias), of_words)
        if self._counts.entries is None:
            value += self._bias_term(bias)
            of_columns.bias[:] += self._counts.column_sums
        return value, Factors(of_words, of_columns.vectors, of_columns.bias)
