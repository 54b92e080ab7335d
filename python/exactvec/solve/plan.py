"""Every decision of a fit that can be taken before it begins."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from exactvec import tuning
from exactvec.matrices.dense import written_out
from exactvec.matrices.weights import Size, Weights
from exactvec.objective.counts import Counts, Form, weigh
from exactvec.objective.definition import Definition, default_penalty
from exactvec.objective.far_field.clusters import FarSize
from exactvec.solve.settings import DEFAULT_MAX_ITER, DEFAULT_WEIGHTING, Settings
from exactvec.support.errors import InputError, option
from exactvec.support.resources import Resources


@dataclass(frozen=True)
class Phase:
    """An optimisation on one objective.

    Attributes:
        far: The size of its far field, or None for every term.
        max_iter: The most iterations, with those of the phases before it.
        renews: Whether its far field is drawn again as the vectors move.
        worthwhile, least_tol: As in `Stopping`.
        worthwhile_per_pair: A gain of this many nats per pair is worthwhile too.
    """

    far: FarSize | None
    tol: float
    max_iter: int
    renews: bool = False
    worthwhile: float = math.inf
    least_tol: float = 0.0
    worthwhile_per_pair: float = math.inf


@dataclass(frozen=True)
class Plan:
    """The fit, the dry run, the memory check and the checkpoint all read this.

    Only the default penalty is decided later, since it needs products with the weighted counts.

    Attributes:
        settings: As they were given.
        size: Of the matrix as the loss will see it.
        tied: Whether one matrix serves as W and C.
        phases: The last is on the model's objective. One before it is on a rough far field.
        replicate: The one phase of each bootstrap replicate.
        tunes, subwords: Whether trials on held-out data come before the fit, and subwords after it.
    """

    settings: Settings
    size: Size
    weighting: str
    tied: bool
    phases: tuple[Phase, ...]
    replicate: Phase
    tunes: bool
    subwords: bool

    @classmethod
    def of(
        cls,
        settings: Settings,
        size: Size,
        start: Definition | None = None,
        untied: bool = False,
        on_by_default: Collection[str] = (),
    ) -> "Plan":
        """`start` defines the model to continue, if any. If that is untied, so is this fit.

        `on_by_default` may name the settings `tune` and `subwords`.
        """
        untied = untied or (start is not None and start.signs is None)
        tied = size.symmetric and settings.loss.normalised and not untied
        if size.products_only and not settings.loss.normalised:
            entries = size.rows * size.columns
            size = replace(size, observed=entries, products_only=False, noise_fraction=1)
        max_iter = DEFAULT_MAX_ITER if settings.max_iter is None else settings.max_iter
        max_iter = 0 if settings.method == "spectral" else max_iter

        expands = settings.loss.normalised and (size.observed > 0 or not size.products_only)
        expands = expands and not settings.device
        # Few contexts still cost much where there are very many rows, and several fits.
        is_tall = size.searched and size.rows * size.contexts > tuning.FULL_LIMIT**2
        limit = tuning.FEWEST_CONTEXTS if is_tall else tuning.FULL_LIMIT
        large = expands and not settings.full and size.contexts > limit
        far = _far_size(size, settings.dim) if large else None
        # The cheaper an evaluation is, the smaller the gain that is worth one.
        work = (far.logits(size.rows) if far else size.rows * size.contexts) * settings.dim
        worthwhile = tuning.NATS_PER_KEY * size.rows * min(work / tuning.DEAR_WORK, 1)
        least_tol = tuning.LEAST_FAR_TOL if large else tuning.LEAST_TOL
        last = Phase(far, tuning.TOL, max_iter, large, worthwhile, least_tol, tuning.NATS_PER_PAIR)
        phases = [last if settings.tol is None else Phase(far, settings.tol, max_iter, large)]
        rough = FarSize(far.exact, far.clusters) if far else _rough_size(size.contexts)
        is_cheaper = large or _saves_work(rough, size, settings.dim)
        if expands and not start and max_iter > 1 and is_cheaper:
            # Past the usual tolerance, a rough far field would only fit its own error. A final far
            # field costs no more than a rough one, so it takes over while there is much to gain.
            tol = max(tuning.ROUGH_TOL if large else tuning.TOL, settings.tol or 0)
            phases.insert(0, Phase(rough, tol, max_iter - 1))
        # A replicate that stopped early would understate the noise, so it has limits of its own.
        replicate = Phase(far, tuning.REPLICATE_TOL, DEFAULT_MAX_ITER)
        # A model that is continued keeps its own rule for the vectors, and its own settings.
        tunes, subwords = (
            name in on_by_default and not start if given is None else given
            for name, given in [("tune", settings.tune), ("subwords", settings.subwords)]
        )
        if tunes and not size.searched and (settings.penalty is not None or not max_iter):
            raise InputError(
                f"{option('tune')} chooses the penalty, which is given or has no effect here"
            )
        weighting = settings.weighting or DEFAULT_WEIGHTING
        return cls(settings, size, weighting, tied, tuple(phases), replicate, tunes, subwords)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.settings.dtype)

    @property
    def has_light_pairs(self) -> bool:
        return self.phases[-1].far is not None and _has_light_pairs(self.size)

    @property
    def form(self) -> Form:
        first, last = self.phases[0].far, self.phases[-1].far
        most = _most_pairs(self.size) if last else math.inf
        mirrored = self.tied and self.weighting != "rows"
        is_large = self.size.columns * self.settings.dim > tuning.WHOLE_MEMORY_NUMBERS
        rounds = is_large and self.settings.allows_rounding
        return Form(not last, bool(first or last), None, mirrored, most, rounds)

    def weigh(self, weights: Weights, resources: Resources) -> tuple[Counts, Definition]:
        """The weighted counts, and the objective's definition without its clusters."""
        settings, unit, threads = self.settings, weights.unit, resources.threads
        if not unit > 0:
            raise InputError("there is nothing to embed: no pair has any weight")
        if not settings.loss.normalised:
            weights = written_out(weights, threads)
        form = self.form
        # A recount may be asymmetric where the counts were not.
        form = form._replace(mirrored=form.mirrored and weights.symmetric)
        if self.size.rows == self.size.columns:
            form = form._replace(own=np.arange(self.size.rows, dtype=np.int32))
        counts = weigh(weights, self.weighting, unit, self.dtype, form, resources)
        if (penalty := settings.penalty) is None:
            noise = self.size.noise_fraction
            penalty = unit * default_penalty(counts, noise, settings.dim, threads)
        sums = unit * counts.row_sums, unit * counts.column_sums
        options: dict[str, Any] = {name: float(x) for name, x in vars(settings.loss).items()}
        given = settings.method, float(penalty), self.weighting
        return counts, Definition(*given, *sums, **options, unit=unit)


