"""Running the solver on a problem, and saying truthfully how that went."""

from collections.abc import Callable
from functools import partial

from exactvec.pairs.walks import WalkWeights
from exactvec.solve.far_error import far_field_error
from exactvec.solve.lbfgs import GAIN_WINDOW, Outcome, State, Stopping, first_state, maximize
from exactvec.solve.objective import Objective
from exactvec.solve.preconditioner import metric_at
from exactvec.solve.report import Report
from exactvec.solve.settings import Settings
from exactvec.support.types import Array

# A fit has converged if its gradient is this small beside the row sums.
VANISHING_GRADIENT = 1e-5
TYPICAL_ITERATIONS = 12


def stopping_for(objective: Objective, settings: Settings) -> Stopping:
    tol = settings.tolerance(walks=isinstance(objective.counts.operator, WalkWeights))
    return Stopping(
        max_iter=settings.most_iterations,
        gradient_tol=min(tol, VANISHING_GRADIENT) * objective.counts.gradient_scale,
        gain_tol=tol if tol > VANISHING_GRADIENT else 0,
        baseline=objective.baseline(),
    )


def climb(
    objective: Objective, start: Array | State, stopping: Stopping, observe: Callable[[State], None]
) -> Outcome:
    """`start` is overwritten, which saves a copy of every vector."""
    threads = objective.space.threads
    state = start if isinstance(start, State) else first_state(objective, start)
    return maximize(objective, state, stopping, threads, partial(metric_at, objective), observe)


def expected_iterations(history: list[float], stopping: Stopping) -> int:
    """For showing the time that remains: the gains fall as a power of the iterations."""
    done = len(history) - 1
    if not stopping.gain_tol:
        return stopping.max_iter
    guess = float(TYPICAL_ITERATIONS)
    if done >= 2 * GAIN_WINDOW and history[-1] > stopping.baseline:
        recent = max(history[-1] - history[-1 - GAIN_WINDOW], 0)
        guess = done * (recent / (history[-1] - stopping.baseline) / stopping.gain_tol) ** 0.4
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
