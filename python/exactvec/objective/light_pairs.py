"""Bounding the pairs that a fit carries.

The lightest are left out, and a matrix of rank one with the same row and column sums stands in for
them. A pair must also be light beside the typical pair of both its keys. So a rare key keeps its
best pairs, and a matrix of ones keeps all.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.dense import inner, reciprocal, weighted_mean
from exactvec.objective.factors import Factors, Gradients
from exactvec.support.types import Array, SparseRows

Pieces = Iterable[tuple[slice, SparseRows]]


class Floors(NamedTuple):
    """A pair is light if it is under the floors of both its row and its column."""

    rows: Array
    columns: Array


def no_floors(rows: int, columns: int) -> Floors:
    return Floors(np.zeros(rows), np.zeros(columns))


def sample_rows(row_sums: Array, size: int) -> tuple[Array, Array]:
    """Rows evenly spaced in cumulative weight, and how often each was drawn.

    The sample is fixed, and a mean over it estimates a mean over the pairs.
    """
    marks = (np.arange(size) + 0.5) / size * float(row_sums.sum())
    return np.unique(np.searchsorted(np.cumsum(row_sums), marks), return_counts=True)


class Survey:
    """One pass over a matrix for its sums and, given their number, a sample of its entries."""

    def __init__(self, pieces: Pieces, shape: tuple[int, int], entries: int, threads: int) -> None:
        self.row_sums, self.column_sums = np.zeros(shape[0]), np.zeros(shape[1])
        self._squares, self._sample = [np.zeros(size) for size in shape], []
        ones = np.ones((max(shape), 1))

        def add_up(piece: SparseRows, at: slice, by_row: Array, by_column: Array) -> None:
            by_row[at] = _core.sparse_product(piece, ones[: shape[1]], threads)[:, 0]
            by_column += _core.transposed_sparse_product(piece, shape[1], ones[at], threads)[:, 0]

        for at, (starts, columns, values) in pieces:
            add_up((starts, columns, values), at, self.row_sums, self.column_sums)
            if entries:
                add_up((starts, columns, np.square(values, dtype=float)), at, *self._squares)
                taken = np.arange(0, len(values), 1 + entries // tuning.SURVEYED_ENTRIES)
                rows = at.start + np.searchsorted(starts, taken, "right") - 1
                self._sample.append((rows, columns[taken], values[taken]))

    def floors(self, share: float) -> Floors:
        """Those that keep about this share of the entries."""
        rows, columns, values = map(np.concatenate, zip(*self._sample, strict=True))
        # Σ N² / Σ N is the weight of the pair that a typical unit of a key's weight is in.
        by_row, by_column = (
            tuning.LIGHT_SHARE * squares * reciprocal(sums)
            for squares, sums in zip(self._squares, (self.row_sums, self.column_sums), strict=True)
        )
        heights = np.where(values < np.minimum(by_row[rows], by_column[columns]), values, np.inf)
        # A little lower, so that equal entries stay together, whatever the rounding.
        level = float(np.sort(heights)[int((1 - share) * (len(heights) - 1))]) * (1 - 1e-5)
        return Floors(np.minimum(level, by_row), np.minimum(level, by_column))


@dataclass(frozen=True)
class LightPairs:
    """
    Attributes:
        sums: Theirs, by row and by column.
        checked: All of them in the rows on which the true objective is checked.
    """

    sums: tuple[Array, Array]
    checked: SparseRows

    @classmethod
    def of(
        cls,
        survey: Survey,
        kept: tuple[Array, Array],
        floors: Floors,
        row: Callable[[int], SparseRows],
        own: Array | None,
    ) -> "LightPairs | None":
        """`kept` is the sums of the other pairs, and `row` gives one whole row."""
        runs = []
        for at in sample_rows(survey.row_sums, tuning.CHECKED_ROWS)[0].tolist():
            _, columns, values = row(at)
            is_light = values < np.minimum(floors.rows[at], floors.columns[columns])
            is_light &= columns != (-1 if own is None else own[at])
            runs.append((columns[is_light], values[is_light]))
        starts = np.cumsum([0, *(len(columns) for columns, _ in runs)])
        columns, values = map(np.concatenate, zip(*runs, strict=True))
        sums = np.maximum(survey.row_sums - kept[0], 0), np.maximum(survey.column_sums - kept[1], 0)
        return cls(sums, (starts, columns, values)) if sums[0].any() and sums[1].any() else None

    def add_term(self, factors: Factors, gradients: Gradients, threads: int) -> float:
        """The stand-in's Σ N_ij w_i·c_j. Its gradients are added."""
        word = factors.signed(weighted_mean(factors.words, self.sums[0], threads))
        context = weighted_mean(factors.contexts, self.sums[1], threads)
        total = float(self.sums[0].sum())
        _core.add_outer(gradients.words, self.sums[0], factors.signed(context), threads)
        if gradients.contexts is not None:
            shares = self.sums[1] * (total / self.sums[1].sum())
            _core.add_outer(gradients.contexts, shares, word, threads)
        return total * inner(word, context)

    def shortfalls(self, factors: Factors, rows: Array, threads: int) -> Array:
        """For each checked row, the light pairs' own Σ N_ij w_i·c_j less the stand-in's."""
        pulls = _core.sparse_product(self.checked, factors.contexts, threads)
        context = weighted_mean(factors.contexts, self.sums[1], threads)
        _core.add_outer(pulls, -self.sums[0][rows], context, threads)
        return _core.row_dots(factors.signed(factors.words[rows]), pulls, threads)
