"""The leading singular vectors of a matrix that is known by its products."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.dense import gram, inner, transform
from exactvec.support.threads import ordered_map
from exactvec.support.types import Array

NOISE_AT_ONCE = 1 << 20

Product = Callable[[Array], Array]


class Operator(NamedTuple):
    shape: tuple[int, int]
    dtype: np.dtype[Any]
    times: Product
    transposed_times: Product

    def scaled(self, by_row: Array, by_column: Array, threads: int) -> "Operator":
        """diag(by_row)·A·diag(by_column). A's products get a copy of x, which they may change."""

        def product(multiply: Product, before: Array, after: Array, x: Array) -> Array:
            _core.scale_rows(x := x.copy(), before, None, threads)
            _core.scale_rows(result := multiply(x), after, None, threads)
            return result

        return self._replace(
            times=partial(product, self.times, by_column, by_row),
            transposed_times=partial(product, self.transposed_times, by_row, by_column),
        )

    def without(self, left: Array, right: Array, threads: int) -> "Operator":
        """With one direction projected out on each side. It changes the arrays that it is given."""

        def project(x: Array, direction: Array) -> Array:
            normalised = (direction / inner(direction, direction)).astype(x.dtype)[:, None]
            overlap = _core.transposed_multiply(normalised, None, x, threads)[0]
            _core.add_outer(x, -direction, overlap, threads)
            return x

        return self._replace(
            times=lambda x: project(self.times(project(x, right)), left),
            transposed_times=lambda x: project(self.transposed_times(project(x, left)), right),
        )


def svd_factors(operator: Operator, dim: int, rounds: int, threads: int) -> tuple[Array, Array]:
    """U√s and V√s from a randomised SVD with a fixed seed. Past the rank, columns are zero."""
    left, right = _leading_subspace(operator, dim, rounds, threads)
    # The matrix is close to left·rightᵀ, and rightᵀ·right = axes·s²·axesᵀ.
    squares, axes = _spectrum(right, threads)
    kept = min(dim, len(squares))
    roots, padding = squares[:kept] ** 0.25, ((0, 0), (0, dim - kept))
    return (
        transform(left, np.pad(axes[:, :kept] * roots, padding), threads),
        transform(right, np.pad(axes[:, :kept] / roots, padding), threads),
    )


def eigen_factors(
    operator: Operator, dim: int, rounds: int, negative_weight: float, threads: int
) -> tuple[Array, Array]:
    """U√|λ| and the signs of λ, for the largest eigenvalues of a nearly symmetric matrix.

    A negative eigenvalue is ranked by `negative_weight` times its magnitude.
    """
    left, right = _leading_subspace(operator, dim, rounds, threads)
    inside = _core.transposed_multiply(left, None, right, threads).astype(np.float64)
    values, axes = _core.symmetric_eigen((inside + inside.T) / 2)
    kept = np.argsort(-np.maximum(values, -negative_weight * values), kind="stable")[:dim]
    padding = 0, dim - len(kept)
    factors = np.pad(axes[:, kept] * np.sqrt(abs(values[kept])), ((0, 0), padding))
    signs = np.where(np.pad(values[kept], padding) < 0, -1.0, 1.0)
    return transform(left, factors, threads), signs


def _leading_subspace(
    operator: Operator, dim: int, rounds: int, threads: int
) -> tuple[Array, Array]:
    """An orthonormal basis, and the transposed matrix times it."""
    rows, columns = operator.shape
    width = min(dim + tuning.OVERSAMPLING, rows, columns)
    right = _noise((columns, width), operator.dtype, threads)
    for _ in range(rounds):
        left = right = _orthonormal(right, threads)  # Each of these frees the one before.
        left = right = operator.times(right)
        left = right = _orthonormal(left, threads)
        right = operator.transposed_times(left)
    return left, right


def _noise(shape: tuple[int, int], dtype: np.dtype[Any], threads: int) -> Array:
    """Uniform in ±0.5. Each thread jumps to its own place in one random stream."""
    noise = np.empty(shape, dtype)

    def fill(first: int) -> None:
        stream = np.random.PCG64(0).advance(first * noise.itemsize // 8)
        part = noise.ravel()[first : first + NOISE_AT_ONCE]
        np.random.Generator(stream).random(dtype=dtype, out=part)
        part -= 0.5

    list(ordered_map(fill, range(0, noise.size, NOISE_AT_ONCE), threads))
    return noise


def _orthonormal(x: Array, threads: int) -> Array:
    squares, axes = _spectrum(x, threads)
    padding = ((0, 0), (0, x.shape[1] - len(squares)))
    return transform(x, np.pad(axes / np.sqrt(squares), padding), threads)


def _spectrum(x: Array, threads: int) -> tuple[Array, Array]:
    """The eigenpairs of xᵀx that stand above rounding, largest first."""
    squares, axes = _core.symmetric_eigen(gram(x, None, threads))
    real = squares > max(squares[0], 0) * 4 * np.finfo(x.dtype).eps
    return squares[real], axes[:, real]
