"""The paper's bounds on the norm of a maximiser, each with its hypotheses checked.

They hold for any d, with the Frobenius norm. The proofs need only that the energy is no lower than
at zero, so they cover local maxima too.
"""

import math
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from exactvec.linalg.dense import length
from exactvec.matrices.weights import Weights
from exactvec.support.resources import resolve_threads
from exactvec.support.types import Array
from exactvec.theory.energy import as_problem
from exactvec.theory.spectral import Norm, operator_norm
from exactvec.theory.views import is_row_stochastic

# A computed norm this close to 1 is 1.
NORM_ROUNDING = 1e-9


@dataclass(frozen=True)
class Bound:
    """One bound beside the measured norm.

    Attributes:
        applies: Whether its hypotheses were shown to hold. `reason` gives the deciding figures.
        limit: The bound on the norm (not its square); None where the formula has no value.
        norm: The measured norm.
    """

    name: str
    applies: bool
    reason: str
    limit: float | None
    norm: float


def norm_bounds(
    P: Any, w: ArrayLike, w_hat: ArrayLike, *, threads: int | None = None
) -> list[Bound]:
    """Check Theorems 2.2 and 2.3 for w, and the bound √(2n) for ŵ.

    Args:
        P: A square array, sparse matrix, LinearOperator or `Pairs`.
        w: A maximiser of (2).
        w_hat: ŵ, the maximiser of (3).
        threads: As for `fit`.

    Returns:
        A `Bound` for each, which says whether it applies.
    """
    weights, w, _ = as_problem(P, w, None)
    _, w_hat, _ = as_problem(weights, w_hat, None)
    threads = resolve_threads(threads)
    norm = operator_norm(weights, threads)
    theorems = _generic_bound(norm, w), _stochastic_bound(weights, w, threads)
    return [*theorems, _second_order_bound(norm, w_hat)]


def _generic_bound(norm: Norm, w: Array) -> Bound:
    """If ‖P‖ < 1, then ‖w‖² ≤ n log n / (1 − ‖P‖)."""
    applies, reason = _below_one("‖P‖", norm)
    limit = math.sqrt(len(w) * math.log(len(w)) / (1 - norm.value)) if applies else None
    return Bound("Theorem 2.2", applies, reason, limit, length(w))


def _stochastic_bound(weights: Weights, w: Array, threads: int) -> Bound:
    """‖w‖² ≤ 2n log n / (1 − ‖P_S‖), for P_S the restriction of P to vectors of mean zero.

    It needs P row-stochastic, ‖P_S‖ < 1, and at most (1 − ‖P_S‖)/3 of w's norm in its mean.
    """
    name, n, size = "Theorem 2.3", len(w), length(w)
    if not is_row_stochastic(weights):
        return Bound(name, False, "P is not row-stochastic", None, size)
    norm = operator_norm(weights, threads, mean_zero=True)
    below, reason = _below_one("‖P_S‖", norm)
    if not below:
        return Bound(name, False, reason, None, size)
    fraction = math.sqrt(n) * length(w.mean(axis=0)) / size if size else 0
    allowed = (1 - norm.value) / 3
    applies = fraction <= allowed
    reason += f"; the mean is {fraction:.2g} of w, {'within' if applies else 'above'} {allowed:.2g}"
    return Bound(name, applies, reason, math.sqrt(2 * n * math.log(n) / (1 - norm.value)), size)


def _second_order_bound(norm: Norm, w_hat: Array) -> Bound:
    """If ‖P‖ ≤ 1, then ‖ŵ‖ ≤ √(2n), or √(2nd) in d dimensions."""
    applies, reason = _check("‖P‖", norm, norm.value <= 1 + NORM_ROUNDING, "≤ 1", "> 1")
    return Bound("√(2n) for ŵ", applies, reason, math.sqrt(2 * w_hat.size), length(w_hat))


def _below_one(symbol: str, norm: Norm) -> tuple[bool, str]:
    return _check(symbol, norm, norm.value < 1 - NORM_ROUNDING, "< 1", "is not below 1")


def _check(symbol: str, norm: Norm, holds: bool, if_so: str, if_not: str) -> tuple[bool, str]:
    """Whether an upper limit on a norm is proved, and why. A lower bound can only disprove it."""
    stated = f"{symbol} {'=' if norm.converged else '≥'} {norm.value:.6g}"
    if holds and not norm.converged:
        return False, f"{stated}, not resolved within the work limit"
    return holds, f"{stated} {if_so if holds else if_not}"
