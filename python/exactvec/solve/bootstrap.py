"""Bootstrap refits on resampled counts, which measure the vectors' sampling noise."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from exactvec.linalg.dense import add_to, dot, reciprocal
from exactvec.matrices.weights import Weights
from exactvec.objective.counts import Counts
from exactvec.objective.definition import Definition
from exactvec.objective.objective import Objective
from exactvec.objective.parameters import Parameterisation
from exactvec.optimize.lbfgs import State
from exactvec.solve.checkpoint import SolverState
from exactvec.solve.job import Job
from exactvec.solve.optimiser import Optimiser
from exactvec.solve.plan import Plan
from exactvec.support.progress import stage
from exactvec.support.types import Array


class ReplicateObjective(Objective):
    """A replicate's objective, less the gradient that remained where the main fit stopped.

    Otherwise every replicate would first finish the fit's own optimisation, and that would pass
    for noise. This way, all that there is to gain comes from the change in the counts.

    The bias has no penalty to bound it. So its gradient is given per unit of a context's weight,
    which may be far less in the replicate. Without a far field, it is centred to sum to zero.
    """

    def __init__(
        self,
        slope: Array,
        counts: Counts,
        definition: Definition,
        parameters: Parameterisation,
        origin: Array,
        job: Job,
    ) -> None:
        super().__init__(counts, definition, parameters, origin, job.resources, job.place)
        self._origin, self._slope = origin, slope.copy()
        grad_bias, sums = self.parameters.split(self._slope).bias, self.counts.column_sums
        if self.definition.clusters is None:
            grad_bias -= np.average(grad_bias, weights=sums)
        grad_bias *= sums

    def __call__(self, point: Array, gradient: Array) -> float:
        value = super().__call__(point, gradient)
        add_to(gradient, self._slope, self.threads, -1)
        return value - dot(point, self._slope, self.threads)

    def baseline(self) -> float:
        return self(self._origin, np.empty_like(self._origin))


def replicate_points(
    plan: Plan,
    objective: Objective,
    point: Array,
    recount: Callable[[Sequence[int]], Weights],
    job: Job,
) -> Iterator[Array]:
    """Where each refit ends. All start at `point`, and keep its penalty and its clusters."""
    fitted, count, slope = objective.definition, plan.settings.bootstrap or 0, np.empty_like(point)
    if fitted.highest:  # The replicates' far fields are drawn here, so the slope's must be too.
        parts = objective.counts, fitted, objective.parameters
        objective = Objective(*parts, point, job.resources, job.place)
    objective(point, slope)
    objective.parameters.split(slope).bias[:] *= reciprocal(objective.counts.column_sums)
    plan = replace(plan, settings=replace(plan.settings, penalty=fitted.penalty))

    def refit(index: int) -> Array:
        name = f"replicate-{index}"
        at = job.saved(name)
        if at and at.stop_reason:
            return at.state.point
        counts, definition = plan.weigh(recount((0, index)), job.resources)
        origin = point.copy()
        if fitted.clusters is not None:  # A fixed bias must follow its context's weight.
            ratios = definition.column_sums * reciprocal(fitted.column_sums)
            objective.parameters.split(origin).bias[:] += np.log(np.where(ratios > 0, ratios, 1))

        definition = replace(definition, block=fitted.block, highest=fitted.highest)

        def objective_of(at: SolverState) -> Objective:
            defined = replace(definition, clusters=at.clusters)
            return ReplicateObjective(slope, counts, defined, objective.parameters, origin, job)

        at = at or SolverState(State.at(origin.copy()), fitted.clusters)
        Optimiser(name, objective_of, at, replace(job, progress=None)).run([plan.replicate])
        job.keep(name, at)
        return at.state.point

    with stage(job.progress, "bootstrap", count, "replicates") as replicating:
        for index in range(count):
            yield refit(index)
            replicating.advance()
