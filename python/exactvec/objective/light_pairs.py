"""Fitting every pair in bounded memory.

The lightest pairs stay with the counts, which may be on disk. They enter only the term
Σ N_ij w_i·c_j, which changes slowly. So they are read a few times during a fit, and a matrix of
low rank stands in for them in between.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.dense import (
    dot,
    gram,
    inner,
    pseudo_inverse,
    reciprocal,
    scaled_columns,
    weighted_mean,
)
from exactvec.objective.factors import Factors, Gradients
from exactvec.support.csr import Csr
from exactvec.support.types import Array

# Thresholds are lowered by this factor, so that rounding cannot separate equal entries.
BELOW = 1 - 1e-5

Pieces = Iterable[tuple[slice, Csr]]


class Survey:
    """One pass over a matrix for its sums and, given their number, a sample of its entries."""

    def __init__(
        self, pieces: Pieces, shape: tuple[int, int], symmetric: bool, entries: int, threads: int
    ) -> None:
        self.row_sums, self.column_sums = np.zeros(shape[0]), np.zeros(shape[1])
        self._squares, self._sample = [np.zeros(size) for size in shape], []
        ones = np.ones((max(shape), 1))

        def add_up(piece: Csr, at: slice, by_row: Array, by_column: Array) -> None:
            by_row[at] = _core.sparse_product(piece, ones[: shape[1]], threads)[:, 0]
            if symmetric:
                by_column[at] = by_row[at]
            else:
                _core.add_transposed_product(by_column[:, None], piece, ones[at], threads)

        for at, piece in pieces:
            add_up(piece, at, self.row_sums, self.column_sums)
            if entries:
                add_up(piece.with_data(np.square(piece.data, dtype=float)), at, *self._squares)
                taken = np.arange(0, len(piece.data), 1 + entries // tuning.SURVEYED_ENTRIES)
                rows = at.start + np.searchsorted(piece.indptr, taken, "right") - 1
                self._sample.append((rows, piece.indices[taken], piece.data[taken]))

    def thresholds(self, fraction: float) -> tuple[Array, Array]:
        """A threshold for each row and each column, which keep about this fraction of the entries.

        A pair is light if it is under both of its thresholds. No threshold is above its key's
        typical pair, so a rare key keeps its best pairs, and a matrix of ones keeps all.
        """
        rows, columns, values = map(np.concatenate, zip(*self._sample, strict=True))
        # Σ N² / Σ N is the weight of the pair that a typical unit of a key's weight is in.
        by_row, by_column = (
            squares * reciprocal(sums) * BELOW
            for squares, sums in zip(self._squares, (self.row_sums, self.column_sums), strict=True)
        )
        heights = np.where(values < np.minimum(by_row[rows], by_column[columns]), values, np.inf)
        level = float(np.sort(heights)[int((1 - fraction) * (len(heights) - 1))]) * BELOW
        return np.minimum(level, by_row), np.minimum(level, by_column)


@dataclass(frozen=True)
class LightPairs:
    """L, the counts less those that are carried.

    Attributes:
        sums: L's, by row and by column.
        product: Takes `transposed`, x and threads, and streams the counts for L·x or Lᵀ·x.
    """

    sums: tuple[Array, Array]
    product: Callable[[bool, Array, int], Array]

    def add_rank_one(
        self, transposed: bool, x: Array, out: Array, threads: int, factor: float = 1
    ) -> None:
        """Adds the product with the matrix of rank one that has L's sums."""
        own, other = self.sums[::-1] if transposed else self.sums
        _core.add_outer(out, factor * own, weighted_mean(x, other, threads), threads)


class _Side(NamedTuple):
    """What the approximation holds for its rows, or for its columns.

    Attributes:
        basis: X, which is W or C at the origin.
        sums: D, the light pairs' sums on this side.
        inverse: (XᵀDX)⁺
        product: G, which is R times the other side's basis.
    """

    basis: Array
    sums: Array
    inverse: Array
    product: Array

    def project(self, x: Array, threads: int) -> "_Projection":
        overlap = _core.transposed_multiply(self.basis, self.sums, x, threads)
        pulled = _core.transposed_multiply(self.product, None, x, threads).astype(float)
        return _Projection(self.inverse @ overlap, pulled, weighted_mean(x, self.sums, threads))


