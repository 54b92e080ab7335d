"""Taking the solver through the phases of a plan."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from exactvec.objective.far_field.clusters import choose_clusters
from exactvec.objective.objective import Objective
from exactvec.objective.remote import RemoteShardSum
from exactvec.objective.shards import LocalShardSum, Placement
from exactvec.optimize.lbfgs import Outcome, State, maximize
from exactvec.solve.checkpoint import Checkpoint, Position
from exactvec.solve.plan import Phase
from exactvec.support.progress import ProgressOption, stage
from exactvec.support.resources import Resources
from exactvec.support.types import Array


@dataclass(frozen=True)
class Job:
    """Where a fit runs, what it saves and whom it tells. None of it changes the result."""

    resources: Resources
    client: Any = None
    checkpoint: Checkpoint | None = None
    progress: ProgressOption = None

    @property
    def place(self) -> Placement:
        return LocalShardSum if self.client is None else partial(RemoteShardSum, self.client)

    def saved(self, name: str) -> Position | None:
        return self.checkpoint.load(name) if self.checkpoint else None

    def offer(self, name: str, position: Position) -> None:
        if self.checkpoint:
            self.checkpoint.offer(name, position)

    def keep(self, name: str, position: Position) -> None:
        if self.checkpoint:
            self.checkpoint.save(name, position)


def climb(
    name: str,
    phases: Sequence[Phase],
    objective_of: Callable[[Array | None], Objective],
    at: Position,
    job: Job,
) -> Objective:
    """Move `at` to the end of the last phase, and return that phase's objective.

    `objective_of` takes a far field's clusters. `name` labels the progress and the checkpoint.
    """
    state, threads, objective = at.state, job.resources.threads, objective_of(at.clusters)
    if at.stop_reason:
        return objective
    last = phases[-1].stopping(objective.counts.gradient_scale, objective.baseline())
    with stage(job.progress, name, last.expected_iterations(), "iterations") as shown:

        def observe(state: State) -> None:
            job.offer(name, at)
            note = f"{state.history[-1] / objective.counts.total:.4f} nats a pair"
            shown.reach(state.iterations, last.expected_iterations(state.history), note)

        def run(phase: Phase) -> Outcome:
            if at.outdated:
                state.evaluate(objective)
                at.outdated = False
            scale = objective.counts.gradient_scale
            stopping = phase.stopping(scale, last.baseline, at.rough_iterations)
            return maximize(objective, state, stopping, threads, objective.metric, observe)

        if at.rough:
            for phase in phases[:-1]:
                run(phase)
            # The vectors have left the first clusters behind.
            contexts, sums = (
                objective.parameters.split(state.point).contexts,
                objective.counts.column_sums,
            )
            far = phases[-1].far
            at.clusters = far and choose_clusters(contexts, sums, far, threads)
            at.rough, at.rough_iterations, at.outdated = False, state.iterations, True
            del objective  # Its memory goes before the next one's comes.
            objective = objective_of(at.clusters)
        _, at.gradient_norm, at.stop_reason = run(phases[-1])
    state.forget()
    return objective
