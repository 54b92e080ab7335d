"""Refits on recounted pairs, which show how much the vectors owe to chance."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from exactvec import _core
from exactvec.pairs.pairs import Pairs
from exactvec.solve.counts import reciprocal
from exactvec.solve.job import Job
from exactvec.solve.lbfgs import Outcome
from exactvec.solve.objective import Objective
from exactvec.solve.settings import Settings
from exactvec.support.progress import stage
from exactvec.support.types import Array

SEED = 0
# A replicate stops when three iterations add less than this share of its own gain. On text,
# 0.1 gave 80% of the spread between disjoint samples, this 93%, and less gave no more.
REPLICATE_TOL = 0.01


class Tilted(Objective):
    """A recount's objective, less the slope that the fit had left where it stopped.

    Without the tilt, every replicate would first finish the fit's own climb, and that would pass
    for noise. With it, all that there is to gain comes from the change in the counts.

    The bias has no penalty to bound it. So its slope is given for a unit of a context's weight,
    which may now be far less, and is made to sum to zero.
    """

    def __init__(self, origin: Array, slope: Array, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._origin, self._slope = origin, slope.copy()
        of_bias, sums = self.layout.split(self._slope)[2], self.counts.column_sums
        of_bias[:] = sums * (of_bias - np.average(of_bias, weights=sums))

    def __call__(self, point: Array, gradient: Array) -> float:
        value, threads = super().__call__(point, gradient), self.space.threads
        _core.combine([1, -1], [gradient, self._slope], gradient, threads)
        return value - float(_core.dots([point], [self._slope], threads)[0, 0])

    def baseline(self) -> float:
        return self(self._origin, np.empty_like(self._origin))


def replicate_settings(settings: Settings) -> Settings:
    """A replicate that stopped early would understate the noise, so it has limits of its own."""
    return replace(settings, tol=REPLICATE_TOL, max_iter=None)


def replicate_points(
    job: Job, objective: Objective, point: Array, recount: Callable[[Sequence[int]], Pairs]
) -> Iterator[Array]:
    """Where each refit ends. All start at `point`, and keep its penalty and its clusters."""
    definition, count = objective.definition, job.settings.bootstrap or 0
    slope = np.empty_like(point)
    objective(point, slope)
    objective.layout.split(slope)[2][:] *= reciprocal(objective.counts.column_sums)
    settings = replace(replicate_settings(job.settings), penalty=definition.penalty)

    def refit(index: int) -> Array:
        each = replace(job, settings=settings, progress=None, name=f"replicate-{index}")
        saved = each.saved()
        if saved and isinstance(saved.reached, Outcome):
            return saved.point
        weights, tilted = recount((SEED, index)).weights, partial(Tilted, point, slope)
        prepared = each.prepare(
            weights, lambda *_: (point.copy(), definition.clusters), saved, tilted
        )
        return each.finish(*prepared).point

    with stage(job.progress, "bootstrap", count, "replicates") as replicating:
        for index in range(count):
            yield refit(index)
            replicating.advance()
