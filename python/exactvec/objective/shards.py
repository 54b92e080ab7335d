"""The objective as a sum over fixed runs of rows, which give the same bits wherever they run."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from exactvec import _core, tuning
from exactvec.objective.factors import Columns, RowBlock
from exactvec.support.csr import Csr
from exactvec.support.types import Array


@dataclass(frozen=True)
class Shard(ABC):
    """The loss on a range of rows. A fit builds one for all its rows, which workers `split`.

    Attributes:
        blocks: Each run of this many blocks of rows is summed separately, as on a worker.
    """

    row_sums: Array
    entries: Csr
    blocks: int

    @abstractmethod
    def evaluate(
        self, rows: RowBlock, columns: Columns, grad_columns: Columns, threads: int
    ) -> float:
        """The value for these rows of W. Both gradients are overwritten."""

    def split(self) -> list[tuple[slice, "Shard"]]:
        """A shard for each run of rows, with the slice that it covers."""
        rows, size = len(self.row_sums), self.blocks * _core.BLOCK_ROWS
        cuts = [slice(first, min(first + size, rows)) for first in range(0, rows, size)]
        return [
            (cut, replace(self, row_sums=self.row_sums[cut], entries=self.entries.take(cut)))
            for cut in cuts
        ]


def shard_blocks(rows: int) -> int:
    """The blocks in a shard. It depends on the rows alone, so the workers cannot change a bit."""
    return math.ceil(max(rows / tuning.MOST_SHARDS, tuning.FEWEST_ROWS) / _core.BLOCK_ROWS)


# Takes rows, columns and room for the columns' gradient, and returns the value.
Evaluator = Callable[[RowBlock, Columns, Columns], float]
# Takes a shard and threads, and puts it where it will be evaluated.
Placement = Callable[[Shard, int], Evaluator]


def in_this_process(shard: Shard, threads: int) -> Evaluator:
    return partial(shard.evaluate, threads=threads)
