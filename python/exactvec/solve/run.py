"""One fit of one matrix, from its weights to the end of its climb."""

from dataclasses import replace

from exactvec.matrices.weights import Weights
from exactvec.objective.objective import Objective
from exactvec.solve.checkpoint import Position
from exactvec.solve.climb import Climb
from exactvec.solve.job import Job
from exactvec.solve.plan import Plan
from exactvec.solve.start import spectral_start
from exactvec.solve.warm import WarmStart
from exactvec.support.progress import stage


def run(
    job: Job, name: str, plan: Plan, weights: Weights, warm: WarmStart | None
) -> tuple[Objective, Position]:
    """Weigh, start and climb. `name` labels the climb in the progress and in a checkpoint."""
    at = job.saved(name)
    with stage(job.progress, "resuming" if at else "warm start" if warm else "spectral start"):
        counts, definition = plan.weigh(weights, job.resources)
        if at is None:
            begin = warm.position if warm else spectral_start
            job.offer(name, at := begin(plan, counts, definition, job.resources))

    def objective_of(at: Position) -> Objective:
        clusters = at.clusters if counts.observed else None  # An older plan may have had some.
        defined = replace(definition, clusters=clusters, signs=at.signs)
        if clusters is not None and (far := plan.phases[0 if at.rough else -1].far):
            defined = replace(defined, block=far.block, highest=far.highest)
        parameters = defined.parameters(plan.settings.dim)
        return Objective(counts, defined, parameters, at.far_origin(), job.resources, job.place)

    return Climb(name, objective_of, at, job).run(plan.phases), at
