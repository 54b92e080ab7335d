"""Products and rotations of tall matrices."""

import math
from collections.abc import Sequence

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


def squared_lengths(x: Array, threads: int) -> Array:
    return _core.row_dots(x, x, threads)


def dot(a: Array, b: Array, threads: int) -> float:
    return float(_core.dots([a.ravel()], [b.ravel()], threads)[0, 0])


def add_to(total: Array, term: Array, threads: int, factor: float = 1) -> None:
    _core.combine([1, factor], [total.ravel(), term.ravel()], total.ravel(), threads)


def best_rotation(moving: Sequence[Array], fixed: Sequence[Array], threads: int) -> Array:
    """The orthogonal matrix that brings each of `moving` nearest to its match in `fixed`."""
    overlap = sum(
        _core.transposed_multiply(a, None, b.astype(a.dtype, copy=False), threads).astype(float)
        for a, b in zip(moving, fixed, strict=True)
    )
    left, _, right = np.linalg.svd(overlap)
    return left @ right


def principal_axes(words: Array, contexts: Array, threads: int) -> tuple[Array, Array]:
    """Rotate to uncorrelated axes, longest first, with each one's largest entry positive.

    The entry is sought among evenly spaced rows of W.
    """
    _, axes = _core.symmetric_eigen(gram(words, None, threads) + gram(contexts, None, threads))
    spacing = -(-len(words) // tuning.ROWS_THAT_SET_THE_SIGNS)
    sample = transform(np.ascontiguousarray(words[::spacing]), axes, threads)
    largest = sample[np.abs(sample).argmax(axis=0), np.arange(len(axes))]
    axes *= np.where(largest < 0, -1, 1)
    return transform(words, axes, threads), transform(contexts, axes, threads)


def inner(a: Array, b: Array) -> float:
    """Σ a·b in float64. NumPy's own sum is pairwise and, unlike BLAS's, ignores thread counts."""
    return float((a * b).sum(dtype=np.float64))


def length(a: Array) -> float:
    return math.sqrt(inner(a, a))