class _Projection(NamedTuple):
    """Of a matrix x: its coordinates in the basis, Gᵀx, and its mean."""

    coordinates: Array
    pulled: Array
    mean: Array


class LowRankTerm:
    """The light pairs' Σ L_ij w_i·c_j, with the true value and gradient at `origin`.

    Let R be L less the matrix of rank one with the same sums. With W₀ and C₀ at the origin, one
    pass gives G_w = R·C₀ and G_c = Rᵀ·W₀. With B = D·X·(XᵀDX)⁺ on each side and H = W₀ᵀ·G_w,

        R ≈ G_w·B_cᵀ + B_w·(G_cᵀ − H·B_cᵀ)

    That is exact for any C in the span of C₀, and for any W in the span of W₀.
    """

    def __init__(self, light: LightPairs, origin: Factors, mirrored: bool, threads: int) -> None:
        self._light, self._mirrored, self._threads = light, mirrored, threads

        def side(transposed: bool, basis: Array, other: Array) -> _Side:
            product, sums = light.product(transposed, other, threads), light.sums[transposed]
            light.add_rank_one(transposed, other, product, threads, -1)
            inverse = pseudo_inverse(gram(basis, sums, threads), basis.dtype)
            return _Side(basis, sums, inverse, product)

        self._rows = side(False, origin.words, origin.contexts)
        self._columns = self._rows if mirrored else side(True, origin.contexts, origin.words)
        h = _core.transposed_multiply(origin.words, None, self._rows.product, threads).astype(float)
        self._inside = (h + h.T) / 2 if mirrored else h

    def add_to(self, factors: Factors, gradients: Gradients) -> float:
        """Returns the value, and adds the gradients."""
        words, contexts = self._project(factors)
        self._add_gradient(self._rows, self._inside, contexts, factors, gradients.words)
        if gradients.contexts is not None and not self._mirrored:
            self._add_gradient(self._columns, self._inside.T, words, factors, gradients.contexts)
        return self._value(words, contexts, factors)

    def shortfall(self, factors: Factors) -> float:
        """The true value less this one. It takes a pass over the counts."""
        pull = self._light.product(False, factors.contexts, self._threads)
        true = dot(pull, scaled_columns(factors.words, factors.signs, self._threads), self._threads)
        return true - self._value(*self._project(factors), factors)

    def _project(self, factors: Factors) -> tuple[_Projection, _Projection]:
        words = self._rows.project(factors.words, self._threads)
        if self._mirrored:
            return words, words
        return words, self._columns.project(factors.contexts, self._threads)

    def _value(self, words: _Projection, contexts: _Projection, factors: Factors) -> float:
        rest = contexts.pulled - self._inside @ contexts.coordinates
        return (
            inner(factors.signed(words.pulled), contexts.coordinates)
            + inner(factors.signed(words.coordinates), rest)
            + float(self._rows.sums.sum()) * inner(factors.signed(words.mean), contexts.mean)
        )

    def _add_gradient(
        self, side: _Side, inside: Array, other: _Projection, factors: Factors, out: Array
    ) -> None:
        # Where the matrix is symmetric, C's gradient equals W's and goes to the same array.
        factor = 2 if self._mirrored else 1

        def signed(x: Array) -> Array:
            return np.ascontiguousarray(factor * factors.signed(x), out.dtype)

        rest = side.inverse @ (other.pulled - inside @ other.coordinates)
        _core.add_multiplied(out, None, side.product, signed(other.coordinates), self._threads)
        _core.add_multiplied(out, side.sums, side.basis, signed(rest), self._threads)
        _core.add_outer(out, side.sums, signed(other.mean), self._threads)
