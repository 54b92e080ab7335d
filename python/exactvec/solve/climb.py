"""Taking the solver through the phases of a plan."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from exactvec import tuning
from exactvec.objective.far_field.clusters import FarSize, choose_clusters
from exactvec.objective.objective import Objective
from exactvec.objective.remote import RemoteShardSum
from exactvec.objective.shards import LocalShardSum, Placement
from exactvec.optimize.lbfgs import REFUSED, Outcome, State, maximize
from exactvec.optimize.stopping import Stopping
from exactvec.solve.checkpoint import Checkpoint, Position
from exactvec.solve.plan import Phase
from exactvec.support.progress import ProgressOption, Stage, stage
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


class Climb:
    """Moves a position to the end of the last phase.

    A far field can be climbed where the softmax is not. So each step on one is checked with every
    term on a sample of rows, and is not taken if it truly loses.

    Args:
        name: Labels the progress and the checkpoint.
        objective_of: Takes a far field's clusters.
    """

    def __init__(
        self, name: str, objective_of: Callable[[Array | None], Objective], at: Position, job: Job
    ) -> None:
        self._name, self._objective_of, self._at, self._job = name, objective_of, at, job
        self.objective = objective_of(at.clusters)
        self._baseline = self.objective.baseline()

    def run(self, phases: Sequence[Phase]) -> Objective:
        """Returns the last objective."""
        at, last = self._at, phases[-1]
        if at.stop_reason:
            self._evaluate()  # An older release may have stopped here.
            return self.objective
        total = self._stopping(last).expected_iterations()
        with stage(self._job.progress, self._name, total, "iterations") as shown:
            if at.rough:
                for phase in phases[:-1]:
                    self._ascend(phase, last, shown)
                at.rough, at.rough_iterations = False, at.state.iterations
                self._draw(last.far)
            _, at.gradient_norm, reason = self._ascend(last, last, shown)
            while reason == REFUSED and self._can_redraw(last):
                at.redraws += 1
                self._draw(last.larger[min(at.redraws, len(last.larger)) - 1])
                _, at.gradient_norm, reason = self._ascend(last, last, shown)
        at.stop_reason = "the far field could tell no more" if reason == REFUSED else reason
        at.state.forget()
        return self.objective

    def _can_redraw(self, phase: Phase) -> bool:
        """The largest far field is drawn again only if it has gained since it last was."""
        at = self._at
        return at.redraws < len(phase.larger) or bool(
            phase.larger and at.state.iterations > at.drawn
        )

    def _stopping(self, phase: Phase) -> Stopping:
        scale = self.objective.counts.gradient_scale
        return phase.stopping(scale, self._baseline, self._at.rough_iterations)

    def _ascend(self, phase: Phase, last: Phase, shown: Stage) -> Outcome:
        at, objective, total = self._at, self.objective, self.objective.counts.total

        def accept(point: Array, value: float) -> bool:
            if (error := objective.error(point)) and at.error:
                if value - at.state.history[-1] < total * (error[0] - at.error[0]):
                    return False
                if error[0] > tuning.ERROR_LIMIT and at.redraws < len(phase.larger):
                    return False
            at.error = error
            return True

        def observe(state: State) -> None:
            self._job.offer(self._name, at)
            expected = self._stopping(last).expected_iterations(state.history)
            shown.reach(state.iterations, expected, f"{state.history[-1] / total:.4f} nats a pair")

        self._evaluate()
        stopping = self._stopping(phase)
        return maximize(
            objective, at.state, stopping, objective.threads, objective.metric, observe, accept
        )

    def _evaluate(self) -> None:
        at = self._at
        if at.outdated or not at.state.history:
            at.state.evaluate(self.objective)
            at.error, at.outdated = self.objective.error(at.state.point), False

    def _draw(self, size: FarSize | None) -> None:
        """Change to a far field on the vectors as they now are, or to every term."""
        at, sums = self._at, self.objective.counts.column_sums
        contexts = self.objective.parameters.split(at.state.point).contexts
        del self.objective  # Its memory goes before the next one's comes.
        at.clusters = size and choose_clusters(contexts, sums, size, self._job.resources.threads)
        at.drawn, at.outdated = at.state.iterations, True
        self.objective = self._objective_of(at.clusters)
