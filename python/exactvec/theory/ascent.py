"""Maximising the energy, and telling a maximum from a saddle or an endless slope.

With no penalty the maximum often does not exist, and the gradient vanishes all the same.
"""

from dataclasses import dataclass

import numpy as np

from exactvec.linalg.dense import inner, length
from exactvec.matrices.weights import Weights
from exactvec.optimize.lbfgs import Outcome, State, maximize
from exactvec.optimize.stopping import Stopping
from exactvec.support.progress import Stage
from exactvec.support.resources import serial_blas
from exactvec.support.types import Array
from exactvec.theory.energy import energy_and_gradient
from exactvec.theory.spectral import as_output

GRADIENT_TOLERANCE = 1e-6
# L(tw) ≥ t²·L(w) − n log m for t ≥ 1, so any positive energy proves that L is unbounded. The
# margin is for rounding.
UNBOUNDED_ENERGY = 1.0
# A logit of 2,500. Where a supremum is approached only as 1/‖w‖², the gradient would take tens of
# thousands of iterations to vanish.
RUNAWAY_ENTRY = 50
# On an endless slope ‖w‖² gains about log(10), or more, each time the penalty falls tenfold.
SETTLED_CHANGE = 0.05
# The length of the random step that tips a point off a saddle.
NUDGE = 1e-3
# The line search judges rounding by the size of the value, and trusts the slope below that. The
# energy is a difference of larger sums, so the solver sees it lowered by this much for each row.
ROW_OFFSET = 100


@dataclass(frozen=True)
class Maximum:
    """Where an ascent ended. `w` and `v` are flat where d = 1, and `v` is None if tied.

    Attributes:
        converged: The gradient vanished, and not merely because w ran off towards a supremum. The
            maximum is a local one.
        unbounded: The energy was proved to have no upper bound, so `w` means nothing.
    """

    w: Array
    v: Array | None
    value: float
    gradient_norm: float
    iterations: int
    converged: bool
    unbounded: bool
    stop_reason: str


class _RanOff(Exception):
    def __init__(self, state: State) -> None:
        self.state = state


class Ascent:
    """Points are flat: the rows of w and then, if untied, those of v."""

    def __init__(self, weights: Weights, tied: bool, start: Array, threads: int, shown: Stage):
        self._weights, self._tied, self._threads, self._shown = weights, tied, threads, shown
        self._start = start
        self._farthest = max(RUNAWAY_ENTRY, 2 * np.abs(start).max())
        self._offset = ROW_OFFSET * weights.shape[0]
        self._iterations = 0

    def run(self, tol: float, max_iter: int) -> Maximum:
        try:
            return self._to_maximum(self._start.ravel(), tol, max_iter)
        except _RanOff as error:
            self._iterations += error.state.iterations
            if self._is_unbounded(error.state):
                reason = "no maximum: the energy is positive here, and grows as w is scaled up"
                return self.result(error.state.point, reason, unbounded=True)
            reason = f"no maximum found: w ran off past {self._farthest:.0f}"
            return self.result(error.state.point, reason)

    def result(
        self, point: Array, reason: str, converged: bool = False, unbounded: bool = False
    ) -> Maximum:
        w, v = self._split(point)
        value, gradient = self._energy(point)
        return Maximum(
            w=as_output(w),
            v=None if v is None else as_output(v),
            value=value,
            gradient_norm=length(gradient),
            iterations=self._iterations,
            converged=converged,
            unbounded=unbounded,
            stop_reason=reason,
        )

    def _to_maximum(self, point: Array, tol: float, max_iter: int) -> Maximum:
        pull = 100 * float(np.clip(tol, 1e-10, GRADIENT_TOLERANCE))
        while True:
            end, gradient_norm, reason = self._maximise(point, tol, max_iter - self._iterations)
            self._iterations += end.iterations
            if gradient_norm > tol:
                return self.result(end.point, reason)
            settled, point = self._probe(end.point, pull, max_iter)
            # What was left to gain on an endless slope is below tol·‖w‖. More means a saddle.
            gain = self._energy(point)[0] - (end.history[-1] + self._offset)
            if gain <= max(pull, tol) * (1 + length(point)):
                break
            if self._iterations == max_iter:
                return self.result(end.point, "the limit on iterations was reached at a saddle")
            self._iterations += 1
        if not settled:
            reason = "no maximum found: ‖w‖ keeps growing as a small penalty shrinks"
            return self.result(end.point, reason)
        return self.result(end.point, reason, converged=True)

    def _probe(self, point: Array, pull: float, max_iter: int) -> tuple[bool, Array]:
        """Refit under shrinking penalties. Returns whether ‖w‖ settled, and the last point.

        A penalty draws ‖w‖² off a maximum by an amount in proportion to itself. On an endless
        slope, each tenfold smaller penalty lets ‖w‖² grow by at least as much as the last did.
        """
        nudge = np.random.default_rng(0).standard_normal(len(point))
        point = self._balanced(point) + nudge * (NUDGE / length(nudge))
        sizes, penalty = [inner(point, point)], pull / max(length(point), 1)
        for fraction in (1, 0.1, 0.01):
            point = self._maximise(
                point, fraction * pull / 100, max_iter, fraction * penalty
            ).state.point
            sizes.append(inner(point, point))
            if abs(sizes[-1] - sizes[-2]) < SETTLED_CHANGE:
                return True, point
        return sizes[3] - sizes[2] < (sizes[2] - sizes[1]) / 2, point

    def _maximise(self, start: Array, tol: float, max_iter: int, penalty: float = 0) -> Outcome:
        def objective(point: Array, gradient_out: Array) -> float:
            value, gradient = self._energy(point)
            self._shown.advance()
            gradient_out[:] = gradient - penalty * point
            return value - penalty * inner(point, point) / 2 - self._offset

        def watch(state: State) -> None:
            if self._is_unbounded(state) or np.abs(state.point).max() > self._farthest:
                raise _RanOff(state)

        stopping = Stopping(max_iter=max_iter, gradient_tol=tol)
        return maximize(objective, State.at(start.copy()), stopping, self._threads, observe=watch)

    def _is_unbounded(self, state: State) -> bool:
        return state.history[-1] + self._offset > UNBOUNDED_ENERGY

    def _energy(self, point: Array) -> tuple[float, Array]:
        found = energy_and_gradient(self._weights, *self._split(point), threads=self._threads)
        parts = [part for part in (found.grad_w, found.grad_v) if part is not None]
        return found.value, np.concatenate(parts).ravel()

    def _split(self, point: Array) -> tuple[Array, Array | None]:
        rows, n = point.reshape(self._start.shape), self._weights.shape[0]
        return rows[:n], None if self._tied else rows[n:]

    def _balanced(self, point: Array) -> Array:
        """The shortest point with the same softmax: a penalty then has nothing idle to remove."""
        w, v = self._split(point)
        if v is None:
            return point
        with serial_blas():
            (left, r_left), (right, r_right) = np.linalg.qr(w), np.linalg.qr(v - v.mean(axis=0))
            u, values, vt = np.linalg.svd(r_left @ r_right.T)
            return (np.vstack([left @ u, right @ vt.T]) * np.sqrt(values)).ravel()
