"""Running L-BFGS through the phases of a plan."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from exactvec import tuning
from exactvec.objective.far_field.clusters import EXACT, FarSize, choose_clusters
from exactvec.objective.normaliser import Check
from exactvec.objective.objective import Objective
from exactvec.optimize.lbfgs import REFUSED, Outcome, State, maximize
from exactvec.optimize.stopping import LEVELLED_OFF, Stopping
from exactvec.solve.checkpoint import SolverState
from exactvec.solve.job import Job
from exactvec.solve.plan import Phase
from exactvec.support.progress import Stage, stage
from exactvec.support.types import Array


class _Stale(Exception):
    """The far field is due to be drawn again."""


class Optimiser:
    """Moves a state to the end of the last phase.

    A far field is accurate near the point at which it was drawn. So it is drawn again each time
    the iterations have doubled. Each step is also checked against the full softmax on a sample of
    rows, and is rejected if the true objective falls. If the true objective levels off while the
    far field's still rises, the far field is drawn again early.

    Args:
        name: Labels the progress and the checkpoint.
        objective_of: Builds the objective for the state's current clusters and origin.
    """

    def __init__(
        self, name: str, objective_of: Callable[[SolverState], Objective], at: SolverState, job: Job
    ) -> None:
        self._name, self._objective_of, self._at, self._job = name, objective_of, at, job
        self.objective = objective_of(at)
        self._baseline = self.objective.baseline()

    def run(self, phases: Sequence[Phase]) -> Objective:
        """Returns the last objective."""
        with self._job.deferring_sigterm(self._name, self._at):
            if self._at.stop_reason:
                self._evaluate()  # An older release may have stopped here.
            else:
                self._maximise(phases)
        return self.objective

    def _maximise(self, phases: Sequence[Phase]) -> None:
        at, last = self._at, phases[-1]
        # How many iterations it will take cannot be known, so the note says how near the end is.
        with stage(self._job.progress, self._name, unit="iterations") as shown:
            if at.rough:
                for phase in phases[:-1]:
                    self._ascend(phase, last, shown)
                at.rough, at.rough_iterations = False, at.state.iterations
                self._draw(last.far)
            while not at.stop_reason:
                self._finish_or_renew(last, shown)
        at.state.forget()

    def _finish_or_renew(self, phase: Phase, shown: Stage) -> None:
        at = self._at
        reason = None
        # The exception holds the solver's arrays, so nothing is drawn until it is gone.
        with suppress(_Stale):
            _, at.gradient_norm, reason = self._ascend(phase, phase, shown)
        if reason is None:
            return self._draw(phase.far)
        if reason in (LEVELLED_OFF, REFUSED) and self._promises_more(phase):
            # A new far field would do no better than one whose first steps gained nothing.
            if at.state.iterations - at.drawn > (0 if reason == REFUSED else tuning.GAIN_WINDOW):
                return self._draw(phase.far)
            if reason == REFUSED and at.state.steps:  # The history is from an old far field.
                at.state.steps, at.state.changes = [], []
                return
        at.stop_reason = "the far field could tell no more" if reason == REFUSED else reason

    def _promises_more(self, phase: Phase) -> bool:
        """Whether the far field's own value still gains fast, so that a new one is worth trying."""
        state = self._at.state
        fractions = replace(self._stopping(phase), corrections={}).relative_gain(state.history)
        is_gaining = fractions is None or fractions[0] > tuning.STALE_GAIN * fractions[1]
        return phase.renews and is_gaining and state.iterations < phase.max_iter

    def _stopping(self, phase: Phase) -> Stopping:
        at, counts = self._at, self.objective.counts
        # A new far field is given time to show what it can gain.
        after = at.drawn + tuning.GAIN_WINDOW - 1 if phase.renews else at.rough_iterations
        # A tolerance under that of a vanished gradient asks for convergence, not for a gain.
        gain_tol = phase.tol if phase.tol > tuning.VANISHING_GRADIENT else 0
        gradient_tol = min(phase.tol, tuning.VANISHING_GRADIENT) * counts.gradient_scale
        worthwhile = min(phase.worthwhile, phase.worthwhile_per_pair * counts.total)
        limits = phase.max_iter, gradient_tol, gain_tol, self._baseline, after + 1
        return Stopping(*limits, worthwhile, phase.least_tol, at.corrections)

    def _ascend(self, phase: Phase, last: Phase, shown: Stage) -> Outcome:
        at, objective, total = self._at, self.objective, self.objective.counts.total

        def accept(point: Array, value: float) -> bool:
            check, gain = objective.check(point), (value - at.state.history[-1]) / total
            if check and at.check and gain < check.least_rise(at.check):
                return False
            self._record_check(check, at.state.iterations + 1)
            return True

        def observe(state: State) -> None:
            self._job.offer(self._name, at)
            note = f"{state.history[-1] / total:.4f} nats a pair"
            if fractions := self._stopping(last).relative_gain(state.history):
                note += ", gaining {:.2g}%, ends under {:.2g}%".format(*np.multiply(fractions, 100))
            shown.reach(state.iterations, note)
            raise_if_stale(state)

        def raise_if_stale(state: State) -> None:
            is_due = state.iterations >= at.drawn + max(at.drawn, tuning.GAIN_WINDOW)
            if phase.renews and is_due and not stopping.reason(state.history, np.inf):
                raise _Stale

        self._evaluate()
        stopping = self._stopping(phase)
        raise_if_stale(at.state)  # A checkpoint may have been saved just as it fell due.
        return maximize(
            self._value, at.state, stopping, objective.threads, objective.metric, observe, accept
        )

    def _value(self, point: Array, gradient: Array) -> float:
        with self._job.interruptible(self._name, self._at):
            return self.objective(point, gradient)

    def _evaluate(self) -> None:
        at = self._at
        if at.outdated or not at.state.history:
            at.state.evaluate(self._value)
            self._record_check(self.objective.check(at.state.point), at.state.iterations)
            at.outdated = False

    def _record_check(self, check: Check | None, iteration: int) -> None:
        """Gains are judged on corrected values, so a change of far field is not taken for one."""
        self._at.check = check
        self._at.corrections[iteration] = -self.objective.counts.total * check.error if check else 0

    def _draw(self, size: FarSize | None) -> None:
        """Change to a far field on the vectors as they now are, or to every term."""
        at, sums = self._at, self.objective.counts.column_sums
        parameters, threads = self.objective.parameters, self.objective.threads
        del self.objective  # Free its memory before the next one is built.
        at.origin, at.drawn, at.outdated = None, at.state.iterations, True
        contexts = parameters.split(at.state.point).contexts
        clusters = size and choose_clusters(contexts, sums, size, threads)
        if clusters is not None and np.any((at.clusters == EXACT) & (clusters != EXACT)):
            at.state.steps, at.state.changes = [], []  # They would move a bias that is now held.
        at.clusters = clusters
        with self._job.interruptible(self._name, at):
            self.objective = self._objective_of(at)
