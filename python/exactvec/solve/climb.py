"""Taking the solver through the phases of a plan."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from exactvec import tuning
from exactvec.objective.far_field.clusters import EXACT, FarSize, choose_clusters
from exactvec.objective.normaliser import Check
from exactvec.objective.objective import Objective
from exactvec.optimize.lbfgs import REFUSED, Outcome, State, maximize
from exactvec.optimize.stopping import Stopping
from exactvec.solve.checkpoint import Position
from exactvec.solve.job import Job
from exactvec.solve.plan import Phase
from exactvec.support.progress import Stage, stage
from exactvec.support.types import Array


class _Drifted(Exception):
    """The far field's error has passed its limit."""


class Climb:
    """Moves a position to the end of the last phase.

    A far field can be climbed where the softmax is not. So each step on one is checked with every
    term on a sample of rows. A step that truly loses is not taken, and a larger far field is drawn.
    When its mean error drifts, its inflation is set again.

    Args:
        name: Labels the progress and the checkpoint.
        objective_of: Makes the objective of the position as it then is.
    """

    def __init__(
        self, name: str, objective_of: Callable[[Position], Objective], at: Position, job: Job
    ) -> None:
        self._name, self._objective_of, self._at, self._job = name, objective_of, at, job
        self.objective = objective_of(at)
        self._baseline, self._misled = self.objective.baseline(), False

    def run(self, phases: Sequence[Phase]) -> Objective:
        """Returns the last objective."""
        with self._job.changing(self._name, self._at):
            if self._at.stop_reason:
                self._evaluate()  # An older release may have stopped here.
            else:
                self._climb(phases)
        return self.objective

    def _climb(self, phases: Sequence[Phase]) -> None:
        at, last = self._at, phases[-1]
        # How many iterations it will take cannot be known, so the note says how near the end is.
        with stage(self._job.progress, self._name, unit="iterations") as shown:
            if at.rough:
                for phase in phases[:-1]:
                    self._ascend(phase, last, shown)
                at.rough, at.rough_iterations = False, at.state.iterations
                self._draw(last.far)
            while not at.stop_reason:
                self._finish_or_mend(last, shown)
        at.state.forget()

    def _finish_or_mend(self, phase: Phase, shown: Stage) -> None:
        at = self._at
        self._evaluate()
        if at.check and not at.inspected and self._has_drifted(phase):
            at.inflation = at.check.inflation
            self._renew()
        at.inspected = True
        try:
            _, at.gradient_norm, reason = self._ascend(phase, phase, shown)
        except _Drifted:
            return
        # The largest far field is drawn again only if it has gained since it last was.
        has_gained = bool(phase.larger) and at.state.iterations > at.drawn
        can_draw = at.redraws < len(phase.larger) or has_gained
        if reason == REFUSED and self._misled and can_draw:
            at.redraws += 1
            self._draw(phase.larger[min(at.redraws, len(phase.larger)) - 1])
        else:
            at.stop_reason = "the far field could tell no more" if reason == REFUSED else reason

    def _has_drifted(self, phase: Phase) -> bool:
        check = self._at.check
        if not (check and phase.larger):
            return False
        return abs(check.error) > tuning.ERROR_LIMIT and check.inflation != self._at.inflation

    def _stopping(self, phase: Phase) -> Stopping:
        scale = self.objective.counts.gradient_scale
        stopping = phase.stopping(scale, self._baseline, self._at.rough_iterations)
        return replace(stopping, corrections=self._at.corrections)

    def _ascend(self, phase: Phase, last: Phase, shown: Stage) -> Outcome:
        at, objective, total = self._at, self.objective, self.objective.counts.total

        def accept(point: Array, value: float) -> bool:
            if (check := objective.check(point)) and at.check:
                gain = (value - at.state.history[-1]) / total + at.check.error - check.error
                self._misled = gain < 0
                if gain + check.shortfall < at.check.shortfall:
                    return False
            self._note(check, at.state.iterations + 1)
            at.inspected = False
            return True

        def observe(state: State) -> None:
            self._job.offer(self._name, at)
            note = f"{state.history[-1] / total:.4f} nats a pair"
            if shares := self._stopping(last).recent_share(state.history):
                note += ", gaining {:.2g}%, ends under {:.2g}%".format(*np.multiply(shares, 100))
            shown.reach(state.iterations, note)
            if self._has_drifted(phase):
                raise _Drifted

        self._evaluate()
        stopping = self._stopping(phase)
        return maximize(
            self._value, at.state, stopping, objective.threads, objective.metric, observe, accept
        )

    def _value(self, point: Array, gradient: Array) -> float:
        with self._job.whole(self._name, self._at):
            return self.objective(point, gradient)

    def _evaluate(self) -> None:
        at = self._at
        if at.outdated or not at.state.history:
            at.state.evaluate(self._value)
            self._note(self.objective.check(at.state.point), at.state.iterations)
            at.outdated = False

    def _note(self, check: Check | None, iteration: int) -> None:
        """Gains are judged on the true values, so that a new far field is not taken for one."""
        self._at.check = check
        self._at.corrections[iteration] = (
            self.objective.counts.total * check.correction if check else 0
        )

    def _draw(self, size: FarSize | None) -> None:
        """Change to a far field on the vectors as they now are, or to every term."""
        at, sums = self._at, self.objective.counts.column_sums
        was_exact = at.clusters == EXACT
        contexts = self.objective.parameters.split(at.state.point).contexts
        at.clusters = size and choose_clusters(contexts, sums, size, self.objective.threads)
        at.drawn, at.inspected = at.state.iterations, False
        if at.clusters is not None and np.any(was_exact & (at.clusters != EXACT)):
            at.state.steps, at.state.changes = [], []  # They would move a bias that is now held.
        self._renew()

    def _renew(self) -> None:
        del self.objective  # Its memory goes before the next one's comes.
        self.objective, self._at.outdated = self._objective_of(self._at), True
