"""The losses: all that differs between the softmax and negative sampling.

A loss's fields are the settings that it alone takes, with their defaults.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, ClassVar

import numpy as np

from exactvec import _core
from exactvec.linalg.dense import inner
from exactvec.objective.counts import Counts, context_probabilities
from exactvec.objective.factors import Columns, Factors, RowBlock
from exactvec.objective.shards import Shard
from exactvec.support.errors import InputError, check_non_negative
from exactvec.support.types import Array


@dataclass(frozen=True)
class Loss(ABC):
    """What a method maximises, apart from the penalty.

    Attributes:
        normalised: Whether it has a log Z, and so a bias, and can take a far field. Any other loss
            is nonlinear in the counts, so it needs every entry of the matrix.
    """

    normalised: ClassVar[bool]

    @property
    @abstractmethod
    def name(self) -> str:
        """In a report, when every term is kept."""

    @abstractmethod
    def shard_maker(self, column_sums: Array, dtype: np.dtype[Any]) -> Callable[..., Shard]:
        """A constructor of its shard, which takes the fields of `Shard`."""

    @abstractmethod
    def baseline(self, counts: Counts) -> float:
        """The value of knowing the contexts' frequencies and nothing else."""

    def adapt_start(self, counts: Counts, start: Factors) -> None:
        """Change, in place, a start that was made for the softmax."""
        return

    def log_prior(self, bias: Array, column_sums: Array) -> Array:
        """What to add to w·c for log p(context | key), up to a constant."""
        return bias


@dataclass(frozen=True)
class Softmax(Loss):
    normalised = True
    name = "full softmax"

    def shard_maker(self, column_sums: Array, dtype: np.dtype[Any]) -> Callable[..., Shard]:
        return SoftmaxShard

    def baseline(self, counts: Counts) -> float:
        sums = counts.column_sums[counts.column_sums > 0]
        return inner(sums, np.log(sums / counts.total))


class SoftmaxShard(Shard):
    def evaluate(
        self, rows: RowBlock, columns: Columns, grad_columns: Columns, threads: int
    ) -> float:
        factors, out = (rows.words, *columns), (rows.grad_words, *grad_columns)
        counts = self.entries, self.row_sums, rows.log_partition
        return _core.softmax(*factors, *counts, out, self.blocks, threads)


@dataclass(frozen=True)
class NegativeSampling(Loss):
    negative: float = 5.0
    smoothing: float = 0.75

    normalised = False

    def __post_init__(self) -> None:
        check_non_negative("negative", self.negative)
        check_non_negative("smoothing", self.smoothing)
        if self.negative == 0:
            raise InputError("negative must be above zero")
        if self.smoothing > 1:
            raise InputError(f"smoothing must be from 0 to 1; got {self.smoothing}")

    @property
    def name(self) -> str:
        return f"exact negative sampling (k = {self.negative:g})"

    def shard_maker(self, column_sums: Array, dtype: np.dtype[Any]) -> Callable[..., Shard]:
        probabilities = context_probabilities(column_sums, self.smoothing).astype(dtype)
        return partial(SgnsShard, negative=self.negative, probabilities=probabilities)

    def baseline(self, counts: Counts) -> float:
        k = self.negative  # Every logit is −log k.
        return -counts.total * float(np.log1p(k) + k * np.log1p(1 / k))

    def adapt_start(self, counts: Counts, start: Factors) -> None:
        """There is no bias, so the weakest dimension takes the shift, about −log k."""
        start.bias[:] = 0
        if start.words.shape[1] > 1:
            root = np.sqrt(np.log1p(self.negative))
            start.words[:, -1] = root * (counts.row_sums > 0)
            start.contexts[:, -1] = -root * (counts.column_sums > 0)

    def log_prior(self, bias: Array, column_sums: Array) -> Array:
        """w·c is the log odds against the noise's q."""
        noise = context_probabilities(column_sums, self.smoothing)
        return np.asarray(bias + np.log(np.where(noise > 0, noise, 1)), bias.dtype)


@dataclass(frozen=True)
class SgnsShard(Shard):
    negative: float
    probabilities: Array

    def evaluate(
        self, rows: RowBlock, columns: Columns, grad_columns: Columns, threads: int
    ) -> float:
        grad_columns.bias[:] = 0
        counts = self.entries, self.negative * self.row_sums, self.probabilities
        out = rows.grad_words, grad_columns.vectors, None
        return _core.sgns(rows.words, columns.vectors, *counts, out, self.blocks, threads)


# Each method's loss. The method "spectral" stops at the start, and reports the softmax there.
LOSSES: dict[str, type[Loss]] = {"softmax": Softmax, "sgns": NegativeSampling, "spectral": Softmax}


def loss_of(settings: Any) -> Loss:
    """The loss of `settings.method`, with each of its own settings that is not None there."""
    kind = LOSSES[settings.method]
    given = {each.name: getattr(settings, each.name) for each in fields(kind)}
    return kind(**{name: value for name, value in given.items() if value is not None})
