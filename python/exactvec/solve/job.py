"""One climb from start to end: where it runs, what it saves and what it reports."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from exactvec.pairs.weights import Weights
from exactvec.solve.checkpoint import Checkpoint, Saved
from exactvec.solve.climb import climb, expected_iterations, stopping_for
from exactvec.solve.lbfgs import Outcome, State
from exactvec.solve.objective import Objective
from exactvec.solve.problem import Begin, pose
from exactvec.solve.remote import RemoteShardSum
from exactvec.solve.settings import Settings
from exactvec.solve.shards import LocalShardSum
from exactvec.solve.workspace import Workspace
from exactvec.support.progress import ProgressOption, stage
from exactvec.support.spool import release_pages
from exactvec.support.types import Array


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
    ) -> tuple[Objective, Array | State | Outcome]:
        """The objective, and the start or whatever an earlier run reached."""
        settings = self.settings
        label = "resuming" if saved else "warm start" if begin else "spectral start"
        with stage(self.progress, label):
            begin = (lambda *_: (saved.point, saved.clusters)) if saved else begin
            problem = pose(weights, settings, settings.weighting or "none", self.space, begin)
            for array in vars(weights).values():
                release_pages(array)
            place = LocalShardSum if self.client is None else partial(RemoteShardSum, self.client)
            objective = make(problem.counts, problem.definition, settings.dim, self.space, place)
        if self.checkpoint and not saved:
            self.checkpoint.offer(self.name, Saved(problem.start, problem.definition.clusters))
        return objective, saved.reached if saved else problem.start

    def finish(self, objective: Objective, reached: Array | State | Outcome) -> Outcome:
        if isinstance(reached, Outcome):
            return reached
        stopping, clusters = stopping_for(objective, self.settings), objective.definition.clusters
        with stage(self.progress, self.name, expected_iterations([], stopping), "iterations") as at:

            def observe(state: State) -> None:
                if self.checkpoint:
                    self.checkpoint.offer(self.name, Saved(state, clusters))
                note = f"{state.history[-1] / objective.counts.total:.4f} nats a pair"
                at.reach(state.iterations, expected_iterations(state.history, stopping), note)

            outcome = climb(objective, reached, stopping, observe)
        if self.checkpoint and self.settings.bootstrap:  # More climbs follow, and the end is small.
            self.checkpoint.save(self.name, Saved(outcome, clusters))
        return outcome
