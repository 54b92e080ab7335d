"""The parameterisations: how the one flat array that the solver moves gives W, C and b."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.dense import reciprocal, squared_lengths
from exactvec.objective.counts import Counts
from exactvec.objective.factors import Factors, Gradients
from exactvec.support.types import Array


@dataclass(frozen=True)
class RowMetric:
    """A diagonal preconditioner: a factor for each row, and for each bias.

    Row i of W curves by r_i·Cov(C) + λ, under its own predictions. That covariance grows
    with |w_i|², since a long vector picks out a tight group of contexts. That matters more than its
    shape: whole d × d blocks took as many evaluations. C is alike; b_j curves by c_j.
    """

    row_factors: Array
    dim: int
    bias_factors: Array
    threads: int

    def apply(self, vector: Array) -> None:
        rows, bias = self._split(vector)
        _core.scale_rows(rows, self.row_factors, None, self.threads)
        bias *= self.bias_factors

    def squared_norm(self, vector: Array) -> float:
        rows, bias = self._split(vector)
        squares = squared_lengths(rows, self.threads)
        return float((squares * self.row_factors).sum() + (bias * self.bias_factors * bias).sum())

    def limit(self, step: Array) -> None:
        (rows, bias), longest = self._split(step), tuning.LONGEST_STEP
        lengths = np.sqrt(squared_lengths(rows, self.threads))
        _core.scale_rows(rows, longest / np.maximum(lengths, longest), None, self.threads)
        np.clip(bias, -longest, longest, out=bias)

    def _split(self, vector: Array) -> tuple[Array, Array]:
        size = len(self.row_factors) * self.dim
        return vector[:size].reshape(-1, self.dim), vector[size:]


class Spread(NamedTuple):
    """The squared length and the weight of each row of W, or of C."""

    squares: Array
    sums: Array


def row_factors(own: Spread, other: Spread, dim: int, penalty: float) -> Array:
    entry = max((other.squares * other.sums).sum() / other.sums.sum() / dim, tuning.SMALLEST_SQUARE)
    return reciprocal(own.sums * (tuning.SHORT_ROW + own.squares) * entry + penalty)


@dataclass(frozen=True)
class Parameterisation(ABC):
    """A point is rows of `dim` numbers, which are penalised and begin with W; then any bias."""

    rows: int
    dim: int
    # How often the penalty counts each row.
    copies: ClassVar[int] = 1

    def words(self, point: Array) -> Array:
        return point[: self.rows * self.dim].reshape(self.rows, self.dim)

    def vectors(self, point: Array) -> Array:
        """The part that is penalised."""
        return point

    @abstractmethod
    def split(self, point: Array) -> Factors:
        """An empty column's bias is 0 here."""

    def gradients(self, gradient: Array) -> Gradients:
        """Views of the flat gradient."""
        return Gradients(*self.split(gradient)[:3])

    @abstractmethod
    def metric(self, point: Array, counts: Counts, penalty: float, threads: int) -> RowMetric: ...


@dataclass(frozen=True)
class Free(Parameterisation):
    """W, C and b all move."""

    columns: int

    def vectors(self, point: Array) -> Array:
        return point[: -self.columns]

    def split(self, point: Array) -> Factors:
        contexts = point[self.rows * self.dim : -self.columns].reshape(self.columns, self.dim)
        return Factors(self.words(point), contexts, point[-self.columns :])

    def metric(self, point: Array, counts: Counts, penalty: float, threads: int) -> RowMetric:
        words, contexts = self.split(point)[:2]
        rows = Spread(squared_lengths(words, threads), counts.row_sums)
        columns = Spread(squared_lengths(contexts, threads), counts.column_sums)
        factors = [row_factors(*x, self.dim, penalty) for x in [(rows, columns), (columns, rows)]]
        return RowMetric(np.concatenate(factors), self.dim, reciprocal(counts.column_sums), threads)


@dataclass(frozen=True)
class Tied(Parameterisation):
    """C = W·diag(signs): the paper's one matrix. Keys that meet but differ do so on the −1 axes."""

    signs: Array
    copies = 2

    def vectors(self, point: Array) -> Array:
        return point[: -self.rows]

    def split(self, point: Array) -> Factors:
        words = self.words(point)
        return Factors(words, words, point[-self.rows :], self.signs.astype(words.dtype))

    def metric(self, point: Array, counts: Counts, penalty: float, threads: int) -> RowMetric:
        rows = Spread(squared_lengths(self.words(point), threads), counts.row_sums)
        factors = row_factors(rows, rows, self.dim, penalty) / 2
        return RowMetric(factors, self.dim, reciprocal(counts.column_sums), threads)


@dataclass(frozen=True)
class FixedContexts(Parameterisation):
    """Only W moves, which makes the objective concave."""

    contexts: Array
    bias: Array
    spread: Spread

    def split(self, point: Array) -> Factors:
        return Factors(self.words(point), self.contexts, self.bias)

    def gradients(self, gradient: Array) -> Gradients:
        return Gradients(self.words(gradient))

    def metric(self, point: Array, counts: Counts, penalty: float, threads: int) -> RowMetric:
        rows = Spread(squared_lengths(self.words(point), threads), counts.row_sums)
        factors = row_factors(rows, self.spread, self.dim, penalty)
        return RowMetric(factors, self.dim, np.empty(0), threads)
