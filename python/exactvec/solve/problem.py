"""From a matrix and settings to the definition of an objective and a point to start from."""

from dataclasses import dataclass

import numpy as np

from exactvec.pairs.weights import Weights
from exactvec.solve import far_field
from exactvec.solve.counts import Counts, weigh, written_out
from exactvec.solve.defaults import default_penalty, unit_of
from exactvec.solve.parameters import join
from exactvec.solve.report import Definition
from exactvec.solve.settings import DEFAULT_NEGATIVE, DEFAULT_SMOOTHING, Settings
from exactvec.solve.start import spectral_start
from exactvec.solve.workspace import Workspace
from exactvec.support.errors import InputError
from exactvec.support.types import Array

PRUNE = 0.0


@dataclass(frozen=True)
class Problem:
    counts: Counts
    definition: Definition
    start: Array


def pose(weights: Weights, settings: Settings, weighting: str, space: Workspace) -> Problem:
    sgns, unit = settings.method == "sgns", unit_of(weights)
    if not unit > 0:
        raise InputError("there is nothing to embed: no pair has any weight")
    if sgns:
        weights = written_out(weights, space.threads)
    large = not (settings.full or sgns) and weights.shape[1] > far_field.FULL_LIMIT
    counts = weigh(weights, weighting, unit, np.dtype(settings.dtype), space, PRUNE if large else 0)
    far = large and counts.observed is not None
    far = far and int(np.count_nonzero(counts.column_sums)) > far_field.FULL_LIMIT

    penalty = settings.penalty
    penalty = unit * default_penalty(counts, space.threads) if penalty is None else float(penalty)
    words, contexts, bias = spectral_start(counts, settings.dim, penalty / unit, space)
    negative = smoothing = clusters = None
    if sgns:
        negative = DEFAULT_NEGATIVE if settings.negative is None else float(settings.negative)
        smoothing = DEFAULT_SMOOTHING if settings.smoothing is None else float(settings.smoothing)
        _shift_for_sgns(counts, words, contexts, bias, negative)
    if far:
        clusters = far_field.choose_clusters(contexts, counts.column_sums, space.threads)
    sums = unit * counts.row_sums, unit * counts.column_sums
    definition = Definition(
        settings.method, penalty, weighting, *sums, negative, smoothing, clusters, unit
    )
    return Problem(counts, definition, join(words, contexts, bias, counts.dtype))


def _shift_for_sgns(
    counts: Counts, words: Array, contexts: Array, bias: Array, negative: float
) -> None:
    """Negative sampling has no bias, so the weakest dimension takes its shift, about −log k."""
    bias[:] = 0
    if words.shape[1] > 1:
        root = np.sqrt(np.log1p(negative))
        words[:, -1] = root * (counts.row_sums > 0)
        contexts[:, -1] = -root * (counts.column_sums > 0)
