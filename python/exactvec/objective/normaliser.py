"""How the sum over the contexts is taken: with every term here, or by `far_field`."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from exactvec import tuning
from exactvec.linalg.dense import add_to, inner
from exactvec.objective.counts import Counts
from exactvec.objective.definition import Definition
from exactvec.objective.factors import Columns, Factors, Gradients, RowBlock
from exactvec.objective.shards import Placement, shard_blocks
from exactvec.support.csr import Csr
from exactvec.support.types import Array


class Check(NamedTuple):
    """The true log Z less a normaliser's, on a sample of rows that stands for all the pairs."""

    errors: Array
    repeats: Array

    @property
    def error(self) -> float:
        return float(np.average(self.errors, weights=self.repeats))

    @property
    def row_error(self) -> float:
        return float(np.average(abs(self.errors), weights=self.repeats))

    def least_rise(self, before: "Check") -> float:
        """A lower confidence bound on how much the mean error has risen."""
        rise = Check(self.errors - before.errors, self.repeats)
        variance = np.average(np.square(rise.errors - rise.error), weights=self.repeats)
        return rise.error - tuning.REJECTION_Z_SCORE * math.sqrt(variance / self.repeats.sum())


class Normaliser(ABC):
    """A loss on some counts. Where they are an operator, it leaves out Σ N_ij w_i·c_j."""

    name: str

    def __init__(self, counts: Counts, threads: int) -> None:
        self._counts, self._threads = counts, threads
        self._log_partition = np.zeros(counts.shape[0])

    @abstractmethod
    def __call__(self, factors: Factors, gradients: Gradients) -> float:
        """The value. The gradients are overwritten."""

    def check(self, factors: Factors) -> Check | None:
        """`factors` are those of the last call. None if nothing is left out."""
        return None

    def shortfall(self, factors: Factors) -> float:
        """The light pairs' true term, less its low-rank approximation."""
        return 0.0

    def _clear_contexts(self, gradients: Gradients) -> None:
        """Leaves the gradient of C ready to be added to, once that of W has been written."""
        if gradients.contexts is not None and gradients.contexts is not gradients.words:
            gradients.contexts[:] = 0

    def _bias_term(self, bias: Array) -> float:
        """Σ N_ij b_j"""
        sums = self._counts.column_sums
        return inner(sums, np.where(sums > 0, bias, 0))


class EveryTerm(Normaliser):
    def __init__(
        self, counts: Counts, definition: Definition, place: Placement, threads: int
    ) -> None:
        rows, loss = counts.shape[0], definition.loss
        entries = counts.entries or Csr.empty(rows, counts.dtype)
        make = loss.shard_maker(definition.column_sums, counts.dtype)
        super().__init__(counts, threads)
        self._evaluate = place(make(counts.row_sums, entries, shard_blocks(rows)), threads)
        self.name = loss.name

    def __call__(self, factors: Factors, gradients: Gradients) -> float:
        columns = Columns(factors.signed(factors.contexts), factors.bias)
        self._clear_contexts(gradients)
        rows = RowBlock(factors.words, gradients.words, self._log_partition)
        value = self._evaluate(rows, columns, grad_columns := columns.empty())
        if self._counts.entries is None:
            value += self._bias_term(factors.bias)
            grad_columns.bias[:] += self._counts.column_sums
        if gradients.contexts is not None and gradients.bias is not None:
            add_to(gradients.contexts, factors.signed(grad_columns.vectors), self._threads)
            gradients.bias[:] = grad_columns.bias
        return value
