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
from exactvec.solve.start import centred, spectral_start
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

    negative = smoothing = None
    if sgns:
        negative = DEFAULT_NEGATIVE if settings.negative is None else float(settings.negative)
        smoothing = DEFAULT_SMOOTHING if settings.smoothing is None else float(settings.smoothing)
    words, contexts, bias = _start(counts, settings.dim, negative, space)
    penalty = settings.penalty
    definition = Definition(
        method=settings.method,
        penalty=unit * default_penalty(counts, space.threads)
        if penalty is None
        else float(penalty),
        weighting=weighting,
        row_sums=unit * counts.row_sums,
        column_sums=unit * counts.column_sums,
        negative=negative,
        smoothing=smoothing,
        clusters=far_field.choose_clusters(contexts, counts.column_sums, space.threads)
        if far
        else None,
        unit=unit,
    )
    return Problem(counts, definition, join(words, contexts, bias, counts.dtype))


def _start(
    counts: Counts, dim: int, negative: float | None, space: Workspace
) -> tuple[Array, Array, Array]:
    words, contexts = spectral_start(counts, dim, space)
    # What all rows share belongs in the bias, and the softmax ignores what all contexts share.
    words = centred(words, counts.row_sums, space.threads)
    contexts = centred(contexts, counts.column_sums, space.threads)
    present = counts.column_sums > 0
    if negative is None:
        return words, contexts, np.log(np.where(present, counts.column_sums / counts.total, 1))
    # Negative sampling has no bias, so the weakest dimension takes up the shift of about −log k.
    shift = np.log1p(negative)
    if dim > 1:
        words[:, -1], contexts[:, -1] = (
            np.sqrt(shift) * (counts.row_sums > 0),
            -np.sqrt(shift) * present,
        )
    return words, contexts, np.zeros(len(contexts))
