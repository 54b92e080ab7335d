"""Leading eigenpairs from products alone, with a bound on the work.

SciPy's ARPACK returns nothing when it runs out of iterations, which a nearest-neighbour graph's
tiny spectral gap makes it do, and its single start vector can miss a repeated eigenvalue.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from exactvec.linalg.svd import Product
from exactvec.support.resources import serial_blas
from exactvec.support.types import Array

# The basis grows to BASIS_BLOCKS blocks, and restarts from its best KEPT_BLOCKS.
BASIS_BLOCKS = 14
KEPT_BLOCKS = 4
RESIDUAL_TOLERANCE = 1e-11


@dataclass(frozen=True)
class Eigenpairs:
    """Values, unit vectors in columns, and the largest relative residual of those asked for."""

    values: Array
    vectors: Array
    residual: float
    converged: bool


def step_limit(n: int) -> int:
    """How many products a solve on n rows may take: a minute's worth at most, if P is sparse."""
    return int(np.clip(1e8 / n, 100, 5000))


def leading_eigenpairs(
    product: Product,
    n: int,
    count: int,
    *,
    symmetric: bool,
    spare: int = 0,
    tolerance: float = RESIDUAL_TOLERANCE,
) -> Eigenpairs:
    """The largest eigenpairs: by value if `symmetric`, and otherwise by modulus.

    `spare` more follow the `count` asked for. They need not converge, but a further copy of a
    converged eigenvalue does show among them.
    """
    width = min(count + spare, n)
    with serial_blas():
        if n > 2 * (BASIS_BLOCKS + 1) * width:
            return _restarted_arnoldi(product, n, count, width, symmetric, tolerance)
        values, vectors = _ordered_eigenpairs(product(np.eye(n)), symmetric)
    return Eigenpairs(values[:width], vectors[:, :width], 0.0, True)


def _restarted_arnoldi(
    product: Product, n: int, count: int, width: int, symmetric: bool, tolerance: float
) -> Eigenpairs:
    """Keeps A·basis[:size]ᵀ = basis[:size + width]ᵀ·projection, with orthonormal rows."""
    random = np.random.default_rng(0)
    capacity = BASIS_BLOCKS * width
    basis = np.empty((capacity + width, n))
    projection = np.zeros((capacity + width, capacity))
    basis[:width] = _orthonormal(random.standard_normal((width, n)))
    size, steps_left = 0, step_limit(n)
    while True:
        while size + width <= capacity:
            end = size + width
            images = product(np.ascontiguousarray(basis[size:end].T)).T
            block, coordinates = _extend(basis[:end], images, random)
            basis[end : end + width], projection[: end + width, size:end] = block, coordinates
            size, steps_left = end, steps_left - 1
        square, outside = projection[:size, :size], projection[size : size + width, :size]
        values, vectors = _ordered_eigenpairs(square, symmetric)
        residuals = np.linalg.norm(outside @ vectors[:, :count], axis=0)
        residual = float(residuals.max() / (np.abs(square).max() or 1))
        if residual <= tolerance or steps_left <= 0:
            found = basis[:size].T @ np.real_if_close(vectors[:, :width])
            return Eigenpairs(values[:width], found, residual, residual <= tolerance)

        best = vectors[:, : KEPT_BLOCKS * width]
        kept = linalg.orth(np.hstack([best.real, best.imag]), rcond=1e-14)
        restarted = np.vstack([kept.T @ square @ kept, outside @ kept])
        rank = kept.shape[1]
        basis[:rank] = kept.T @ basis[:size]
        basis[rank : rank + width] = basis[size : size + width]
        projection[:] = 0
        projection[: rank + width, :rank] = restarted
        size = rank


def _extend(basis: Array, images: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """New orthonormal rows, and the coordinates of `images` in `basis` followed by those."""
    known = images @ basis.T
    rest = images - known @ basis
    scale = np.linalg.norm(images) or 1
    block, triangle = linalg.qr(rest.T, mode="economic", check_finite=False)
    block = block.T
    # Where A leads nowhere new, go on in a random direction.
    if np.abs(triangle.diagonal()).min() < 1e-13 * scale:
        noise = random.standard_normal(rest.shape) * (1e-14 * scale / np.sqrt(rest.size))
        block = _orthonormal(rest + noise)
    block = _orthonormal(block - (block @ basis.T) @ basis)
    return block, np.vstack([known.T, block @ rest.T])


def _orthonormal(rows: Array) -> Array:
    return linalg.qr(rows.T, mode="economic", check_finite=False)[0].T


def _ordered_eigenpairs(matrix: Array, symmetric: bool) -> tuple[Array, Array]:
    if symmetric:
        values, vectors = np.linalg.eigh((matrix + matrix.T) / 2)
        return values[::-1], vectors[:, ::-1]
    values, vectors = np.linalg.eig(matrix)
    # Among moduli that are equal but for rounding, the positive value comes first.
    order = np.argsort(-(np.abs(values) + 1e-9 * values.real), kind="stable")
    return values[order], vectors[:, order]
