"""Maximising the energies (1) and (2), and telling a maximum from a saddle or an endless slope.

With no penalty the maximum often does not exist, and the gradient vanishes all the same.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from exactvec.linalg.dense import inner, length
from exactvec.matrices.weights import Weights
from exactvec.matrix.builder import as_weights
from exactvec.optimize.lbfgs import Outcome, State, maximize
from exactvec.optimize.stopping import Stopping
from exactvec.support.errors import InputError, check_choice, check_non_negative, check_whole
from exactvec.support.progress import ProgressOption, Stage, stage
from exactvec.support.resources import resolve_threads, serial_blas
from exactvec.support.types import Array
from exactvec.theory.energy import as_problem, energy_and_gradient
from exactvec.theory.krylov import step_limit
from exactvec.theory.spectral import as_output, as_square, second_order_maximizer, singular_vectors
from exactvec.theory.views import ROW_SUM_TOLERANCE, is_row_stochastic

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
PERTURBATION = 1e-3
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


def maximize_energy(
    P: Any,
    dim: int | None = None,
    *,
    tied: bool = True,
    start: Any = "spectral",
    tol: float = GRADIENT_TOLERANCE,
    max_iter: int | None = None,
    threads: int | None = None,
    progress: ProgressOption = None,
) -> Maximum:
    """Maximise the paper's (2) or, with ``tied=False``, its (1). P is used as given.

    Args:
        P: As for `energy`.
        dim: d. By default 1, or that of a given start.
        tied: Whether v is w.
        start: "spectral"; "random", or a NumPy Generator to draw from; or w itself, and the pair
            (w, v) if untied.
        tol: On the Euclidean norm of the gradient.
        max_iter: By default 10,000 for a small P, falling to 200 at a million rows.
        threads, progress: As for `fit`.

    Returns:
        A `Maximum`, which says whether the ascent converged or the energy is unbounded.
    """
    weights, threads = as_square(P) if tied else as_weights(P), resolve_threads(threads)
    max_iter = 2 * step_limit(max(weights.shape)) if max_iter is None else max_iter
    check_whole("max_iter", max_iter, 0)
    check_non_negative("tol", tol)
    point = np.vstack(_start(weights, dim, tied, start, threads))
    name = f"ascent from the {start} start" if isinstance(start, str) else "ascent"
    with stage(progress, name, unit="evaluations") as shown:
        ascent = _Ascent(weights, tied, point, threads, shown)
        if proof := _unbounded_by_row_sums(weights, tied):
            return ascent.result(point, f"no maximum: {proof}", unbounded=True)
        return ascent.run(tol, max_iter)


def _start(weights: Weights, dim: int | None, tied: bool, start: Any, threads: int) -> list[Array]:
    if not isinstance(start, str | np.random.Generator):
        return _given_start(weights, dim, tied, start)
    dim = 1 if dim is None else dim
    check_whole("dim", dim, 1, min(weights.shape))
    if isinstance(start, str):
        check_choice("start", start, ("spectral", "random"))
    if start == "spectral":
        solve = second_order_maximizer if tied else singular_vectors
        found = solve(weights, dim, threads=threads)
        return [part.reshape(-1, dim) for part in (found.w, found.v) if part is not None]
    random = np.random.default_rng(0 if isinstance(start, str) else start)
    # The regime of Theorem 2.1. Entries of size 1 take more iterations.
    sizes = weights.shape[: 1 if tied else 2]
    return [random.standard_normal((size, dim)) / math.sqrt(size) for size in sizes]


def _given_start(weights: Weights, dim: int | None, tied: bool, start: Any) -> list[Array]:
    if not tied and not (isinstance(start, tuple) and len(start) == 2):
        raise InputError("an untied start is the pair (w, v)")
    _, w, v = as_problem(weights, start, None) if tied else as_problem(weights, *start)
    if dim not in (None, w.shape[1]):
        raise InputError(f"dim is {dim}, but the start has dimension {w.shape[1]}")
    check_whole("the start's dimension", w.shape[1], 1, min(weights.shape))
    return [part.astype(np.float64) for part in ([w] if tied else [w, v])]


def _unbounded_by_row_sums(weights: Weights, tied: bool) -> str:
    """Adding c to every v_j adds Σ_i (r_i − 1)·w_i·c to the energy, for row sums r."""
    if not tied:
        return "" if is_row_stochastic(weights) else "P's rows do not all sum to 1"
    mean = float(weights.row_sums.mean())
    return f"P's mean row sum is {mean:.6g}, above 1" if mean > 1 + ROW_SUM_TOLERANCE else ""


class _Diverged(Exception):
    """Ends an optimisation early. Its argument is the solver's state."""


class _Ascent:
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
        except _Diverged as error:
            [state] = error.args
            self._iterations += state.iterations
            if self._is_unbounded(state):
                reason = "no maximum: the energy is positive here, and grows as w is scaled up"
                return self.result(state.point, reason, unbounded=True)
            reason = f"no maximum found: w ran off past {self._farthest:.0f}"
            return self.result(state.point, reason)

    def result(
        self, point: Array, reason: str, converged: bool = False, unbounded: bool = False
    ) -> Maximum:
        (w, v), (value, gradient) = self._split(point), self._energy(point)
        vectors = as_output(w), None if v is None else as_output(v)
        norm = length(gradient)
        return Maximum(*vectors, value, norm, self._iterations, converged, unbounded, reason)

    def _to_maximum(self, point: Array, tol: float, max_iter: int) -> Maximum:
        probe_tol = 100 * float(np.clip(tol, 1e-10, GRADIENT_TOLERANCE))
        while True:
            end, gradient_norm, reason = self._maximise(point, tol, max_iter - self._iterations)
            self._iterations += end.iterations
            if gradient_norm > tol:
                return self.result(end.point, reason)
            settled, point = self._probe(end.point, probe_tol, max_iter)
            # What was left to gain on an endless slope is below tol·‖w‖. More means a saddle.
            gain = self._energy(point)[0] - (end.history[-1] + self._offset)
            if gain <= max(probe_tol, tol) * (1 + length(point)):
                break
            if self._iterations == max_iter:
                return self.result(end.point, "the limit on iterations was reached at a saddle")
            self._iterations += 1
        if not settled:
            reason = "no maximum found: ‖w‖ keeps growing as a small penalty shrinks"
            return self.result(end.point, reason)
        return self.result(end.point, reason, converged=True)

    def _probe(self, point: Array, probe_tol: float, max_iter: int) -> tuple[bool, Array]:
        """Refit under shrinking penalties. Returns whether ‖w‖ settled, and the last point.

        A penalty draws ‖w‖² off a maximum by an amount in proportion to itself. On an endless
        slope, each tenfold smaller penalty lets ‖w‖² grow by at least as much as the last did.
        """
        noise = np.random.default_rng(0).standard_normal(len(point))
        point = self._balanced(point) + noise * (PERTURBATION / length(noise))
        sizes, penalty = [inner(point, point)], probe_tol / max(length(point), 1)
        for fraction in (1, 0.1, 0.01):
            tol = fraction * probe_tol / 100
            point = self._maximise(point, tol, max_iter, fraction * penalty).state.point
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
                raise _Diverged(state)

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
        """The shortest point with the same softmax: a penalty then shrinks only what matters."""
        w, v = self._split(point)
        if v is None:
            return point
        with serial_blas():
            (left, r_left), (right, r_right) = np.linalg.qr(w), np.linalg.qr(v - v.mean(axis=0))
            u, values, vt = np.linalg.svd(r_left @ r_right.T)
            return (np.vstack([left @ u, right @ vt.T]) * np.sqrt(values)).ravel()
