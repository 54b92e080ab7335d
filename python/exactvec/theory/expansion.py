"""The second-order expansion of the energy: Theorem 2.1, and the paper's (3)."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from exactvec.linalg.dense import inner
from exactvec.support.resources import resolve_threads, serial_blas
from exactvec.theory.energy import as_problem


def expansion(
    P: Any,
    w: ArrayLike,
    v: ArrayLike | None = None,
    *,
    corrected: bool = False,
    threads: int | None = None,
) -> float:
    """Compute Theorem 2.1's approximation of `energy`, for an n × m matrix P and any d.

    As printed it is ⟨w, Pv⟩ − Σ_ij (x_ij + x_ij²/2)/m − n log m, with x_ij = w_i·v_j. For entries
    of size n^−½ its error is O(1/n).

    Args:
        P, w, v, threads: As for `energy`.
        corrected: Add Σ_i (w_i·mean(v))²/2, which the proof drops. The error is then O(1/n²).

    Returns:
        The approximate energy.
    """
    weights, rows, columns = as_problem(P, w, v)
    rows, columns = rows.astype(np.float64), columns.astype(np.float64)
    n, m = weights.shape
    with serial_blas():
        mean_logits = rows @ columns.mean(axis=0)
        mean_squares = inner(rows.T @ rows, columns.T @ columns) / m
    value = inner(rows, weights.times(columns, resolve_threads(threads)))
    value -= float(mean_logits.sum()) + mean_squares / 2
    if corrected:
        value += inner(mean_logits, mean_logits) / 2
    return value - n * math.log(m)


def second_order_energy(P: Any, w: ArrayLike, *, threads: int | None = None) -> float:
    """Compute the paper's (3).

    Args:
        P, w, threads: As for `energy`, with P square.

    Returns:
        ⟨w, Pw⟩ − (Σw)²/n − ‖w‖⁴/(2n) − n log n.
    """
    return expansion(P, w, threads=threads)
