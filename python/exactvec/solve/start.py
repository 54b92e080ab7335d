"""Where the solver starts: the spectral solution of the objective near zero."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cache

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.dense import reciprocal, squared_lengths
from exactvec.linalg.partition import blocked_partition
from exactvec.linalg.svd import Operator, sparse_operator, svd_factors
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
    start = _softmax_start(
        counts, plan.settings.dim, definition.penalty / definition.unit, resources
    )
    definition.loss.adapt_start(counts, start)
    far = plan.phases[0].far
    clusters = far and choose_clusters(start.contexts, counts.column_sums, far, resources.threads)
    state = State.at(plan.parameters.join(start, counts.dtype))
    return Position(state, clusters, rough=len(plan.phases) > 1)


def _softmax_start(counts: Counts, dim: int, penalty: float, resources: Resources) -> Factors:
    threads = resources.threads
    if counts.entries is None:
        words, contexts = _correspondence_factors(counts, dim, threads)
    else:  # Correspondence analysis overshoots on sparse counts, so they take its log.
        matrix = positive_pmi_rows(counts, 1, tuning.PMI_SMOOTHING, resources)
        operator = sparse_operator(matrix, counts.shape[1], threads)
        words, contexts = svd_factors(operator, dim, tuning.START_ROUNDS, threads)
    for vectors, sums in (words, counts.row_sums), (contexts, counts.column_sums):
        _even_out(vectors, sums, threads)
        # What all rows share belongs in the bias; what all contexts share, the softmax ignores.
        _centre(vectors, sums, (sums > 0).astype(float), threads)

    present = counts.column_sums > 0
    bias = np.log(np.where(present, counts.column_sums / counts.total, 1))
    logit_bias = np.where(present, bias, -np.inf).astype(counts.dtype)
    length = _best_length(counts, words, contexts, logit_bias, penalty, threads)
    for vectors in words, contexts:
        _core.scale_rows(vectors, np.full(len(vectors), length), None, threads)
    return Factors(words, contexts, bias)


def _even_out(x: Array, sums: Array, threads: int) -> None:
    """Give the rows lengths near 1."""
    lengths = np.sqrt(squared_lengths(x, threads))
    wanted = lengths**tuning.LENGTH_POWER
    if wanted.any():
        wanted = np.minimum(wanted / np.average(wanted, weights=sums), tuning.LONGEST_ROW)
        _core.scale_rows(x, wanted * reciprocal(lengths), None, threads)


def _centre(x: Array, sums: Array, factors: Array, threads: int) -> None:
    """Take away the weighted mean, then scale each row."""
    shares = (sums / sums.sum()).astype(x.dtype)[:, None]
    _core.scale_rows(x, factors, _core.transposed_multiply(shares, None, x, threads)[0], threads)


def _best_length(
    counts: Counts, words: Array, contexts: Array, bias: Array, penalty: float, threads: int
) -> float:
    """The factor on both W and C that is best for the exact objective, on a sample of rows."""
    rows, repeats = counts.sample_rows(tuning.TRIAL_ROWS)
    pulls = _core.row_dots(words, counts.times(contexts, threads), threads)
    squares = sum(squared_lengths(x, threads).sum() for x in (words, contexts))
    slope = np.average(pulls[rows] / counts.row_sums[rows], weights=repeats)
    slope -= penalty / 2 * squares / counts.total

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


def _correspondence_factors(counts: Counts, dim: int, threads: int) -> tuple[Array, Array]:
    """The SVD of D_r^−½ (N − r qᵀ) D_c^−½, so that WCᵀ is in proportion to N_ij / (r_i q_j) − 1."""
    by_row = np.sqrt(reciprocal(counts.row_sums))
    by_column = np.sqrt(reciprocal(counts.column_sums))

    def product(
        x: Array, sums: Array, inner: Array, multiply: Callable[[Array, int], Array], outer: Array
    ) -> Array:
        x = x.copy()
        _core.scale_rows(x, inner, None, threads)
        _centre(x, sums, np.ones(len(x)), threads)
        result = multiply(x, threads)
        _core.scale_rows(result, outer, None, threads)
        return result

    operator = Operator(
        counts.shape,
        counts.dtype,
        lambda x: product(x, counts.column_sums, by_column, counts.times, by_row),
        lambda x: product(x, counts.row_sums, by_row, counts.transposed_times, by_column),
    )
    words, contexts = svd_factors(operator, dim, tuning.START_ROUNDS, threads)
    _core.scale_rows(words, by_row, None, threads)
    _core.scale_rows(contexts, by_column, None, threads)
    return words, contexts
