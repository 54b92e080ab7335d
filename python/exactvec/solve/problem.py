"""From a matrix and settings to the definition of an objective and a point to start from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import SupportsInt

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


@dataclass(frozen=True)
class Problem:
    counts: Counts
    definition: Definition
    start: Array


# Takes the counts, their definition and whether a far field is wanted.
# Returns the point to start from, and the far field's clusters.
Begin = Callable[[Counts, Definition, bool], tuple[Array, Array | None]]


def pose(
    weights: Weights,
    settings: Settings,
    weighting: str,
    space: Workspace,
    begin: Begin | None = None,
) -> Problem:
    """`begin` takes the place of the spectral start."""
    sgns, unit = settings.method == "sgns", unit_of(weights)
    if not unit > 0:
        raise InputError("there is nothing to embed: no pair has any weight")
    if sgns:
        weights = written_out(weights, space.threads)
    counts = weigh(weights, weighting, unit, np.dtype(settings.dtype), space)
    far = counts.observed is not None and is_large(settings, np.count_nonzero(counts.column_sums))

    penalty = settings.penalty
    penalty = unit * default_penalty(counts, space.threads) if penalty is None else float(penalty)
    negative = smoothing = None
    if sgns:
        negative = DEFAULT_NEGATIVE if settings.negative is None else float(settings.negative)
        smoothing = DEFAULT_SMOOTHING if settings.smoothing is None else float(settings.smoothing)
    sums = unit * counts.row_sums, unit * counts.column_sums
    definition = Definition(
        settings.method, penalty, weighting, *sums, negative, smoothing, None, unit
    )
    start, clusters = (begin or partial(_begin_cold, settings.dim, space))(counts, definition, far)
    return Problem(counts, replace(definition, clusters=clusters), start)


def is_large(settings: Settings, contexts: SupportsInt) -> bool:
    """Whether so many contexts call for a far field."""
    return not (settings.full or settings.method == "sgns") and int(contexts) > far_field.FULL_LIMIT


def _begin_cold(
    dim: int, space: Workspace, counts: Counts, definition: Definition, far: bool
) -> tuple[Array, Array | None]:
    words, contexts, bias = spectral_start(counts, dim, definition.penalty / definition.unit, space)
    if definition.negative is not None:
        _shift_for_sgns(counts, words, contexts, bias, definition.negative)
    clusters = None
    if far:
        clusters = far_field.choose_clusters(contexts, counts.column_sums, space.threads)
    return join(words, contexts, bias, counts.dtype), clusters


def _shift_for_sgns(
    counts: Counts, words: Array, contexts: Array, bias: Array, negative: float
) -> None:
    """Negative sampling has no bias, so the weakest dimension takes its shift, about −log k."""
    bias[:] = 0
    if words.shape[1] > 1:
        root = np.sqrt(np.log1p(negative))
        words[:, -1] = root * (counts.row_sums > 0)
        contexts[:, -1] = -root * (counts.column_sums > 0)
