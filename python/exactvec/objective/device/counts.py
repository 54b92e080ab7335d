"""Products with the counts, on a device."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np
import torch

from exactvec.linalg.sparse import TwoSided
from exactvec.matrices.walks import WalkWeights
from exactvec.support.csr import Csr
from exactvec.support.types import Array

# A matrix goes to the device this many entries at a time, which 32-bit offsets can number.
PIECE_ENTRIES = 1 << 25


@contextmanager
def _quietly() -> Iterator[None]:
    """PyTorch warns of a read-only array, which is never written, and that CSR is in beta."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        yield


def upload(array: Array, device: torch.device) -> torch.Tensor:
    with _quietly():
        return torch.as_tensor(array, device=device)


class StreamedRows:
    """Sparse rows in pieces. Those that `has_room` for stay; the others are sent at each use."""

    def __init__(
        self, rows: Csr, columns: int, device: torch.device, has_room: Callable[[int], bool]
    ) -> None:
        self._columns, self._device = columns, device
        self._pieces: list[Csr | torch.Tensor] = [
            self._sent(piece) if has_room(sum(array.nbytes for array in piece)) else piece
            for _, piece in rows.pieces(PIECE_ENTRIES)
        ]

    def __iter__(self) -> Iterator[torch.Tensor]:
        return (self._sent(x) if isinstance(x, Csr) else x for x in self._pieces)

    def __matmul__(self, x: torch.Tensor) -> torch.Tensor:
        return torch.cat([piece.to(x.dtype) @ x for piece in self])

    def _sent(self, piece: Csr) -> torch.Tensor:
        indptr, indices, data = piece
        arrays = (upload(x, self._device) for x in (indptr.astype(np.int32), indices, data))
        shape = len(indptr) - 1, self._columns
        with _quietly():
            return torch.sparse_csr_tensor(*arrays, shape, check_invariants=False)


Sender = Callable[[Csr, int], StreamedRows]


class DeviceMatrix:
    """A sparse matrix and, once that is needed, its transpose."""

    def __init__(self, matrix: TwoSided, device: torch.device, send: Sender) -> None:
        self.source, self._device, self._send = matrix, device, send

    @cached_property
    def rows(self) -> StreamedRows:
        return self._send(self.source.rows, self.source.columns)

    @cached_property
    def transpose(self) -> StreamedRows:
        if self.source.symmetric:
            return self.rows
        return self._send(self.source.transpose, len(self.source.rows.indptr) - 1)

    def times(self, x: Array, transposed: bool = False) -> Array:
        matrix = self.transpose if transposed else self.rows
        return (matrix @ upload(x, self._device)).cpu().numpy()


class DeviceWalks:
    """The products of `WalkWeights`, whose matrix is symmetric."""

    def __init__(
        self, walks: WalkWeights, dtype: np.dtype, device: torch.device, send: Sender
    ) -> None:
        self._steps = [send(steps, walks.shape[0]) for steps in walks.transitions(dtype)]
        self._coefficients, self._device = walks.step_weights.tolist(), device
        self._degrees = upload(walks.edges.row_sums[:, None], device)

    def times(self, x: Array, transposed: bool = False) -> Array:
        sent, (forward, *reverse) = upload(x, self._device), self._steps
        degrees = self._degrees.to(sent.dtype)
        product = degrees * self._polynomial(forward, sent)
        if reverse:
            product = (product + self._polynomial(reverse[0], degrees * sent)) / 2
        return product.cpu().numpy()

    def _polynomial(self, steps: StreamedRows, x: torch.Tensor) -> torch.Tensor:
        total = torch.zeros_like(x)
        for coefficient in reversed(self._coefficients):
            total = steps @ (total + coefficient * x)
        return total
