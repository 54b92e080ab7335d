"""The objective as a sum over fixed runs of rows, which give the same bits wherever they run."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from exactvec import tuning
from exactvec.linalg.dense import add_to
from exactvec.support.types import Array, SparseRows


class RowBlock(NamedTuple):
    """Some rows of W, with room for their gradient and their log Z.

    In a far field, `log_partition` comes with the log of each row's observed terms.
    """

    words: Array
    of_words: Array
    log_partition: Array

    def take(self, rows: slice) -> "RowBlock":
        return RowBlock(*(part[rows] for part in self))


class Columns(NamedTuple):
    """What every row meets, or a gradient of the same shapes: C and b, or a far field's anchors."""

    vectors: Array
    bias: Array

    @property
    def size(self) -> int:
        return sum(part.size for part in self)

    def views_of(self, flat: Array) -> "Columns":
        """Cut a flat array of `size` numbers into these shapes."""
        pieces = np.split(flat, np.cumsum([part.size for part in self])[:-1])
        return Columns(
            *(piece.reshape(part.shape) for piece, part in zip(pieces, self, strict=True))
        )


@dataclass(frozen=True)
class Shard(ABC):
    rows: slice
    row_sums: Array
    entries: SparseRows

    @abstractmethod
    def evaluate(
        self, rows: RowBlock, columns: Columns, of_columns: Columns, threads: int
    ) -> float:
        """The value for these rows of W. Both gradients are overwritten."""


class ShardSum(Protocol):
    def __call__(self, rows: RowBlock, columns: Columns, of_columns: Array) -> float:
        """Add the shards' values, and their flat gradients of the columns, from first to last."""


# Takes shards and threads, and puts them where they will be evaluated.
Placement = Callable[[Sequence[Shard], int], ShardSum]


class LocalShardSum:
    def __init__(self, shards: Sequence[Shard], threads: int) -> None:
        self._shards, self._threads = shards, threads
        self._partial = np.empty(0)

    def __call__(self, rows: RowBlock, columns: Columns, of_columns: Array) -> float:
        if self._partial.shape != of_columns.shape:
            self._partial = np.empty_like(of_columns)
        value = 0.0
        for index, shard in enumerate(self._shards):
            out = columns.views_of(self._partial if index else of_columns)
            value += shard.evaluate(rows.take(shard.rows), columns, out, self._threads)
            if index:
                add_to(of_columns, self._partial, self._threads)
        return value


def cut_rows(starts: Array, anchors: int, contexts: int) -> list[slice]:
    """Runs of rows with about equal work. Only the problem decides them."""
    rows = len(starts) - 1
    work = tuning.ENTRY_COST * starts + anchors * np.arange(rows + 1)
    count = max(
        1, min(work[-1] // (tuning.WORK_PER_CONTEXT * contexts), rows // tuning.FEWEST_ROWS)
    )
    even = np.searchsorted(work, np.arange(1, count) * work[-1] // count)
    cuts = [
        0,
        *(min(round(row / tuning.FEWEST_ROWS) * tuning.FEWEST_ROWS, rows) for row in even.tolist()),
        rows,
    ]
    return [slice(first, last) for first, last in pairwise(cuts) if first < last]


def take_rows(matrix: SparseRows, rows: slice) -> SparseRows:
    """A view that holds these rows alone, so that it can be sent to a worker."""
    starts, columns, values = matrix
    first, last = starts[rows.start], starts[rows.stop]
    return starts[rows.start : rows.stop + 1] - first, columns[first:last], values[first:last]
