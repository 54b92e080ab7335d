"""Products and rotations of tall matrices."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from exactvec import _core, tuning
from exactvec.support.types import Array


def reciprocal(values: Array) -> Array:
    """1/values, and 0 for an empty row or column."""
    return np.divide(1, values, out=np.zeros(len(values)), where=values > 0)


def gram(x: Array, weights: Array | None, threads: int) -> Array:
    """xᵀ·diag(weights)·x, as float64."""
    return _core.transposed_multiply(x, weights, x, threads).astype(np.float64)


def transform(x: Array, matrix: Array, threads: int) -> Array:
    return _core.multiply(x, np.ascontiguousarray(matrix, x.dtype), threads)


def scaled_columns(
    x: Array, factors: Array | None, threads: int, dtype: np.dtype | None = None
) -> Array:
    """x·diag(factors), in x's type or in bfloat16. With nothing to change, it is x itself."""
    factors = np.ones(x.shape[1], x.dtype) if factors is None else factors
    if (out := np.empty_like(x, dtype)).dtype == x.dtype and (factors == 1).all():
        return x
    _core.scale_columns(x, factors, out, threads)
    return out


def ridge_regression(x: Array, targets: Array, ridge: float, threads: int) -> Array:
    """Least squares for M in x M ≈ targets. `ridge` is a fraction of x's mean moment."""
    moments = gram(x, None, threads)
    moments += ridge * np.trace(moments) / len(moments) * np.eye(len(moments))
    return np.linalg.solve(moments, _core.transposed_multiply(x, None, targets, threads))


def pseudo_inverse(moments: Array, dtype: np.dtype) -> Array:
    """Of a Gram matrix that was summed in `dtype`. Axes that are lost in its rounding get zero."""
    values, axes = _core.symmetric_eigen(moments)
    kept = values > np.sqrt(np.finfo(dtype).eps) * max(values[0], 0)
    return axes[:, kept] / values[kept] @ axes[:, kept].T


def squared_lengths(x: Array, threads: int) -> Array:
    return _core.row_dots(x, x, threads)


def normalise_rows(x: Array, threads: int) -> Array:
    """Scale each row to length 1, in place, and return x. A row of zeros stays so."""
    _core.scale_rows(x, reciprocal(np.sqrt(squared_lengths(x, threads))), None, threads)
    return x


def dot(a: Array, b: Array, threads: int) -> float:
    return float(_core.dots([a.ravel()], [b.ravel()], threads)[0, 0])


def add_to(total: Array, term: Array, threads: int, factor: float = 1) -> None:
    _core.combine([1, factor], [total.ravel(), term.ravel()], total.ravel(), threads)


def best_rotation(
    moving: Sequence[Array], fixed: Sequence[Array], threads: int, groups: Array | None = None
) -> Array:
    """The orthogonal matrix that brings each of `moving` nearest to its match in `fixed`.

    With `groups`, an axis is mixed only with those of the same label.
    """
    overlap = sum(
        _core.transposed_multiply(a, None, b.astype(a.dtype, copy=False), threads).astype(float)
        for a, b in zip(moving, fixed, strict=False)
    )
    return _by_group(
        np.asarray(overlap), groups, lambda block: np.matmul(*np.linalg.svd(block)[::2])
    )


def principal_axes(matrices: Sequence[Array], threads: int, groups: Array | None = None) -> Array:
    """The rotation to uncorrelated axes, longest first in each of the `groups`."""
    moments = np.asarray(sum(gram(x, None, threads) for x in matrices))
    axes = _by_group(moments, groups, lambda block: _core.symmetric_eigen(block)[1])
    return with_fixed_signs(axes, matrices[0], threads)


def with_fixed_signs(axes: Array, x: Array, threads: int) -> Array:
    """So that each column of x·axes has its largest entry, among evenly spaced rows, positive."""
    spacing = -(-len(x) // tuning.SIGN_SAMPLE_ROWS)
    sample = transform(np.ascontiguousarray(x[::spacing]), axes, threads)
    return axes * np.where(sample[np.abs(sample).argmax(axis=0), np.arange(len(axes))] < 0, -1, 1)


def _by_group(matrix: Array, groups: Array | None, rotation_of: Callable[[Array], Array]) -> Array:
    if groups is None:
        return rotation_of(matrix)
    result = np.zeros(matrix.shape)
    for label in set(groups.tolist()):
        block = np.ix_(groups == label, groups == label)
        result[block] = rotation_of(matrix[block])
    return result


def inner(a: Array, b: Array) -> float:
    """Σ a·b in float64. NumPy's own sum is pairwise and, unlike BLAS's, ignores thread counts."""
    return float((a * b).sum(dtype=np.float64))


def length(a: Array) -> float:
    return math.sqrt(inner(a, a))


def weighted_mean(x: Array, weights: Array, threads: int) -> Array:
    fractions = (weights / weights.sum()).astype(x.dtype)[:, None]
    return _core.transposed_multiply(fractions, None, x, threads)[0]
