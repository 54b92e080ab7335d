"""The leading singular vectors of a matrix that is known by its products."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.dense import gram, transform
from exactvec.support.types import Array, SparseRows


class Operator(NamedTuple):
    shape: tuple[int, int]
    dtype: np.dtype[Any]
    times: Callable[[Array], Array]
    transposed_times: Callable[[Array], Array]


def svd_factors(operator: Operator, dim: int, rounds: int, threads: int) -> tuple[Array, Array]:
    """U√s and V√s from a randomised SVD with a fixed seed. Past the rank, columns are zero."""
    rows, columns = operator.shape
    width = min(dim + tuning.OVERSAMPLING, rows, columns)
    right = np.random.default_rng(0).random((columns, width), operator.dtype)
    right -= 0.5
    for _ in range(rounds):
        left = _orthonormal(operator.times(_orthonormal(right, threads)), threads)
        right = operator.transposed_times(left)

    # The matrix is close to left·rightᵀ, and rightᵀ·right = axes·s²·axesᵀ.
    squares, axes = _spectrum(right, threads)
    kept = min(dim, len(squares))
    roots, padding = squares[:kept] ** 0.25, ((0, 0), (0, dim - kept))
    return (
        transform(left, np.pad(axes[:, :kept] * roots, padding), threads),
        transform(right, np.pad(axes[:, :kept] / roots, padding), threads),
    )


def _orthonormal(x: Array, threads: int) -> Array:
    squares, axes = _spectrum(x, threads)
    padding = ((0, 0), (0, x.shape[1] - len(squares)))
    return transform(x, np.pad(axes / np.sqrt(squares), padding), threads)


def _spectrum(x: Array, threads: int) -> tuple[Array, Array]:
    """The eigenpairs of xᵀx that stand above rounding, largest first."""
    squares, axes = _core.symmetric_eigen(gram(x, None, threads))
    real = squares > max(squares[0], 0) * 4 * np.finfo(x.dtype).eps
    return squares[real], axes[:, real]


def sparse_operator(matrix: SparseRows, columns: int, threads: int) -> Operator:
    return Operator(
        (len(matrix[0]) - 1, columns),
        matrix[2].dtype,
        lambda x: _core.sparse_product(matrix, x, threads),
        lambda x: _core.transposed_sparse_product(matrix, columns, x, threads),
    )
