"""From a matrix and settings to the definition of an objective and a point to start from."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from exactvec.pairs.weights import Weights
from exactvec.solve import far_field
from exactvec.solve.counts import Counts, weigh, written_out
from exactvec.solve.defaults import default_penalty, unit_of
from exactvec.solve.parameters import join
from exactvec.solve.report import Definition
from exactvec.solve.rough import rough_clusters
from exactvec.solve.settings import DEFAULT_NEGATIVE, DEFAULT_SMOOTHING, DEFAULT_WEIGHTING, Settings
from exactvec.solve.start import spectral_start
from exactvec.solve.workspace import Workspace
from exactvec.support.errors import InputError
from exactvec.support.types import Array


@dataclass(frozen=True)
class Problem:
    """`rough` says that the definition's far field is only for the early iterations."""

    counts: Counts
    definition: Definition
    start: Array
    rough: bool = False


# Takes the counts, their definition and whether a far field is wanted.
# Returns the point to start from, and the far field's clusters.
Begin = Callable[[Counts, Definition, bool], tuple[Array, Array | None]]


def pose(
    weights: Weights,
    settings: Settings,
    space: Workspace,
    begin: Begin | None = None,
) -> Problem:
    """`begin` takes the place of the spectral start."""
    sgns, unit = settings.method == "sgns", unit_of(weights)
    if not unit > 0:
        raise InputError("there is nothing to embed: no pair has any weight")
    if sgns:
        weights = written_out(weights, space.threads)
    weighting = settings.weighting or DEFAULT_WEIGHTING
    counts = weigh(weights, weighting, unit, np.dtype(settings.dtype), space)
    # w_i·c_i is often a row's highest logit, whether or not the pair occurred.
    counts = replace(counts, reflexive=weights.shape[0] == weights.shape[1])
    contexts = np.count_nonzero(counts.column_sums)
    far = counts.observed is not None and far_field.is_large(settings, contexts)

    penalty = settings.penalty
    penalty = unit * default_penalty(counts, space.threads) if penalty is None else float(penalty)
    negative = smoothing = None
    if sgns:
        negative = DEFAULT_NEGATIVE if settings.negative is None else float(settings.negative)
        smoothing = DEFAULT_SMOOTHING if settings.smoothing is None else float(settings.smoothing)
    definition = Definition(
        method=settings.method,
        penalty=penalty,
        weighting=weighting,
        row_sums=unit * counts.row_sums,
        column_sums=unit * counts.column_sums,
        negative=negative,
        smoothing=smoothing,
        unit=unit,
    )
    if begin is None:
        return _begin_cold(counts, definition, far, settings, space)
    start, clusters = begin(counts, definition, far)
    return Problem(counts, replace(definition, clusters=clusters), start)


def _begin_cold(
    counts: Counts, definition: Definition, far: bool, settings: Settings, space: Workspace
) -> Problem:
    penalty = definition.penalty / definition.unit
    words, contexts, bias = spectral_start(counts, settings.dim, penalty, space)
    if definition.negative is not None:
        _shift_for_sgns(counts, words, contexts, bias, definition.negative)
    clusters = rough_clusters(counts, contexts, settings, space.threads)
    rough = clusters is not None
    if far and not rough:
        clusters = far_field.choose_clusters(contexts, counts.column_sums, space.threads)
    start = join(words, contexts, bias, counts.dtype)
    return Problem(counts, replace(definition, clusters=clusters), start, rough)


def _shift_for_sgns(
    counts: Counts, words: Array, contexts: Array, bias: Array, negative: float
) -> None:
    """Negative sampling has no bias, so the weakest dimension takes its shift, about −log k."""
    bias[:] = 0
    if words.shape[1] > 1:
        root = np.sqrt(np.log1p(negative))
        words[:, -1] = root * (counts.row_sums > 0)
        contexts[:, -1] = -root * (counts.column_sums > 0)
