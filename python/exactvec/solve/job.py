"""One climb from start to end: where it runs, what it saves and what it reports."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from exactvec.pairs.weights import Weights
from exactvec.solve.checkpoint import Checkpoint, Saved
from exactvec.solve.climb import carry_over, climb, expected_iterations, stopping_for
from exactvec.solve.lbfgs import Outcome, State, first_state
from exactvec.solve.objective import Objective
from exactvec.solve.problem import Begin, pose
from exactvec.solve.remote import RemoteShardSum
from exactvec.solve.rough import refine, rough_stopping
from exactvec.solve.settings import Settings
from exactvec.solve.shards import LocalShardSum
from exactvec.solve.workspace import Workspace
from exactvec.support.progress import ProgressOption, stage
from exactvec.support.spool import release_pages


@dataclass(frozen=True)
class Job:
    """`name` labels the climb, in the progress and in the checkpoint."""

    settings: Settings
    space: Workspace
    client: Any = None
    checkpoint: Checkpoint | None = None
    progress: ProgressOption = None
    name: str = "fitting"

    def saved(self) -> Saved | None:
        return self.checkpoint.load(self.name) if self.checkpoint else None

    def prepare(
        self,
        weights: Weights,
        begin: Begin | None,
        saved: Saved | None,
        make: Callable[..., Objective] = Objective,
    ) -> tuple[Objective, Saved]:
        """The objective, and the start or whatever an earlier run reached."""
        settings = self.settings
        label = "resuming" if saved else "warm start" if begin else "spectral start"
        with stage(self.progress, label):
            begin = (lambda *_: (saved.point, saved.clusters)) if saved else begin
            problem = pose(weights, settings, self.space, begin)
            for array in vars(weights).values():
                release_pages(array)
            place = LocalShardSum if self.client is None else partial(RemoteShardSum, self.client)
            objective = make(problem.counts, problem.definition, settings.dim, self.space, place)
        if saved:
            return objective, saved
        start = Saved(problem.start, problem.definition.clusters, problem.rough)
        if self.checkpoint:
            self.checkpoint.offer(self.name, start)
        return objective, start

    def finish(self, objective: Objective, start: Saved) -> Outcome:
        """A rough `objective` is changed, on the way, into the one that the outcome is of."""
        reached, settings = start.reached, self.settings
        if isinstance(reached, Outcome):
            return reached
        stopping = stopping_for(objective, settings)
        with stage(self.progress, self.name, expected_iterations([], stopping), "iterations") as at:

            def observe(state: State, rough: bool = False) -> None:
                if self.checkpoint:
                    saved = Saved(state, objective.definition.clusters, rough)
                    self.checkpoint.offer(self.name, saved)
                note = f"{state.history[-1] / objective.counts.total:.4f} nats a pair"
                at.reach(state.iterations, expected_iterations(state.history, stopping), note)

            state = reached if isinstance(reached, State) else first_state(objective, reached)
            if start.rough:
                early = rough_stopping(objective, settings)
                climb(objective, state, early, partial(observe, rough=True))
                refine(objective, state.point, settings)
                state.rough_iterations = state.iterations
            if start.rough or start.outdated:
                carry_over(state, objective)
            outcome = climb(objective, state, stopping, observe)
        if self.checkpoint and settings.bootstrap:  # More climbs follow, and the end is small.
            self.checkpoint.save(self.name, Saved(outcome, objective.definition.clusters))
        return outcome
