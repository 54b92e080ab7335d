"""The counts as the objective sees them: weighted, and in units of one observation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from exactvec import _core
from exactvec.linalg.dense import add_to, length, reciprocal
from exactvec.linalg.outliers import without_outliers
from exactvec.linalg.sparse import Products, TwoSided
from exactvec.matrices.weights import Weights
from exactvec.objective.light_pairs import LightPairs, Pieces, Survey
from exactvec.support.csr import Csr
from exactvec.support.errors import InputError
from exactvec.support.resources import Resources, check_fits
from exactvec.support.types import Array

# word2vec's power on the frequencies. It defines the weighting "damped".
DAMPING_POWER = 0.75


class Form(NamedTuple):
    """How an objective needs its counts.

    Attributes:
        every_term, far_field: Which normalisers will read them.
        own: Each row's own column, or −1. Its logit is often the row's highest, whether or not
            the pair occurred, so a far field treats it exactly too.
        mirrored: Whether N and w_i·c_j are both symmetric, so that a triangle stands for all.
        most_pairs: About half the entries that a far field may carry. Lighter ones are streamed.
        rounds: Whether a far field's passes over the pairs read the vectors in bfloat16.
    """

    every_term: bool
    far_field: bool
    own: Array | None = None
    mirrored: bool = False
    most_pairs: float = math.inf
    rounds: bool = False


@dataclass(frozen=True)
class Counts:
    """N, in one or two of three forms: `entries`, an `operator`, or `observed` and `light`.

    Attributes:
        entries: In the fit's float type, for a normaliser that takes every term.
        observed: The pairs that a far field treats exactly. A graph's edges have counts of zero.
        light: The other pairs. `times` takes a matrix of rank one in their place.
        on_device: Computes the products with `entries` or the `operator` on a PyTorch device.
    """

    row_sums: Array
    column_sums: Array
    dtype: np.dtype[Any]
    mirrored: bool = False
    operator: Weights | None = None
    row_scales: Array | None = None
    on_device: Products | None = None
    entries: Csr | None = None
    observed: TwoSided | None = None
    light: LightPairs | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.row_sums), len(self.column_sums)

    @property
    def total(self) -> float:
        return float(self.row_sums.sum())

    @property
    def gradient_scale(self) -> float:
        """The norm of the row sums, with outliers clipped. Gradients are measured against it."""
        return length(without_outliers(self.row_sums))

    @property
    def all_positive(self) -> bool:
        """Whether every pair of a non-empty row and a non-empty column is known to be positive."""
        full = np.count_nonzero(self.row_sums) * np.count_nonzero(self.column_sums)
        return self.entries is not None and len(self.entries.data) == full

    def times(self, x: Array, threads: int) -> Array:
        if self.on_device:
            return self._scaled(self.on_device.times(x), threads)
        if self.operator:
            return self._scaled(self.operator.times(x, threads), threads)
        if self.entries:
            return _core.sparse_product(self.entries, x, threads)
        return self._observed_times(False, x, threads)

    def transposed_times(self, x: Array, threads: int) -> Array:
        if self.on_device:
            return self.on_device.times(self._scaled(x, threads), transposed=True)
        if self.operator:
            return self.operator.transposed_times(self._scaled(x, threads), threads)
        if self.entries:
            product = np.zeros((self.shape[1], x.shape[1]), x.dtype)
            _core.add_transposed_product(product, self.entries, x, threads)
            return product
        return self._observed_times(True, x, threads)

    def _observed_times(self, transposed: bool, x: Array, threads: int) -> Array:
        assert self.observed
        product = self.observed.times(x, transposed)
        if self.light:
            self.light.add_rank_one(transposed, x, product, threads)
        return product

    def _scaled(self, x: Array, threads: int) -> Array:
        if self.row_scales is not None:
            x = x.copy()
            _core.scale_rows(x, self.row_scales, None, threads)
        return x


def weigh(
    weights: Weights,
    weighting: str,
    unit: float,
    dtype: np.dtype[Any],
    form: Form,
    resources: Resources,
) -> Counts:
    """Apply the weighting to weights / unit."""
    threads, (rows, columns) = resources.threads, weights.shape
    scales = np.full(rows, 1 / unit)
    if weighting == "rows":
        scales *= np.sqrt(reciprocal(weights.row_sums / unit))
    if (source := weights.entries()) is None:
        if weighting == "damped":
            raise InputError("damped weighting needs each count, so not a graph or an operator")
        sums = weights.row_sums * scales, weights.transposed_times(scales[:, None], threads)[:, 0]
        row_scales = None if np.all(scales == 1) else scales
        on_device = resources.device and resources.device.operator(weights, dtype)
        counts = Counts(*sums, dtype, form.mirrored, weights, row_scales, on_device)
        if not (form.far_field and (known := weights.observed())):
            return counts
        zeros = ((at, x.with_data(np.zeros(len(x.data), dtype))) for at, x in known.pieces())
        return replace(counts, observed=_carried(zeros, counts, form, resources))

    power = DAMPING_POWER if weighting == "damped" else 1

    def weighed(at: slice, piece: Csr, allocate: Any = np.empty) -> Csr:
        by_row = scales[at] * source.scale
        return _core.reweigh(piece, columns, by_row, power, dtype, allocate, threads)

    def pieces() -> Pieces:
        return ((at, weighed(at, piece)) for at, piece in source.pieces())

    surplus = source.nnz / 2 / form.most_pairs
    surveyed = source.nnz if surplus > 1 else 0
    survey = Survey(pieces(), weights.shape, form.mirrored, surveyed, threads)
    counts = Counts(survey.row_sums, survey.column_sums, dtype, form.mirrored)
    if form.every_term:
        entries = weighed(slice(None), source.rows, resources.allocate)
        matrix = TwoSided(entries, columns, resources, form.mirrored)
        on_device = resources.device and resources.device.sparse(matrix)
        counts = replace(counts, entries=entries, on_device=on_device)
        source.release()
    if not form.far_field:
        return counts
    if surplus <= 1:
        return replace(counts, observed=_carried(pieces(), counts, form, resources))
    heavy = _carried(pieces(), counts, form, resources, survey.thresholds(1 / surplus))

    # Fixed-point counts fit any float, so they need no weighed copy unless a power is taken.
    is_plain = power == 1 and source.rows.data.dtype == np.uint64
    factors = scales * source.scale if is_plain else np.ones(rows)

    def light_product(transposed: bool, x: Array, threads: int) -> Array:
        table = x if transposed else heavy.table(x)
        carried = heavy.transpose if transposed else heavy.rows
        product = _core.sparse_product(carried, table, threads)
        _core.combine([-1], [product.ravel()], product.ravel(), threads)
        for at, piece in source.pieces() if is_plain else pieces():
            part = x[at].copy() if transposed else _core.sparse_product(piece, table, threads)
            _core.scale_rows(part, factors[at], None, threads)
            if transposed:
                _core.add_transposed_product(product, piece, part, threads)
            else:
                add_to(product[at], part, threads)
        return product

    kept = heavy.times(np.ones((columns, 1)))[:, 0], heavy.times(np.ones((rows, 1)), True)[:, 0]
    sums = np.maximum(survey.row_sums - kept[0], 0), np.maximum(survey.column_sums - kept[1], 0)
    light = LightPairs(sums, light_product) if sums[0].any() and sums[1].any() else None
    return replace(counts, observed=heavy, light=light)


def _carried(
    pieces: Pieces, counts: Counts, form: Form, resources: Resources, limits: Sequence[Array] = ()
) -> TwoSided:
    """The pairs that a far field treats exactly: all, or those that reach `Survey.thresholds`."""
    own = np.full(counts.shape[0], -1, np.int32) if form.own is None else form.own
    by_row, by_column = limits or map(np.zeros, counts.shape)
    threads = resources.threads

    def heavy(at: slice, piece: Csr) -> Csr:
        check_fits(0, "the pairs that the fit carries")
        return _core.heavy_entries(piece, own[at], by_row[at], by_column, np.empty, threads)

    # Pairs of equal weight are kept together, so there may be many more than the plan allowed for.
    kept = list(starmap(heavy, pieces))
    unplanned = sum(len(piece.indices) for piece in kept) - 2 * form.most_pairs
    if max(unplanned, 0) * (4 + 2 * counts.dtype.itemsize) * (2 - form.mirrored) > max(
        resources.spare, 0
    ):
        resources = replace(resources, mapped=True)
    rows = Csr.stacked(kept, resources.allocate)
    return TwoSided(rows, counts.shape[1], resources, form.mirrored, form.rounds)


def context_probabilities(column_sums: Array, smoothing: float) -> Array:
    """q_j, in proportion to the column sums to the power `smoothing`."""
    powers = np.where(column_sums > 0, column_sums**smoothing, 0)
    return powers / powers.sum()
