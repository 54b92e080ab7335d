"""Preconditioned L-BFGS for maximising, on flat arrays of float32 or float64."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.dense import dot
from exactvec.optimize.stopping import Stopping
from exactvec.support.errors import InputError
from exactvec.support.types import BFLOAT16, Array

# Returns the value at its first argument, and writes the gradient to its second.
Function = Callable[[Array, Array], float]


REFUSED = "the next step was refused"
NO_GAIN = "no step gains any more at this precision"


class Metric(Protocol):
    """H, an approximation of the inverse of −Hessian."""

    def apply(self, vector: Array) -> None:
        """Multiply by H in place."""

    def squared_norm(self, vector: Array) -> float:
        """v·Hv"""

    def limit(self, step: Array) -> None:
        """Shorten, in place, the parts of a step that go further than H can be trusted."""


# The metric at a point.
Preconditioner = Callable[[Array], Metric]


class Search(NamedTuple):
    """A line search as it began. With it, a state can be saved in the middle of an iteration."""

    direction: Array
    old_gradient: Array
    slope: float
    gradient_norm: float
    evaluations: int


@dataclass
class State:
    """All that the next iteration depends on.

    Attributes:
        history: The value at the start and after each iteration.
        steps, changes: The remembered s = x' − x and y = g − g', oldest first.
        scale: The factor on the preconditioner.
        search: The one under way, whose trials overwrite `gradient`.
    """

    point: Array
    gradient: Array
    history: list[float] = field(default_factory=list)
    evaluations: int = 0
    steps: list[Array] = field(default_factory=list)
    changes: list[Array] = field(default_factory=list)
    scale: float = 1.0
    search: Search | None = None

    @property
    def iterations(self) -> int:
        return max(len(self.history) - 1, 0)

    @classmethod
    def at(cls, point: Array) -> "State":
        """Not yet evaluated. The solver will reuse the memory of `point`."""
        return cls(point, np.empty_like(point))

    def forget(self) -> None:
        """Free all but the point, once the optimisation is over."""
        self.gradient, self.steps, self.changes = np.empty(0), [], []

    def evaluate(self, objective: Function) -> None:
        """Take the value and gradient from `objective`, which may differ a little from the last."""
        self.history[-1:] = [float(objective(self.point, self.gradient))]
        self.evaluations += 1
        if not np.isfinite(self.history[-1]):
            raise InputError("the objective overflows at the start: its vectors are too long")


class Outcome(NamedTuple):
    state: State
    gradient_norm: float
    stop_reason: str


class Memory(NamedTuple):
    """How many steps are remembered, and in what type."""

    steps: int
    dtype: np.dtype[Any]

    @classmethod
    def of(cls, numbers: int, dtype: np.dtype[Any]) -> "Memory":
        """A large problem keeps less. The result must not depend on the machine's memory."""
        if dtype == np.float32 and numbers > tuning.WHOLE_MEMORY_NUMBERS:
            dtype = BFLOAT16
        steps = tuning.MEMORY_BYTES // (2 * numbers * dtype.itemsize)
        return cls(int(np.clip(steps, tuning.SHORTEST_MEMORY, tuning.LONGEST_MEMORY)), dtype)


def maximize(
    objective: Function,
    state: State,
    stopping: Stopping,
    threads: int = 1,
    precondition: Preconditioner | None = None,
    observe: Callable[[State], None] | None = None,
    accept: Callable[[Array, float], bool] = lambda point, value: True,
) -> Outcome:
    """Maximise from `state`, which is changed in place, and shown to `observe` each iteration.

    `objective(point, gradient)` returns the value and fills in the gradient. `accept` is shown
    each step straight after its evaluation. If it refuses one, and a shorter one too, the
    optimisation ends before that step.
    """
    if not state.history:
        state.evaluate(objective)
    solver = _Solver(objective, state, threads, precondition, accept)
    while True:
        norm = solver.gradient_norm
        if reason := stopping.reason(state.history, norm) or solver.iterate():
            return Outcome(state, norm, reason)
        if observe:
            observe(state)


