"""A PyTorch device as a place for shards and counts."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import torch

from exactvec import tuning
from exactvec.linalg.sparse import Products, TwoSided
from exactvec.matrices.walks import WalkWeights
from exactvec.matrices.weights import Weights
from exactvec.objective.device import counts, terms
from exactvec.objective.device.counts import DeviceMatrix, DeviceWalks, StreamedRows, upload
from exactvec.objective.factors import Columns, RowBlock
from exactvec.objective.losses import SgnsShard
from exactvec.objective.shards import Evaluator, Shard
from exactvec.support.csr import Csr
from exactvec.support.errors import InputError, option
from exactvec.support.resources import Resources, available_memory, size_text
from exactvec.support.types import Array

# How many arrays the size of W and C together, and of a block of logits, an evaluation holds.
VECTOR_COPIES, BLOCK_COPIES = 5, 5


class Device:
    """The solver stays on the host. Each evaluation sends W and C, and fetches their gradients.

    Args:
        rounds: Whether the fit can tolerate float16, which a fit to convergence cannot.
    """

    def __init__(self, name: Any, rounds: bool = False) -> None:
        self._rounds, self._reserved = rounds, 0
        self._matrices: WeakValueDictionary[int, DeviceMatrix] = WeakValueDictionary()
        try:
            self.device = torch.device(name)
            one = Csr(np.arange(2), np.zeros(1, np.int32), np.ones(1, np.float32))
            self.sparse(TwoSided(one, 1, Resources())).times(np.ones((1, 1)))
        except (RuntimeError, AssertionError, TypeError, ImportError) as error:
            raise InputError(
                f"PyTorch {torch.__version__} cannot use the device {name}: "
                f"{str(error).splitlines()[0]}; leave out {option('device')} to use the CPU"
            ) from error

    @contextmanager
    def in_use(self, threads: int) -> Iterator[None]:
        before = torch.get_num_threads()
        torch.set_num_threads(threads)
        try:
            yield
        except torch.OutOfMemoryError as error:
            raise MemoryError(f"on {self.device}: {str(error).splitlines()[0]}") from error
        finally:
            torch.set_num_threads(before)

    def reserve(self, rows: int, columns: int, dim: int, dtype: np.dtype[Any]) -> None:
        """Keep room for an evaluation, and refuse a fit that has none. The counts get the rest."""
        logits = min(rows * columns, max(terms.BLOCK_LOGITS, columns))
        vectors = (rows + columns) * (dim + tuning.OVERSAMPLING)
        numbers = VECTOR_COPIES * vectors + BLOCK_COPIES * logits
        piece = min(rows * columns, counts.PIECE_ENTRIES) * (12 + dtype.itemsize)
        self._reserved = numbers * dtype.itemsize + piece
        if self._reserved > (free := self.free_bytes()):
            raise InputError(
                f"fitting {rows:,} keys and {columns:,} contexts at dim {dim} needs "
                f"{size_text(self._reserved)} on {self.device}, which has {size_text(free)} free; "
                f"lower {option('dim')}, keep fewer keys, or leave out {option('device')}"
            )

    def free_bytes(self) -> int:
        if self.device.type != "cuda":
            return available_memory()
        cached = torch.cuda.memory_reserved(self.device) - torch.cuda.memory_allocated(self.device)
        return int(torch.cuda.mem_get_info(self.device)[0] + cached)

    def sparse(self, matrix: TwoSided) -> DeviceMatrix:
        """A shard finds the counts here that its fit has already sent."""
        sent = DeviceMatrix(matrix, self.device, self._send)
        return self._matrices.setdefault(id(matrix.rows.data), sent)

    def operator(self, weights: Weights, dtype: np.dtype[Any]) -> Products | None:
        """None for an operator whose products are known to the host alone."""
        if isinstance(weights, WalkWeights):
            return DeviceWalks(weights, dtype, self.device, self._send)
        return None

    def place(self, shard: Shard, threads: int) -> Evaluator:
        sums = upload(shard.row_sums, self.device)

        @cache  # The counts stay on the device for as long as they are held here.
        def matrix(columns: int) -> DeviceMatrix:
            return self.sparse(TwoSided(shard.entries, columns, Resources(threads)))

        def evaluate(rows: RowBlock, columns: Columns, grad_columns: Columns) -> float:
            words, contexts, bias = (upload(x, self.device) for x in (rows.words, *columns))
            sent = matrix(len(bias))
            if isinstance(shard, SgnsShard):
                noise = shard.negative * sums, upload(shard.probabilities, self.device)
                value, *results = terms.negative_sampling(words, contexts, sent.rows, *noise)
                grad_columns.bias[:] = 0
            else:
                value, *results = self._softmax(sent, sums, words, contexts, bias)
            outputs: list[Array] = [rows.grad_words, *grad_columns, rows.log_partition]
            for out, result in zip(outputs, results, strict=False):
                torch.from_numpy(out).copy_(result)
            return float(value)

        return evaluate

    def fuses(self, words: torch.Tensor, contexts: torch.Tensor) -> bool:
        """A small problem would not repay the seconds that compiling takes."""
        return (
            self._rounds
            and words.is_cuda
            and words.dtype == torch.float32
            and words.shape[1] + 2 <= terms.MOST_WIDTH
            and len(words) * len(contexts) > tuning.FULL_LIMIT**2
        )

    def _softmax(
        self, matrix: DeviceMatrix, sums: Any, words: Any, contexts: Any, bias: Any
    ) -> Any:
        if self.fuses(words, contexts):
            # The linear term gets the rounded vectors too, so the value is that of a nearby point.
            words, contexts = words.half().float(), contexts.half().float()
            expected = terms.softmax_by_attention(words, contexts, bias, sums)
        else:
            expected = terms.softmax_by_blocks(words, contexts, bias, sums)
        # A column of ones beside W gives the column sums.
        by_row = matrix.rows @ contexts
        by_column = matrix.transpose @ torch.nn.functional.pad(words, (0, 1), value=1)
        totals = by_column[:, -1]
        value = (by_row * words).sum(dtype=torch.float64) - sums @ expected.log_partition
        value += torch.where(totals > 0, totals * bias, 0).sum(dtype=torch.float64)
        grad_columns = by_column[:, :-1] - expected.words, totals - expected.counts
        return value, by_row - expected.contexts, *grad_columns, expected.log_partition

    def _send(self, rows: Csr, columns: int) -> StreamedRows:
        def has_room(size: int) -> bool:
            return size + self._reserved <= self.free_bytes()

        return StreamedRows(rows, columns, self.device, has_room)