def _most_pairs(size: Size) -> float:
    return tuning.PAIRS_IN_ANY_CASE + tuning.PAIRS_A_KEY * (size.rows + size.columns) / 2


def _has_light_pairs(size: Size) -> bool:
    return not size.products_only and size.observed > 2 * _most_pairs(size)


def _far_size(size: Size, dim: int) -> FarSize:
    # The more pairs there are, the further down the frequencies the counts are dense.
    block = math.isqrt(round(tuning.BLOCK_TERMS_A_PAIR * size.observed))
    block = min(block, size.rows, size.contexts // 2)
    # The block's rows need an expansion of their own, which a small block does not repay.
    block = block if block**2 > size.contexts * dim else 0
    # Weight on an approximated pair raises its logit unchecked, so the highest are made exact.
    is_carried = not (size.products_only or _has_light_pairs(size))
    pairs_per_row = size.observed / size.rows
    highest = int(np.clip(pairs_per_row * tuning.HIGHEST_PER_PAIR, *tuning.HIGHEST_LOGITS))
    return FarSize(tuning.EXACT_CONTEXTS, tuning.CLUSTERS, block, 0 if is_carried else highest)


def _rough_size(contexts: int) -> FarSize:
    exact = min(contexts // tuning.CONTEXTS_PER_EXACT, tuning.MOST_ROUGH_EXACT)
    return FarSize(exact, max(exact // tuning.EXACT_PER_CLUSTER, 1))


def _saves_work(rough: FarSize, size: Size, dim: int) -> bool:
    work = tuning.ENTRY_COST * size.observed + rough.logits(size.rows)
    work += (size.rows + 2 * size.contexts) * dim
    every_term = size.rows * size.contexts
    return size.contexts >= tuning.FEWEST_CONTEXTS and tuning.LEAST_SAVING * work < every_term
