"""Where the solver starts: the spectral solution of the objective near zero."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.dense import reciprocal, squared_lengths, weighted_mean
from exactvec.linalg.outliers import without_outliers
from exactvec.linalg.partition import blocked_partition
from exactvec.linalg.svd import Operator, eigen_factors, sparse_operator, svd_factors
from exactvec.objective.counts import Counts, context_shares
from exactvec.objective.definition import Definition
from exactvec.objective.far_field.clusters import choose_clusters
from exactvec.objective.parameters import Factors
from exactvec.optimize.lbfgs import State
from exactvec.solve.checkpoint import Position
from exactvec.solve.plan import Plan
from exactvec.support.resources import Resources
from exactvec.support.types import Array, SparseRows


def spectral_start(
    plan: Plan, counts: Counts, definition: Definition, resources: Resources
) -> Position:
    threads, dim = resources.threads, plan.settings.dim
    operator, scales = _near_zero(counts, resources)
    if plan.tied:
        negative_favour = tuning.LEAST_NEGATIVE_FAVOUR
        if not plan.size.alike:
            negative_favour += tuning.NEGATIVE_FAVOUR * definition.evidence(dim)
        words, signs = eigen_factors(operator, dim, tuning.START_ROUNDS, negative_favour, threads)
        definition, matrices = replace(definition, signs=signs), [words]
    else:
        matrices = list(svd_factors(operator, dim, tuning.START_ROUNDS, threads))
    del operator
    for x, scale, sums in zip(
        matrices, scales, (counts.row_sums, counts.column_sums), strict=False
    ):
        _core.scale_rows(x, scale, None, threads)
        _even_out(x, weights := without_outliers(sums), threads)
        # What all rows share belongs in the bias; what all contexts share, the softmax ignores.
        _core.scale_rows(x, (sums > 0).astype(float), weighted_mean(x, weights, threads), threads)

    present, parameters = counts.column_sums > 0, definition.parameters(dim)
    bias = np.log(np.where(present, counts.column_sums / counts.total, 1))
    point = parameters.join(Factors(matrices[0], matrices[-1], bias), counts.dtype)
    del matrices
    parameters.vectors(point)[:] *= _best_length(
        counts, parameters.split(point), definition, threads
    )
    definition.loss.adapt_start(counts, start := parameters.split(point))
    far = plan.phases[0].far
    clusters = far and choose_clusters(start.contexts, counts.column_sums, far, threads)
    return Position(State.at(point), clusters, definition.signs, rough=len(plan.phases) > 1)


def _near_zero(counts: Counts, resources: Resources) -> tuple[Operator, list[Array]]:
    """A matrix whose singular vectors, times a scale for each row, point as W and C should."""
    threads, sums = resources.threads, (counts.row_sums, counts.column_sums)
    if counts.entries is None:
        # Correspondence analysis. The sums are raised, or every small component would take an axis.
        inner = outer = [(x + tuning.RAISED_SUMS * np.median(x[x > 0])) ** -0.5 for x in sums]

        def product(multiply: Callable[[Array, int], Array], weights: Array, x: Array) -> Array:
            _core.scale_rows(x, np.ones(len(x)), weighted_mean(x, weights, threads), threads)
            return multiply(x, threads)

        products = (
            partial(product, counts.times, sums[1]),
            partial(product, counts.transposed_times, sums[0]),
        )
        matrix = Operator(counts.shape, counts.dtype, *products)
    else:
        # That overshoots on sparse counts, so they take its log. As in the objective, frequent keys
        # weigh more, which finds the axes of grammar.
        inner = [without_outliers(x) ** tuning.START_ROW_POWER for x in sums]
        inner = [x / x.max() for x in inner]
        outer, pmi = (
            list(map(reciprocal, inner)),
            positive_pmi_rows(counts, 1, tuning.PMI_SMOOTHING, resources),
        )
        matrix = sparse_operator(pmi, counts.shape[1], threads)
    return matrix.scaled(inner[0], inner[1], threads), outer


def _even_out(x: Array, sums: Array, threads: int) -> None:
    """Give the rows lengths near 1."""
    lengths = np.sqrt(squared_lengths(x, threads))
    wanted = lengths**tuning.LENGTH_POWER
    if wanted.any():
        wanted = np.minimum(wanted / np.average(wanted, weights=sums), tuning.LONGEST_ROW)
        _core.scale_rows(x, wanted * reciprocal(lengths), None, threads)


def _best_length(counts: Counts, start: Factors, definition: Definition, threads: int) -> float:
    """The factor on both W and C that is best for the exact objective, on a sample of rows."""
    words, contexts, bias = start
    bias = np.where(counts.column_sums > 0, bias, -np.inf).astype(bias.dtype)
    rows, repeats = counts.sample_rows(tuning.TRIAL_ROWS)
    pulls = _core.row_dots(words, counts.times(contexts, threads), threads)
    squares = sum(squared_lengths(x, threads).sum() for x in (words, contexts))
    slope = np.average(pulls[rows] / counts.row_sums[rows], weights=repeats)
    slope -= definition.penalty / definition.unit / 2 * squares / counts.total

    @cache
    def value(index: int) -> float:
        square = float(tuning.LENGTHS[index]) ** 2
        log_z = blocked_partition(square * words[rows], contexts, threads, False, bias)[0]
        return float(square * slope - np.average(log_z, weights=repeats))

    # The value is concave in the square, so look for the first step that loses.
    steps = range(len(tuning.LENGTHS) - 1)
    return float(tuning.LENGTHS[bisect_left(steps, True, key=lambda at: value(at + 1) < value(at))])


def positive_pmi_rows(
    counts: Counts, negative: float, smoothing: float, resources: Resources
) -> SparseRows:
    """max(0, log(N_ij / (k r_i q_j)))"""
    assert counts.entries is not None
    shares = context_shares(counts.column_sums, smoothing)
    factors = reciprocal(negative * counts.row_sums), reciprocal(shares)
    return _core.positive_logs(counts.entries, *factors, resources.allocate, resources.threads)
