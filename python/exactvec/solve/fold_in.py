"""Vectors for new rows: the model's objective with C and b held fixed, which is concave."""

import numpy as np

from exactvec import _core
from exactvec.pairs.weights import Weights
from exactvec.solve.climb import VANISHING_GRADIENT
from exactvec.solve.counts import weigh, without_columns, written_out
from exactvec.solve.lbfgs import Stopping, maximize
from exactvec.solve.objective import Objective
from exactvec.solve.preconditioner import RowMetric, row_factors
from exactvec.solve.report import Definition
from exactvec.solve.workspace import Workspace
from exactvec.support.types import Array

MOST_ITERATIONS = 300
# Of the gradient's norm beside the row sums, by the size of a number in bytes.
TOLERANCES = {4: VANISHING_GRADIENT, 8: 1e-11}


def fold_in(
    weights: Weights, context_vectors: Array, bias: Array, definition: Definition, threads: int
) -> Array:
    """W for rows whose columns are the model's contexts, in the units of its training input.

    A row with no weight on a context that the model has a vector for gets a vector of zeros.
    """
    contexts, space = np.ascontiguousarray(context_vectors), Workspace(threads)
    known = definition.column_sums > 0
    weights = without_columns(written_out(weights, threads), ~known)
    counts = weigh(weights, definition.weighting, definition.unit, contexts.dtype, space)
    shape = counts.shape[0], contexts.shape[1]
    if not counts.total:
        return np.zeros(shape, contexts.dtype)

    objective = Objective(counts, definition, shape[1], space)
    bias, penalty = np.where(known, bias, 0).astype(contexts.dtype), objective.penalty
    of_contexts = _core.row_dots(contexts, contexts, threads), definition.column_sums

    def evaluate(point: Array, gradient: Array) -> float:
        value, _ = objective.data_term(
            point.reshape(shape), contexts, bias, gradient.reshape(shape)
        )
        _core.combine([1, -penalty], [gradient, point], gradient, threads)
        return value - penalty / 2 * float(_core.dots([point], [point], threads)[0, 0])

    def precondition(point: Array) -> RowMetric:
        squares = _core.row_dots(point.reshape(shape), point.reshape(shape), threads)
        factors = row_factors(squares, counts.row_sums, *of_contexts, objective)
        return RowMetric(factors, shape[1], np.empty(0), threads)

    tolerance = TOLERANCES[contexts.itemsize] * counts.gradient_scale
    start = np.zeros(shape[0] * shape[1], contexts.dtype)
    outcome = maximize(evaluate, start, Stopping(MOST_ITERATIONS, tolerance), threads, precondition)
    return outcome.point.reshape(shape)
