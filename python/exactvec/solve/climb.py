"""Running the solver on a problem, and saying truthfully how that went."""

from collections.abc import Callable
from functools import partial

from exactvec.pairs.walks import WalkWeights
from exactvec.solve.far_error import far_field_error
from exactvec.solve.lbfgs import (
    GAIN_WINDOW,
    Outcome,
    State,
    Stopping,
    maximize,
    recent_gain,
)
from exactvec.solve.objective import Objective
from exactvec.solve.preconditioner import metric_at
from exactvec.solve.report import Report
from exactvec.solve.settings import DEFAULT_TOL, Settings

# A fit has converged if its gradient is this small beside the row sums.
VANISHING_GRADIENT = 1e-5
# Fits of text took 8 to 11 iterations to reach the default tolerance.
TYPICAL_COURSE = 10, DEFAULT_TOL


def stopping_for(objective: Objective, settings: Settings) -> Stopping:
    walks = isinstance(objective.counts.operator, WalkWeights)
    return stopping_of(settings, walks, objective.counts.gradient_scale, objective.baseline())


def stopping_of(settings: Settings, walks: bool, scale: float = 1, baseline: float = 0) -> Stopping:
    tol = settings.tolerance(walks)
    return Stopping(
        max_iter=settings.most_iterations,
        gradient_tol=min(tol, VANISHING_GRADIENT) * scale,
        gain_tol=tol if tol > VANISHING_GRADIENT else 0,
        baseline=baseline,
    )


def climb(
    objective: Objective, state: State, stopping: Stopping, observe: Callable[[State], None]
) -> Outcome:
    threads = objective.space.threads
    return maximize(objective, state, stopping, threads, partial(metric_at, objective), observe)


def carry_over(state: State, objective: Objective) -> None:
    """Make the state of a climb on one objective serve another that is much like it."""
    state.history[-1] = objective(state.point, state.gradient)
    state.evaluations += 1


def expected_iterations(history: list[float], stopping: Stopping) -> int:
    """A guess, and the least certain part of any forecast of time."""
    if not stopping.gain_tol:
        return stopping.max_iter
    done, (seen, gain) = len(history) - 1, TYPICAL_COURSE
    if done >= 2 * GAIN_WINDOW and history[-1] > stopping.baseline:
        seen, gain = done, recent_gain(history) / (history[-1] - stopping.baseline)
    guess = seen * (gain / stopping.gain_tol) ** 0.4  # The gains fall as a power of the iterations.
    return min(max(round(guess), done + 1), stopping.max_iter)


def report_on(objective: Objective, outcome: Outcome) -> Report:
    definition, unit = objective.definition, objective.definition.unit
    converged = outcome.gradient_norm <= VANISHING_GRADIENT * objective.counts.gradient_scale
    reason = outcome.stop_reason
    if definition.method == "spectral":
        reason = "the spectral start was all that was asked for"
    if definition.penalty == 0 and not objective.counts.all_positive:
        # The gradient also vanishes on the way to infinity.
        converged = False
        reason += "; with no penalty and pairs that never occur, there may be no maximum"
    error = far_field_error(objective, outcome.point) if objective.far_field else (None, None)
    return Report(
        objective=unit * outcome.value,
        gradient_norm=unit * outcome.gradient_norm,
        iterations=outcome.iterations,
        evaluations=outcome.evaluations,
        converged=bool(converged),
        stop_reason=reason,
        solved=_describe(objective),
        total_weight=unit * objective.counts.total,
        far_field_error=error[0],
        far_field_row_error=error[1],
        history=[unit * value for value in outcome.history],
        rough_iterations=outcome.rough_iterations,
    )


def _describe(objective: Objective) -> str:
    definition, far = objective.definition, objective.far_field
    if definition.method == "sgns":
        name = f"exact negative sampling (k = {definition.negative:g})"
    elif far:
        name = f"softmax with a far field ({far.exact:,} exact contexts, {far.clusters:,} clusters)"
    else:
        name = "full softmax"
    return name if definition.weighting == "none" else f"{name}, {definition.weighting} weighting"
