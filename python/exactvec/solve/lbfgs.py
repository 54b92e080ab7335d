"""Preconditioned L-BFGS for maximising, on flat arrays of float32 or float64."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from exactvec import _core
from exactvec.solve.line_search import Function, search_line
from exactvec.support.types import Array

LONGEST_MEMORY = 6
SHORTEST_MEMORY = 2
MEMORY_BYTES = 4 << 30
# One iteration may gain little by chance, so the gain is judged over this many.
GAIN_WINDOW = 3


class Metric(Protocol):
    """H, a guess at the inverse of −Hessian."""

    def apply(self, vector: Array) -> None:
        """Multiply by H in place."""

    def squared_norm(self, vector: Array) -> float:
        """v·Hv"""

    def limit(self, step: Array) -> None:
        """Shorten, in place, the parts of a step that go further than H can be trusted."""


# The metric at a point.
Preconditioner = Callable[[Array], Metric]


@dataclass(frozen=True)
class Stopping:
    """Stop at the first of: `max_iter` iterations; a gradient norm of `gradient_tol`; or a gain,
    over the last GAIN_WINDOW iterations, under `gain_tol` of all that was gained over `baseline`.
    """

    max_iter: int
    gradient_tol: float = 0.0
    gain_tol: float = 0.0
    baseline: float = 0.0


@dataclass
class State:
    """All that the next iteration depends on.

    Attributes:
        history: The value at the start and after each iteration.
        steps, changes: The remembered s = x' − x and y = g − g', oldest first.
        scale: The factor on the preconditioner.
        rough_iterations: How many of the first were on a cheaper stand-in for the objective.
    """

    point: Array
    gradient: Array
    history: list[float]
    evaluations: int = 1
    steps: list[Array] = field(default_factory=list)
    changes: list[Array] = field(default_factory=list)
    scale: float = 1.0
    rough_iterations: int = 0

    @property
    def iterations(self) -> int:
        return len(self.history) - 1


@dataclass(frozen=True)
class Outcome:
    point: Array
    value: float
    gradient_norm: float
    iterations: int
    evaluations: int
    converged: bool
    stop_reason: str
    history: list[float]
    rough_iterations: int = 0


def memory_length(point_bytes: int) -> int:
    """Fewer steps are remembered on a very large problem. The machine has no say in it."""
    return int(np.clip(MEMORY_BYTES // (2 * point_bytes), SHORTEST_MEMORY, LONGEST_MEMORY))


def maximize(
    objective: Function,
    start: Array | State,
    stopping: Stopping,
    threads: int = 1,
    precondition: Preconditioner | None = None,
    observe: Callable[[State], None] | None = None,
) -> Outcome:
    """Climb from a point, or carry on from a state that `observe` saw after some iteration.

    `objective(point, gradient)` returns the value and fills in the gradient.
    """
    state = start if isinstance(start, State) else first_state(objective, start.copy())
    solver = _Solver(objective, state, threads, precondition)
    while True:
        norm = solver.gradient_norm
        reason = _reason_to_stop(state, norm, stopping)
        if reason is None and not solver.iterate():
            reason = "no step gains any more at this precision"
        if reason is not None:
            return Outcome(
                point=state.point,
                value=state.history[-1],
                gradient_norm=norm,
                iterations=state.iterations,
                evaluations=state.evaluations,
                converged=norm <= stopping.gradient_tol,
                stop_reason=reason,
                history=state.history,
                rough_iterations=state.rough_iterations,
            )
        if observe:
            observe(state)


def first_state(objective: Function, start: Array) -> State:
    """The solver will reuse the memory of `start`."""
    gradient = np.empty_like(start)
    value = objective(start, gradient)
    if not np.isfinite(value):
        raise ValueError("the objective is not finite at the start")
    return State(start, gradient, [float(value)])


def recent_gain(history: list[float]) -> float:
    """A fall, where a stand-in for the objective was left, also says that the climb is not done."""
    return float(np.abs(np.diff(history[-1 - GAIN_WINDOW :])).sum())


def _reason_to_stop(state: State, gradient_norm: float, stopping: Stopping) -> str | None:
    history = state.history
    if gradient_norm <= stopping.gradient_tol:
        return "the gradient vanished"
    judged = stopping.gain_tol and state.iterations >= max(GAIN_WINDOW, state.rough_iterations + 1)
    if judged and recent_gain(history) < stopping.gain_tol * (history[-1] - stopping.baseline):
        return "the gain levelled off"
    if state.iterations >= stopping.max_iter:
        return "the limit on iterations was reached"
    return None


class _Solver:
    """The two-loop recursion, on dot products, so that long vectors are read only a few times."""

    def __init__(
        self, objective: Function, state: State, threads: int, precondition: Preconditioner | None
    ) -> None:
        self._objective, self._state, self._threads = objective, state, threads
        self._precondition = precondition
        self._metric = precondition(state.point) if precondition else None
        self._memory = memory_length(state.point.nbytes)
        self._spare: list[Array] = []
        self._step_slopes: Array  # s_p·g
        # s_p·y_q; only p <= q is used.
        self._curvatures = self._dots(state.steps, state.changes) if state.steps else np.eye(0)
        self._measure_gradient()

    def iterate(self) -> bool:
        """Take one step. False if none gains, even straight along the preconditioned gradient."""
        while not self._step():
            if not self._state.steps:
                return False
            self._forget(len(self._state.steps))
        return True

    def _step(self) -> bool:
        state = self._state
        direction = self._direction()
        # Room for the pair that this step adds.
        self._forget(len(state.steps) + 1 - self._memory)
        point, gradient = self._buffer(), self._buffer()
        here = state.point, state.history[-1], state.gradient
        found = search_line(self._objective, *here, direction, point, gradient, self._threads)
        state.evaluations += found.evaluations
        if found.step == 0:
            self._spare += [direction, point, gradient]
            return False

        step, change = direction, state.gradient
        if found.step != 1:
            _core.combine([found.step], [direction], step, self._threads)
        _core.combine([1, -1], [state.gradient, gradient], change, self._threads)
        self._spare.append(state.point)
        state.point, state.gradient = point, gradient
        state.history.append(found.value)
        self._metric = self._precondition(point) if self._precondition else None
        self._remember(step, change)
        self._measure_gradient()
        return True

    def _direction(self) -> Array:
        state, sy = self._state, self._curvatures
        count = len(state.steps)
        alphas = np.zeros(count)
        for p in reversed(range(count)):
            alphas[p] = (self._step_slopes[p] - sum(sy[p, p + 1 :] * alphas[p + 1 :])) / sy[p, p]
        direction = self._buffer()
        _core.combine([1, *-alphas], [state.gradient, *state.changes], direction, self._threads)

        scale = state.scale
        if self._metric:
            self._metric.apply(direction)
        elif not count:
            scale = 1 / max(self.gradient_norm, 1)
        projections = scale * self._dots(state.changes, [direction])[:, 0]
        factors = np.zeros(count)
        for p in range(count):
            factors[p] = alphas[p] - (projections[p] + sum(sy[:p, p] * factors[:p])) / sy[p, p]
        _core.combine([scale, *factors], [direction, *state.steps], direction, self._threads)
        if self._metric:
            self._metric.limit(direction)
        return direction

    def _remember(self, step: Array, change: Array) -> None:
        state = self._state
        *column, squared = self._dots([*state.steps, step, change], [change])[:, 0]
        if not (column[-1] > 0 and squared > 0):  # The pair would make the direction a descent.
            self._spare += [step, change]
            return
        state.steps.append(step)
        state.changes.append(change)
        self._curvatures = np.pad(self._curvatures, (0, 1))
        self._curvatures[:, -1] = column
        if self._metric:
            squared = self._metric.squared_norm(change)
        state.scale = float(column[-1] / squared)

    def _forget(self, count: int) -> None:
        state = self._state
        for _ in range(count):
            self._spare += [state.steps.pop(0), state.changes.pop(0)]
            self._curvatures, self._step_slopes = self._curvatures[1:, 1:], self._step_slopes[1:]

    def _measure_gradient(self) -> None:
        state = self._state
        products = self._dots([*state.steps, state.gradient], [state.gradient])[:, 0]
        self._step_slopes, self.gradient_norm = products[:-1], float(np.sqrt(products[-1]))

    def _buffer(self) -> Array:
        return self._spare.pop() if self._spare else np.empty_like(self._state.point)

    def _dots(self, left: list[Array], right: list[Array]) -> Array:
        return _core.dots(left, right, self._threads)
