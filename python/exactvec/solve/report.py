"""What a fit solved, and how it ended."""

from dataclasses import dataclass, field

from exactvec.support.types import Array


@dataclass(frozen=True)
class Definition:
    """All that defines a model's objective, given its pairs.

    Attributes:
        method: softmax, sgns or spectral.
        penalty: λ, in the units of the weighted counts.
        weighting: How the counts were damped before the fit.
        row_sums, column_sums: The marginals of the weighted counts. A key whose sum is zero was
            left out of the solve and has a zero vector; such a context has a bias of −inf.
        negative, smoothing: For sgns: k, and the power on the context frequencies.
        clusters: For the far field: each context's cluster, or −1 where it is always exact.
        unit: The weight that counts as one observation.
    """

    method: str
    penalty: float
    weighting: str
    row_sums: Array
    column_sums: Array
    negative: float | None = None
    smoothing: float | None = None
    clusters: Array | None = None
    unit: float = 1.0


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
        far_field_error: The true loss less the far field's, in nats a pair, on a sample of rows.
        far_field_row_error: The mean size of that error for a row, whatever its sign.
        history: The objective at the start and after each iteration.
        rough_iterations: How many of the iterations were on a rough far field. That many of the
            first values in `history` are that far field's.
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