@dataclass
class _Solver:
    """The two-loop recursion, on dot products, so that long vectors are read only a few times."""

    objective: Function
    state: State
    threads: int
    precondition: Preconditioner | None
    accept: Callable[[Array, float], bool]

    def __post_init__(self) -> None:
        state = self.state
        self._metric = self.precondition(state.point) if self.precondition else None
        self._memory = Memory.of(state.point.size, state.point.dtype)
        # The direction is made here, and then each point that is tried.
        self._trial = np.empty_like(state.point)
        self._spare: list[Array] = []
        self._refusals = 0  # In the last line search.
        self._step_slopes: Array  # s_p·g
        # s_p·y_q; only p <= q is used.
        self._curvatures = self._dots(state.steps, state.changes) if state.steps else np.eye(0)
        if state.search:
            self._step_slopes = np.zeros(len(state.steps))  # Recomputed after the search.
            self.gradient_norm = state.search.gradient_norm
        else:
            self._measure_gradient()

    def iterate(self) -> str | None:
        """Take a step, or return why not. A failed line search is retried with no history."""
        while (reason := self._step()) == NO_GAIN and self.state.steps:
            self._forget(len(self.state.steps))
        return reason

    def _step(self) -> str | None:
        state = self.state
        state.search = state.search or self._begin_search()
        step, change, slope, _, state.evaluations = state.search
        length, value = self._search(step, slope)
        state.search = None
        if not length:
            self._copy(change, state.gradient)
            self._spare += [step, change]
            return REFUSED if self._refusals else NO_GAIN

        if length != 1:
            _core.combine([length], [step], step, self.threads)
        _core.combine([1, -1], [change, state.gradient], change, self.threads)
        state.point, self._trial = self._trial, state.point
        state.history.append(value)
        self._metric = self.precondition(state.point) if self.precondition else None
        if self._metric and length < tuning.RESTARTING_STEP:
            self._forget(len(state.steps))
        self._remember(step, change)
        self._measure_gradient()
        return None

    def _begin_search(self) -> Search:
        state, direction = self.state, self._direction()
        self._forget(len(state.steps) + 1 - self._memory.steps)  # Room for this step's pair.
        step = self._copy(direction, self._buffer())
        change = self._copy(state.gradient, self._buffer())
        slope = dot(state.gradient, step, self.threads)
        return Search(step, change, slope, self.gradient_norm, state.evaluations)

    def _direction(self) -> Array:
        state, sy = self.state, self._curvatures
        count = len(state.steps)
        alphas = np.zeros(count)
        for p in reversed(range(count)):
            alphas[p] = (self._step_slopes[p] - sum(sy[p, p + 1 :] * alphas[p + 1 :])) / sy[p, p]
        direction = self._trial
        _core.combine([1, *-alphas], [state.gradient, *state.changes], direction, self.threads)

        scale = state.scale
        if self._metric:
            self._metric.apply(direction)
        elif not count:
            scale = 1 / max(self.gradient_norm, 1)
        projections = scale * self._dots(state.changes, [direction])[:, 0]
        factors = np.zeros(count)
        for p in range(count):
            factors[p] = alphas[p] - (projections[p] + sum(sy[:p, p] * factors[:p])) / sy[p, p]
        _core.combine([scale, *factors], [direction, *state.steps], direction, self.threads)
        if self._metric:
            self._metric.limit(direction)
        return direction

    def _remember(self, step: Array, change: Array) -> None:
        state = self.state
        *column, squared = self._dots([*state.steps, step, change], [change])[:, 0]
        if not (column[-1] > 0 and squared > 0):  # The pair would make the direction a descent.
            self._spare += [step, change]
            return
        state.steps.append(step)
        state.changes.append(change)
        self._curvatures = np.pad(self._curvatures, (0, 1))
        self._curvatures[:, -1] = column
        if self._metric:
            squared = self._metric.squared_norm(self._copy(change, self._trial))
        state.scale = float(column[-1] / squared)

    def _forget(self, count: int) -> None:
        state = self.state
        for _ in range(count):
            self._spare += [state.steps.pop(0), state.changes.pop(0)]
            self._curvatures, self._step_slopes = self._curvatures[1:, 1:], self._step_slopes[1:]

    def _measure_gradient(self) -> None:
        state = self.state
        products = self._dots([*state.steps, state.gradient], [state.gradient])[:, 0]
        self._step_slopes, self.gradient_norm = products[:-1], float(np.sqrt(products[-1]))

    def _buffer(self) -> Array:
        return self._spare.pop() if self._spare else np.empty(len(self._trial), self._memory.dtype)

    def _copy(self, vector: Array, out: Array) -> Array:
        _core.combine([1], [vector], out, self.threads)
        return out

    def _dots(self, left: list[Array], right: list[Array]) -> Array:
        return _core.dots(left, right, self.threads)

    def _search(self, direction: Array, slope: float) -> tuple[float, float]:
        """A step that meets the weak Wolfe conditions, or 0, and the value there.

        The trial point and the state's gradient are left at the last step that was tried.
        """
        state, value, threads = self.state, self.state.history[-1], self.threads
        point, gradient, self._refusals = self._trial, state.gradient, 0
        if not slope > 0:
            return 0, value
        rounding = tuning.TIE_EPSILONS * float(np.finfo(point.dtype).eps) * abs(value)
        step, too_short, too_long = 1.0, 0.0, math.inf
        for trial in range(1, tuning.MOST_TRIALS + 1):
            _core.combine([1, step], [state.point, direction], point, threads)
            new_value = float(self.objective(point, gradient))
            state.evaluations += 1
            gain, new_slope = new_value - value, dot(gradient, direction, threads)
            if abs(gain) <= rounding:
                gain = step * (slope + new_slope) / 2
            finite = math.isfinite(gain) and math.isfinite(new_slope)
            if finite and gain >= tuning.WOLFE_C1 * step * slope:
                # Once a longer step has failed, any gain will do.
                is_last_resort = too_long < math.inf or trial == tuning.MOST_TRIALS
                if new_slope <= tuning.WOLFE_C2 * slope or is_last_resort:
                    if self.accept(point, new_value):
                        return step, new_value
                    self._refusals += 1
                    if self._refusals > 1:
                        break
                    too_short, too_long, step = 0, step, step / tuning.GROWTH
                else:
                    too_short, step = step, step * tuning.GROWTH
            else:
                too_long = step
                # The peak of the parabola through what we know, kept well inside the bracket.
                peak = slope * step / (2 * (slope * step - gain)) if finite else 0
                step = too_short + (step - too_short) * min(max(peak, 0.1), 0.5)
        return 0, value
