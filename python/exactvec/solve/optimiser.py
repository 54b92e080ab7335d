"""Taking the solver through the phases of a plan."""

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
    the iterations have doubled. Each step on it is also checked with every term, on a sample of
    rows, and one that truly loses is not taken. If the true gain ends while the far field's own
    goes on, it is drawn again early.

    Args:
        name: Labels the progress and the checkpoint.
        objective_of: Makes the objective of the state as it then is.
    """

    def __init__(
        self, name: str, objective_of: Callable[[SolverState], Objective], at: SolverState, job: Job
    ) -> None:
        self._name, self._objective_of, self._at, self._job = name, objective_of, at, job
        self.objective = objective_of(at)
        self._baseline = self.objective.baseline()

    def run(self, phases: Sequence[Phase]) -> Objective:
        """Returns the last objective."""
        with self._job.changing(self._name, self._at):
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
            if reason == REFUSED and at.state.steps:  # They lead where an old far field gained.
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
        stopping = phase.stopping(counts.gradient_scale, self._baseline, after)
        worthwhile = min(stopping.worthwhile, phase.worthwhile_a_pair * counts.total)
        return replace(stopping, worthwhile=worthwhile, corrections=self._at.corrections)

    def _ascend(self, phase: Phase, last: Phase, shown: Stage) -> Outcome:
        at, objective, total = self._at, self.objective, self.objective.counts.total

        def accept(point: Array, value: float) -> bool:
            check, gain = objective.check(point), (value - at.state.history[-1]) / total
            if check and at.check and gain < check.least_rise(at.check):
                return False
            self._note(check, at.state.iterations + 1)
            return True

        def observe(state: State) -> None:
            self._job.offer(self._name, at)
            note = f"{state.history[-1] / total:.4f} nats a pair"
            if fractions := self._stopping(last).relative_gain(state.history):
                note += ", gaining {:.2g}%, ends under {:.2g}%".format(*np.multiply(fractions, 100))
            shown.reach(state.iterations, note)
            raise_if_stale(state)

        def raise_if_stale(state: State) -> None:
            due = at.drawn + max(at.drawn, tuning.GAIN_WINDOW)
            if (
                phase.renews
                and state.iterations >= due
                and not stopping.reason(state.history, np.inf)
            ):
                raise _Stale

        self._evaluate()
        stopping = self._stopping(phase)
        raise_if_stale(at.state)  # A checkpoint may have been saved just before it was.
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
        self._at.corrections[iteration] = -self.objective.counts.total * check.error if check else 0

    def _draw(self, size: FarSize | None) -> None:
        """Change to a far field on the vectors as they now are, or to every term."""
        at, sums = self._at, self.objective.counts.column_sums
        parameters, threads = self.objective.parameters, self.objective.threads
        del self.objective  # Its memory goes before the next one's comes.
        at.origin, at.drawn, at.outdated = None, at.state.iterations, True
        contexts = parameters.split(at.state.point).contexts
        clusters = size and choose_clusters(contexts, sums, size, threads)
        if clusters is not None and np.any((at.clusters == EXACT) & (clusters != EXACT)):
            at.state.steps, at.state.changes = [], []  # They would move a bias that is now held.
        at.clusters = clusters
        with self._job.whole(self._name, at):
            self.objective = self._objective_of(at)
