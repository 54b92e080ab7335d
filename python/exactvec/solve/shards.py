"""The objective as a sum over fixed runs of rows, which give the same bits wherever they run."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from exactvec import _core
from exactvec.support.types import Array, SparseRows

# An observed pair costs about this many logits of the tile loop.
ENTRY_COST = 6
# Adding up a shard's gradient costs about 8 logits a context, so this keeps it near 1%.
WORK_PER_CONTEXT = 800
# Enough for 32 threads to have a block each. Shards are cut at multiples of it, so that none idles.
FEWEST_ROWS = 3072


class Side(NamedTuple):
    """What every shard reads besides its own rows of W, or a gradient of the same shapes.

    Without a far field there are no anchors.
    """

    contexts: Array
    bias: Array
    anchors: Array
    anchor_bias: Array
    stretches: Array

    @property
    def size(self) -> int:
        return sum(part.size for part in self)

    def views_of(self, flat: Array) -> "Side":
        """Cut a flat array of `size` numbers into these shapes."""
        pieces = np.split(flat, np.cumsum([part.size for part in self])[:-1])
        return Side(*(piece.reshape(part.shape) for piece, part in zip(pieces, self, strict=True)))


@dataclass(frozen=True)
class Shard(ABC):
    rows: slice
    row_sums: Array
    counts: SparseRows

    @abstractmethod
    def evaluate(
        self, words: Array, side: Side, of_words: Array, of_side: Side, threads: int
    ) -> float:
        """The value for these rows of W. Both gradients are overwritten."""


@dataclass(frozen=True)
class SoftmaxShard(Shard):
    def evaluate(
        self, words: Array, side: Side, of_words: Array, of_side: Side, threads: int
    ) -> float:
        out = of_words, of_side.contexts, of_side.bias
        rows = self.counts, self.row_sums, np.empty(len(words))
        return _core.softmax(words, side.contexts, side.bias, *rows, out, threads)


@dataclass(frozen=True)
class FarShard(Shard):
    """`counts` are on the `exact` anchors, and `observed` on the other contexts."""

    exact: int
    log_unseen: SparseRows
    observed: SparseRows

    def evaluate(
        self, words: Array, side: Side, of_words: Array, of_side: Side, threads: int
    ) -> float:
        return self.evaluate_with_partition(words, side, of_words, of_side, threads)[0]

    def evaluate_with_partition(
        self, words: Array, side: Side, of_words: Array, of_side: Side, threads: int
    ) -> tuple[float, Array]:
        log_z = np.empty(len(words))
        value = _core.far_softmax(
            words,
            side.anchors,
            side.anchor_bias,
            side.stretches,
            self.exact,
            self.counts,
            self.log_unseen,
            side.contexts,
            side.bias,
            self.observed,
            self.row_sums,
            log_z,
            (of_words, of_side.anchors, of_side.anchor_bias),
            (of_words, of_side.contexts, of_side.bias),
            of_side.stretches,
            threads,
        )
        return value, log_z


@dataclass(frozen=True)
class SgnsShard(Shard):
    negative: float
    shares: Array

    def evaluate(
        self, words: Array, side: Side, of_words: Array, of_side: Side, threads: int
    ) -> float:
        of_side.bias[:] = 0
        noise = self.negative * self.row_sums, self.shares
        out = of_words, of_side.contexts, None
        return _core.sgns(words, side.contexts, self.counts, *noise, out, threads)


class ShardSum(Protocol):
    def __call__(self, words: Array, side: Side, of_words: Array, of_side: Array) -> float:
        """Add the shards' values, and their flat gradients of the side, from first to last."""


class LocalShardSum:
    def __init__(self, shards: Sequence[Shard], threads: int) -> None:
        self._shards, self._threads = shards, threads
        self._partial = np.empty(0)

    def __call__(self, words: Array, side: Side, of_words: Array, of_side: Array) -> float:
        if self._partial.shape != of_side.shape:
            self._partial = np.empty_like(of_side)
        value = 0.0
        for index, shard in enumerate(self._shards):
            out = side.views_of(self._partial if index else of_side)
            value += shard.evaluate(
                words[shard.rows], side, of_words[shard.rows], out, self._threads
            )
            if index:
                _core.combine([1, 1], [of_side, self._partial], of_side, self._threads)
        return value


def cut_rows(starts: Array, anchors: int, contexts: int) -> list[slice]:
    """Runs of rows with about equal work. Only the problem decides them."""
    rows = len(starts) - 1
    work = ENTRY_COST * starts + anchors * np.arange(rows + 1)
    count = max(1, min(work[-1] // (WORK_PER_CONTEXT * contexts), rows // FEWEST_ROWS))
    even = np.searchsorted(work, np.arange(1, count) * work[-1] // count)
    cuts = [0, *(min(round(row / FEWEST_ROWS) * FEWEST_ROWS, rows) for row in even.tolist()), rows]
    return [slice(first, last) for first, last in pairwise(cuts) if first < last]


def take_rows(matrix: SparseRows, rows: slice) -> SparseRows:
    """A view that holds these rows alone, so that it can be sent to a worker."""
    starts, columns, values = matrix
    first, last = starts[rows.start], starts[rows.stop]
    return starts[rows.start : rows.stop + 1] - first, columns[first:last], values[first:last]
