"""What a fit solved, and how it ended."""

from dataclasses import dataclass, field
from typing import Any

from exactvec import tuning
from exactvec.objective.objective import Objective
from exactvec.solve.checkpoint import SolverState


@dataclass(frozen=True)
class Report:
    """How a fit ended. It holds no timings, so that equal fits give equal files.

    Attributes:
        objective: The maximised value, penalty included.
        gradient_norm: The Euclidean norm of its gradient there.
        converged: True only if the gradient vanished to the tolerance. A default fit stops long
            before that, when the gain has levelled off; `stop_reason` says which.
        solved: The objective in words, such as "full softmax".
        total_weight: ΣN; divide by it for nats a pair.
        far_field_error: The true log Z less the far field's, in nats a pair, on a sample of rows.
        far_field_row_error: The mean size of that error for a row, whatever its sign.
        history: The objective at the start and after each iteration.
        rough_iterations: How many of the iterations were on a rough far field. That many of the
            first values in `history` are that far field's.
        true_objective: `objective`, corrected by that error, and with the light pairs themselves.
        light_share: The fraction of the weight that is in the light pairs, which the fit streamed.
        tuning: If settings were tried on held-out data: the `measure`, how many cases were
            `held_out`, the score of all the `trials`, what was `chosen`, its `score`, and that of
            `popularity`.
    """

    objective: float
    gradient_norm: float
    iterations: int
    evaluations: int
    converged: bool
    stop_reason: str
    solved: str
    total_weight: float
    far_field_error: float | None = None
    far_field_row_error: float | None = None
    history: list[float] = field(default_factory=list, repr=False)
    rough_iterations: int = 0
    true_objective: float | None = None
    light_share: float = 0.0
    tuning: dict[str, Any] | None = field(default=None, repr=False)


def report_on(objective: Objective, end: SolverState, device: str | None) -> Report:
    definition, counts, state = objective.definition, objective.counts, end.state
    converged = end.gradient_norm <= tuning.VANISHING_GRADIENT * counts.gradient_scale
    reason, solved, unit = end.stop_reason, objective.normaliser.name, definition.unit
    if definition.method == "spectral":
        reason = "the spectral start was all that was asked for"
    if 0 < end.rough_iterations == state.iterations:
        # A few heavy rows can make the gradient seem to vanish while the others are unsolved.
        converged, solved = False, f"a rough far field only, evaluated on the {solved}"
    if definition.penalty == 0 and not counts.all_positive:
        # The gradient also vanishes on the way to infinity.
        converged = False
        reason += "; with no penalty and pairs that never occur, there may be no maximum"
    if definition.weighting != "none":
        solved += f", {definition.weighting} weighting"
    if device:
        solved += f", by PyTorch on {device}"
    check, objective_value = end.check, unit * state.history[-1]
    correction = objective.normaliser.shortfall(objective.factors(state.point))
    correction -= counts.total * check.error if check else 0
    return Report(
        objective=objective_value,
        gradient_norm=unit * end.gradient_norm,
        iterations=state.iterations,
        evaluations=state.evaluations,
        converged=bool(converged),
        stop_reason=reason,
        solved=solved,
        total_weight=unit * counts.total,
        far_field_error=check.error if check else None,
        far_field_row_error=check.row_error if check else None,
        history=[unit * value for value in state.history],
        rough_iterations=end.rough_iterations,
        true_objective=objective_value + unit * correction,
        light_share=float(counts.light.sums[0].sum()) / counts.total if counts.light else 0.0,
    )
