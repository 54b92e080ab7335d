"""How the sum over the contexts is taken: with every term here, or by `far_field`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from exactvec.linalg.partition import no_entries
from exactvec.objective.counts import Counts
from exactvec.objective.definition import Definition
from exactvec.objective.parameters import Factors
from exactvec.objective.shards import Columns, Placement, Shard, cut_rows, take_rows
from exactvec.support.types import Array


class Normaliser(ABC):
    """A loss on some counts. Where they are an operator, it leaves out Σ N_ij x_ij."""

    name: str

    def __init__(self, shards: Sequence[Shard], place: Placement, threads: int) -> None:
        self._sum_shards, self._threads = place(shards, threads), threads
        self._of_columns = np.empty(0)

    @abstractmethod
    def __call__(self, factors: Factors, of_words: Array) -> tuple[float, Factors]:
        """The value and its gradients, which are valid until the next call."""

    def error(self, factors: Factors) -> tuple[float, float] | tuple[None, None]:
        """The mean of the true log Z less this one's, and of its size, in nats a pair."""
        return None, None

    def _sum(self, words: Array, columns: Columns, of_words: Array) -> tuple[float, Columns]:
        if self._of_columns.size != columns.size:
            self._of_columns = np.empty(columns.size, words.dtype)
        return self._sum_shards(words, columns, of_words, self._of_columns), columns.views_of(
            self._of_columns
        )


class EveryTerm(Normaliser):
    def __init__(
        self, counts: Counts, definition: Definition, place: Placement, threads: int
    ) -> None:
        (rows, columns), loss = counts.shape, definition.loss
        entries = counts.entries or no_entries(rows, counts.dtype)
        make = loss.shard_maker(definition.column_sums, counts.dtype)
        cuts = cut_rows(entries[0], columns, columns)
        shards = [make(cut, counts.row_sums[cut], take_rows(entries, cut)) for cut in cuts]
        super().__init__(shards, place, threads)
        self.name = loss.name

    def __call__(self, factors: Factors, of_words: Array) -> tuple[float, Factors]:
        words, contexts, bias = factors
        columns = Columns(contexts, bias, contexts[:0], bias[:0], bias[:0])
        value, of_columns = self._sum(words, columns, of_words)
        return value, Factors(of_words, of_columns.contexts, of_columns.bias)
