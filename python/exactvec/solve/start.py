"""Where the solver starts: the spectral solution of the objective near zero."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.dense import normalise_rows, reciprocal, squared_lengths, weighted_mean
from exactvec.linalg.outliers import without_outliers
from exactvec.linalg.partition import log_partition_of_few, sample_rows
from exactvec.linalg.sparse import TwoSided
from exactvec.linalg.svd import Operator, eigen_factors, svd_factors
from exactvec.objective.counts import Counts, context_probabilities
from exactvec.objective.definition import Definition
from exactvec.objective.factors import Factors
from exactvec.objective.far_field.clusters import choose_clusters
from exactvec.optimize.lbfgs import State
from exactvec.solve.checkpoint import SolverState
from exactvec.solve.plan import Plan
from exactvec.support.resources import Resources
from exactvec.support.types import Array


def spectral_start(
    plan: Plan, counts: Counts, definition: Definition, resources: Resources
) -> SolverState:
    threads, (point, signs) = resources.threads, _directions(plan, counts, definition, resources)
    parameters = replace(definition, signs=signs).parameters(plan.settings.dim)
    start = parameters.split(point)
    parameters.vectors(point)[:] *= _best_length(counts, start, definition, threads)
    definition.loss.adapt_start(counts, start)
    far = plan.phases[0].far
    clusters = far and choose_clusters(start.contexts, counts.column_sums, far, threads)
    return SolverState(State.at(point), clusters, signs, rough=len(plan.phases) > 1)


def _directions(
    plan: Plan, counts: Counts, definition: Definition, resources: Resources
) -> tuple[Array, Array | None]:
    """A point whose rows have about unit length and, if the fit is tied, the signs."""
    threads, dim, signs = resources.threads, plan.settings.dim, None
    power = tuning.TIED_START_ROW_POWER if plan.tied else tuning.START_ROW_POWER
    operator = _linearised(counts, definition.penalty / definition.unit, power, resources)
    if plan.tied:
        weight = tuning.LEAST_NEGATIVE_WEIGHT
        weight += 0 if plan.size.assortative else tuning.NEGATIVE_WEIGHT * definition.evidence(dim)
        *matrices, signs = eigen_factors(operator, dim, tuning.START_ROUNDS, weight, threads)
    else:
        matrices = list(svd_factors(operator, dim, tuning.START_ROUNDS, threads))
    del operator
    for x, sums in zip(matrices, (counts.row_sums, counts.column_sums), strict=False):
        # The singular vectors are right about directions, but make some rows far too long.
        normalise_rows(x, threads)
        # The rows' mean belongs in the bias, and the softmax ignores the contexts' mean.
        centre = weighted_mean(x, without_outliers(sums), threads)
        _core.scale_rows(x, (sums > 0).astype(float), centre, threads)
    bias = np.log(np.where(counts.column_sums > 0, counts.column_sums / counts.total, 1))
    return np.concatenate([*(x.ravel() for x in matrices), bias], dtype=counts.dtype), signs


def _linearised(counts: Counts, penalty: float, power: float, resources: Resources) -> Operator:
    """A matrix whose singular vectors give the directions of W and C near zero."""
    threads, sums = resources.threads, (counts.row_sums, counts.column_sums)
    if counts.operator:
        # Correspondence analysis. The sums are raised, or every small component would take an axis.
        # The heavier the penalty, the nearer the optimum is to the plain singular vectors.
        raised = [max(tuning.RAISED_SUMS * np.median(x[x > 0]), penalty**2) for x in sums]
        scales = [(x + extra) ** -0.5 for x, extra in zip(sums, raised, strict=True)]

        def product(multiply: Callable[[Array, int], Array], weights: Array, x: Array) -> Array:
            _core.scale_rows(x, np.ones(len(x)), weighted_mean(x, weights, threads), threads)
            return multiply(x, threads)

        times = partial(product, counts.times, sums[1])
        transposed_times = partial(product, counts.transposed_times, sums[0])
        operator = Operator(counts.shape, counts.dtype, times, transposed_times)
        return operator.scaled(scales[0], scales[1], threads)

    # Correspondence analysis overshoots on sparse counts, so these use its log, the PMI. As in the
    # objective, frequent keys weigh more, which finds the syntactic axes.
    scales = [(x / x.max()) ** power for x in map(without_outliers, sums)]
    scaled = _positive_pmi(counts, resources).scaled(scales[0], scales[1], threads)
    # The component common to all keys would take an axis, and at d = 1 the only one.
    return scaled.without(scales[0], scales[1], threads)


def _positive_pmi(counts: Counts, resources: Resources) -> Operator:
    probabilities = context_probabilities(counts.column_sums, tuning.PMI_SMOOTHING)
    by_row, by_column = reciprocal(counts.row_sums), reciprocal(probabilities)
    if symmetric := counts.mirrored and counts.observed is not None:  # It then needs no transpose.
        by_row = by_column = np.sqrt(by_row * by_column)
    source = counts.observed.rows if counts.observed else counts.entries
    assert source
    logs = _core.positive_logs(source, by_row, by_column, resources.allocate, resources.threads)
    rounds = bool(counts.observed and counts.observed.rounds)
    matrix = TwoSided(logs, counts.shape[1], resources, symmetric, rounds)
    times = (resources.device.sparse(matrix) if resources.device else matrix).times
    return Operator(counts.shape, counts.dtype, times, partial(times, transposed=True))


def _best_length(counts: Counts, start: Factors, definition: Definition, threads: int) -> float:
    """The factor on both W and C that is best for the exact objective, on a sample of rows."""
    words, contexts, bias, _ = start
    bias = np.where(counts.column_sums > 0, bias, -np.inf).astype(bias.dtype)
    rows, repeats = sample_rows(counts.row_sums, tuning.TRIAL_ROWS)
    sample = start.signed(words[rows])
    logit_sums = _core.row_dots(sample, counts.times(contexts, threads)[rows], threads)
    squares = sum(squared_lengths(x, threads).sum() for x in (words, contexts))
    slope = np.average(logit_sums / counts.row_sums[rows], weights=repeats)
    slope -= definition.penalty / definition.unit / 2 * squares / counts.total

    @cache
    def value(index: int) -> float:
        square = float(tuning.LENGTHS[index]) ** 2
        log_z = log_partition_of_few(square * sample, contexts, bias, threads)
        return float(square * slope - np.average(log_z, weights=repeats))

    # The value is concave in the square, so look for the first step that loses.
    steps = range(len(tuning.LENGTHS) - 1)
    return float(tuning.LENGTHS[bisect_left(steps, True, key=lambda at: value(at + 1) < value(at))])
