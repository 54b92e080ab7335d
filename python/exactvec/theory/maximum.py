"""Maximisers of the energies (1) and (2)."""

import math
from typing import Any

import numpy as np

from exactvec.matrices.weights import Weights
from exactvec.matrix.builder import as_weights
from exactvec.support.errors import InputError, check_choice, check_non_negative, check_whole
from exactvec.support.progress import ProgressOption, stage
from exactvec.support.resources import resolve_threads
from exactvec.support.types import Array
from exactvec.theory.ascent import GRADIENT_TOLERANCE, Ascent, Maximum
from exactvec.theory.energy import as_problem
from exactvec.theory.krylov import step_limit
from exactvec.theory.spectral import as_square, second_order_maximizer, singular_vectors
from exactvec.theory.views import ROW_SUM_TOLERANCE, is_row_stochastic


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
        ascent = Ascent(weights, tied, point, threads, shown)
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
