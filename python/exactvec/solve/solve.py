"""The one way into the engine: a matrix in, and W, C and b out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from exactvec.linalg.dense import best_rotation, principal_axes, transform
from exactvec.matrices.weights import Weights
from exactvec.objective.factors import Factors
from exactvec.objective.objective import Objective
from exactvec.solve.bootstrap import replicate_points
from exactvec.solve.checkpoint import SolverState
from exactvec.solve.job import Job
from exactvec.solve.optimiser import Optimiser
from exactvec.solve.plan import Plan
from exactvec.solve.report import Report, report_on
from exactvec.solve.start import spectral_start
from exactvec.solve.warm import Parameters, WarmStart
from exactvec.support.progress import stage
from exactvec.support.types import Array

# The name of the last fit, in the progress and in a checkpoint.
FITTING = "fitting"


class Choice(NamedTuple):
    """What to fit, and what any trials on held-out data found.

    Attributes:
        best: The trial to start from.
        record: What was tried and chosen, for the report. JSON values.
    """

    weights: Weights
    penalty: float | None
    best: WarmStart | None = None
    record: dict[str, Any] | None = None


@dataclass(frozen=True)
class Solution:
    """`refits` fits each bootstrap replicate as it is read, and gives its aligned W and C."""

    fitted: Parameters
    report: Report
    refits: Iterator[tuple[Array, Array]] | None


def solve(
    job: Job,
    plan: Plan,
    choice: Choice,
    warm: WarmStart | None,
    recount: Callable[[Sequence[int]], Weights] | None = None,
) -> Solution:
    """Optimise, and rotate the result to its principal axes or to those of the warm start."""
    settings = replace(plan.settings, penalty=choice.penalty, tune=False)
    final, threads = replace(plan, settings=settings), job.resources.threads
    if choice.best:  # It is near the end already, so it takes no rough phase.
        final = Plan.of(settings, plan.size, choice.best.fitted.definition)
    objective, at = optimise(job, FITTING, final, choice.weights, choice.best or warm)
    if settings.bootstrap:
        job.keep(FITTING, at)  # More fits follow, and a finished state is small.
    elif plan.subwords or plan.size.searched:
        job.offer(FITTING, at)  # More work follows.
    end = objective.factors(at.state.point)

    def rotated(factors: Factors, rotation: Array) -> tuple[Array, Array]:
        """W and C, each in an array of its own. Rotating both leaves the objective as is."""
        words, *others = (transform(x, rotation, threads) for x in factors.matrices)
        return words, others[0] if others else words * factors.signs

    axes = warm.rotation(end, threads) if warm else principal_axes(end.matrices, threads, at.signs)
    matrices, refits = rotated(end, axes), None
    if settings.bootstrap and recount:
        points = replicate_points(final, objective, at.state.point, recount, job)
        refits = (
            rotated(refit, best_rotation(refit.matrices, matrices, threads, at.signs))
            for refit in map(objective.parameters.split, points)
        )
    report = replace(report_on(objective, at, settings.device), tuning=choice.record)
    return Solution(Parameters(*matrices, end.bias, objective.definition), report, refits)


def optimise(
    job: Job, name: str, plan: Plan, weights: Weights, warm: WarmStart | None
) -> tuple[Objective, SolverState]:
    """Weigh, start and optimise. `name` labels this fit in the progress and in a checkpoint."""
    at = job.saved(name)
    with stage(job.progress, "resuming" if at else "warm start" if warm else "spectral start"):
        counts, definition = plan.weigh(weights, job.resources)
        if at is None:
            begin = warm.solver_state if warm else spectral_start
            job.offer(name, at := begin(plan, counts, definition, job.resources))

    def objective_of(at: SolverState) -> Objective:
        clusters = at.clusters if counts.observed else None  # An older plan may have had some.
        defined = replace(definition, clusters=clusters, signs=at.signs)
        if clusters is not None and (far := plan.phases[0 if at.rough else -1].far):
            defined = replace(defined, block=far.block, highest=far.highest)
        parameters = defined.parameters(plan.settings.dim)
        return Objective(counts, defined, parameters, at.far_origin(), job.resources, job.place)

    return Optimiser(name, objective_of, at, job).run(plan.phases), at
