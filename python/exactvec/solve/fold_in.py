"""Vectors for new rows: the model's objective with C and b held fixed, which is concave."""

from dataclasses import replace

import numpy as np

from exactvec import tuning
from exactvec.linalg.dense import squared_lengths
from exactvec.matrices.dense import written_out
from exactvec.matrices.weights import SparseWeights, Weights
from exactvec.objective.counts import Form, weigh
from exactvec.objective.definition import Definition
from exactvec.objective.objective import Objective
from exactvec.objective.parameters import FixedContexts, Spread
from exactvec.optimize.lbfgs import State, maximize
from exactvec.optimize.stopping import Stopping
from exactvec.support.resources import Resources
from exactvec.support.types import Array


def fold_in(
    weights: Weights,
    context_vectors: Array,
    bias: Array,
    definition: Definition,
    threads: int,
    own: Array | None = None,
) -> Array:
    """W for rows whose columns are the model's contexts, in the units of its training input.

    A row with no weight on a context that the model has a vector for gets a vector of zeros.
    `own` is the row that each has in the model, or −1.
    """
    contexts, resources = np.ascontiguousarray(context_vectors), Resources(threads)
    known, dtype = definition.column_sums > 0, contexts.dtype
    weights = _without_columns(weights, ~known)
    if not definition.loss.normalised:
        weights = written_out(weights, threads)
    far = definition.clusters is not None and weights.observed() is not None
    is_square = len(definition.row_sums) == len(known)
    form = Form(not far, far, own.astype(np.int32) if is_square and own is not None else None)
    counts = weigh(weights, definition.weighting, definition.unit, dtype, form, resources)
    if counts.observed is None:  # A far field needs to know which pairs occurred.
        definition = replace(definition, clusters=None)
    words = np.zeros((counts.shape[0], contexts.shape[1]), dtype)
    if not counts.total:
        return words

    spread = Spread(squared_lengths(contexts, threads), definition.column_sums)
    bias = np.where(known, bias, 0).astype(dtype)
    parameters = FixedContexts(len(words), contexts.shape[1], contexts, bias, spread)
    tolerance = tuning.FOLD_IN_TOLS[dtype.name] * counts.gradient_scale
    stopping, point = Stopping(tuning.FOLD_IN_ITERATIONS, tolerance), words.ravel()
    # Every pair of these rows is exact, unless they are walks. Then the highest logits matter too,
    # and a first solve without them is needed to find them.
    again = [definition.highest] if counts.operator and definition.highest else []
    for highest in 0, *again:
        defined = replace(definition, highest=highest)
        objective = Objective(counts, defined, parameters, point, resources)
        point = maximize(
            objective, State.at(point), stopping, threads, objective.metric
        ).state.point
    return parameters.words(point)


def _without_columns(weights: Weights, unwanted: Array) -> Weights:
    source = weights.entries()
    if source is None or not unwanted.any():
        return weights
    data = np.where(unwanted[source.rows.indices], 0, source.rows.data)
    return SparseWeights(source.rows.with_data(data), source.shape, source.scale)
