"""The paper's spectral solutions. J is the matrix of ones; P is used as given."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from exactvec.matrices.weights import Weights
from exactvec.matrix.builder import as_weights
from exactvec.support.errors import InputError, check_whole
from exactvec.support.resources import resolve_threads
from exactvec.support.types import Array
from exactvec.theory.krylov import Eigenpairs, leading_eigenpairs

# Rounding splits a defective double eigenvalue by about 1e-8, so closer ones count as equal.
EIGENVALUE_RESOLUTION = 1e-7
# A norm's error is about the square of its vector's residual.
NORM_TOLERANCE = 1e-7


@dataclass(frozen=True)
class Spectral:
    """A spectral solution. `w` and `v` have shape (n,) where d = 1, and (n, d) otherwise.

    Attributes:
        w: None where it is not defined.
        values: The d eigenvalues or singular values.
        converged: False if the work limit came first, as it can where the spectral gap is tiny.
        caveat: Why `w` is missing, approximate or not unique; empty if it is none of these.
        v: The second factor, in the untied case.
    """

    w: Array | None
    values: Array
    converged: bool
    caveat: str
    v: Array | None = None


@dataclass(frozen=True)
class Norm:
    """An operator norm or, if not `converged`, a lower bound on it."""

    value: float
    converged: bool


def second_order_maximizer(P: Any, dim: int = 1, *, threads: int | None = None) -> Spectral:
    """Maximise (3), by the largest eigenvalues of (P + Pᵀ)/2 − J/n.

    Args:
        P: A square array, sparse matrix, LinearOperator or `Pairs`.
        dim: d, the length of each vector.
        threads: As for `fit`.

    Returns:
        A `Spectral` whose `w` is ŵ = E·√(n·max(Λ, 0)).
    """
    weights, threads = as_square(P), resolve_threads(threads)
    n = weights.shape[0]
    check_whole("dim", dim, 1, n)

    def product(x: Array) -> Array:
        both = weights.times(x, threads) + weights.transposed_times(x, threads)
        return both / 2 - x.mean(axis=0)

    found = leading_eigenpairs(product, n, dim, symmetric=True, spare=1)
    values = _without_rounding(found.values[:dim])
    w = _signed(found.vectors[:, :dim]) * np.sqrt(n * np.maximum(values, 0))
    caveat = _caveat(found, dim)
    if found.converged and values[-1] <= 0:
        caveat = "it is zero where its eigenvalue is not positive"
    return Spectral(as_output(w), values, found.converged, caveat)


def leading_eigenvector(P: Any, dim: int = 1, *, threads: int | None = None) -> Spectral:
    """Compute u = √(λn)·e, for the eigenvalues λ of P − J/n that are largest in modulus.

    Args:
        P: A square array, sparse matrix, LinearOperator or `Pairs`.
        dim: d, the length of each vector.
        threads: As for `fit`.

    Returns:
        A `Spectral`. Its `w` is u, or None if one of those eigenvalues is complex, negative, zero
        or repeated.
    """
    weights, threads = as_square(P), resolve_threads(threads)
    n = weights.shape[0]
    check_whole("dim", dim, 1, n)
    found = leading_eigenpairs(
        lambda x: weights.times(x, threads) - x.mean(axis=0), n, dim, symmetric=False, spare=1
    )
    values = _without_rounding(found.values[:dim])
    for value in values:
        if fault := _fault(value, found):
            caveat = f"the leading eigenvalue is {fault} ({value:.4g})"
            if not found.converged:
                caveat = f"{_caveat(found, dim)}, and so far {caveat}"
            return Spectral(None, values, found.converged, caveat)
    u = _signed(found.vectors[:, :dim].real) * np.sqrt(n * values.real)
    return Spectral(as_output(u), values.real, found.converged, _caveat(found, dim))


def singular_vectors(P: Any, dim: int = 1, *, threads: int | None = None) -> Spectral:
    """Maximise the untied expansion.

    Args:
        P: An n × m array, sparse matrix, LinearOperator or `Pairs`. It is not normalised.
        dim: d, the length of each vector.
        threads: As for `fit`.

    Returns:
        A `Spectral` with w and v of equal norm, and wvᵀ = m·[P − J/m]_d.
    """
    weights, threads = as_weights(P), resolve_threads(threads)
    m = weights.shape[1]
    check_whole("dim", dim, 1, min(weights.shape))

    def centred(x: Array) -> Array:
        return weights.times(x, threads) - x.mean(axis=0)

    def product(x: Array) -> Array:
        image = centred(x)
        return weights.transposed_times(image, threads) - image.sum(axis=0) / m

    found = leading_eigenpairs(product, m, dim, symmetric=True, spare=1)
    right = _signed(found.vectors[:, :dim])
    left = centred(np.ascontiguousarray(right))
    values = _without_rounding(np.linalg.norm(left, axis=0))
    scale = np.sqrt(m * values)
    w = left * np.divide(scale, values, out=np.zeros(dim), where=values > 0)
    caveat = _caveat(found, dim)
    return Spectral(as_output(w), values, found.converged, caveat, as_output(right * scale))


def operator_norm(weights: Weights, threads: int, mean_zero: bool = False) -> Norm:
    """‖P‖ or, with `mean_zero`, the norm ‖P_S‖ of its restriction to vectors of mean zero."""

    def restrict(x: Array) -> Array:
        return x - x.mean(axis=0) if mean_zero else x

    # Squaring the weights as they stand could overflow.
    scale = float(weights.row_sums.max()) or 1

    def product(x: Array) -> Array:
        image = weights.times(restrict(x), threads) / scale
        return restrict(weights.transposed_times(image, threads) / scale)

    size = weights.shape[1]
    found = leading_eigenpairs(product, size, 1, symmetric=True, tolerance=NORM_TOLERANCE)
    return Norm(scale * float(np.sqrt(max(found.values[0], 0))), found.converged)


def as_square(P: Any) -> Weights:
    weights = as_weights(P)
    if weights.shape[0] != weights.shape[1]:
        raise InputError(f"P must be square to tie v to w; got shape {weights.shape}")
    return weights


def as_output(matrix: Array) -> Array:
    """The paper's vectors are flat where d = 1."""
    return np.ascontiguousarray(matrix[:, 0] if matrix.shape[1] == 1 else matrix)


def _signed(vectors: Array) -> Array:
    """Each column with its largest entry positive."""
    largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])]
    return vectors * np.sign(largest)


def _without_rounding(values: Array) -> Array:
    # J/n has norm 1, so the products round at about 1e-16 however small P is.
    return np.real_if_close(np.where(np.abs(values) < 1e-13, 0, values))


def _copies(value: complex, found: Eigenpairs) -> int:
    return int((np.abs(found.values - value) <= EIGENVALUE_RESOLUTION * abs(value)).sum())


def _fault(value: complex, found: Eigenpairs) -> str:
    if abs(value) < EIGENVALUE_RESOLUTION:
        return "zero"
    if abs(value.imag) > EIGENVALUE_RESOLUTION * abs(value):
        return "complex"
    if value.real < 0:
        return "negative"
    return "repeated" if _copies(value, found) > 1 else ""


def _caveat(found: Eigenpairs, dim: int) -> str:
    if not found.converged:
        return f"the eigensolver reached its work limit at a residual of {found.residual:.1g}"
    last = found.values[dim - 1]
    if len(found.values) > dim and np.isclose(found.values[dim], last, EIGENVALUE_RESOLUTION, 0):
        return "the eigenvalue is repeated, so this is one solution of many"
    return ""
