"""How the sum over the contexts is taken: with every term here, or by `far_field`."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from exactvec.linalg.dense import add_to, inner
from exactvec.linalg.partition import no_entries
from exactvec.objective.counts import Counts
from exactvec.objective.definition import Definition
from exactvec.objective.factors import Columns, Factors, Gradients, RowBlock
from exactvec.objective.shards import Placement, Shard, shard_blocks
from exactvec.support.types import Array


class Check(NamedTuple):
    """A normaliser against the whole objective, on a sample of rows, in nats a pair.

    Attributes:
        error, row_error: The mean of the true log Z less its own, and the mean size of that.
        shortfall: What the light pairs truly add to the objective, beyond their stand-in.
        inflation: The far field's, at which `error` would be zero.
    """

    error: float
    row_error: float
    shortfall: float
    inflation: float

    @property
    def correction(self) -> float:
        """From the value to the true one."""
        return self.shortfall - self.error


class Normaliser(ABC):
    """A loss on some counts. Where they are an operator, it leaves out Σ N_ij w_i·c_j."""

    name: str

    def __init__(self, counts: Counts, shard: Shard, place: Placement, threads: int) -> None:
        self._counts, self._evaluate, self._threads = counts, place(shard, threads), threads
        self._log_partition = np.zeros(counts.shape[0])

    @abstractmethod
    def __call__(self, factors: Factors, gradients: Gradients) -> float:
        """The value. The gradients are overwritten."""

    def check(self, factors: Factors) -> Check | None:
        """`factors` are those of the last call. None if nothing is left out."""
        return None

    def _sum(self, words: Array, columns: Columns, gradients: Gradients) -> tuple[float, Columns]:
        """Writes the gradient of W, and leaves that of C ready to be added to."""
        if gradients.contexts is not None and gradients.contexts is not gradients.words:
            gradients.contexts[:] = 0
        rows, of_columns = RowBlock(words, gradients.words, self._log_partition), columns.empty()
        return self._evaluate(rows, columns, of_columns), of_columns

    def _bias_term(self, bias: Array) -> float:
        """Σ N_ij b_j"""
        sums = self._counts.column_sums
        return inner(sums, np.where(sums > 0, bias, 0))


class EveryTerm(Normaliser):
    def __init__(
        self, counts: Counts, definition: Definition, place: Placement, threads: int
    ) -> None:
        rows, loss = counts.shape[0], definition.loss
        entries = counts.entries or no_entries(rows, counts.dtype)
        make = loss.shard_maker(definition.column_sums, counts.dtype)
        super().__init__(counts, make(counts.row_sums, entries, shard_blocks(rows)), place, threads)
        self.name = loss.name

    def __call__(self, factors: Factors, gradients: Gradients) -> float:
        columns = Columns(factors.signed(factors.contexts), factors.bias)
        value, of_columns = self._sum(factors.words, columns, gradients)
        if self._counts.entries is None:
            value += self._bias_term(factors.bias)
            of_columns.bias[:] += self._counts.column_sums
        if gradients.contexts is not None and gradients.bias is not None:
            add_to(gradients.contexts, factors.signed(of_columns.vectors), self._threads)
            gradients.bias[:] = of_columns.bias
        return value
