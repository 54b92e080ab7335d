"""The paper's energies (1) and (2), and the partition function inside them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from exactvec import _core
from exactvec.linalg.dense import inner
from exactvec.linalg.partition import blocked_partition
from exactvec.matrices.weights import Weights
from exactvec.matrix.builder import as_weights
from exactvec.support.errors import InputError, check_choice
from exactvec.support.resources import resolve_threads
from exactvec.support.types import Array

ALGORITHMS = ("auto", "blocked", "interpolated")

# The interpolation's costs, in units of one pair of the tile loop (bench/scalar.py --crossover).
COST_OF_A_POINT = 28
COST_OF_A_NODE_PAIR = 12


@dataclass(frozen=True)
class Energy:
    """An energy and its gradients, shaped like w and v. `grad_v` is None where v is tied to w."""

    value: float
    grad_w: Array
    grad_v: Array | None


def log_partition(
    w: ArrayLike, v: ArrayLike | None = None, *, algorithm: str = "auto", threads: int | None = None
) -> Array:
    """Compute log Σ_j exp(w_i·v_j) for each i.

    Args:
        w: Shape (n,) or (n, d).
        v: Shape (m,) or (m, d); None ties it to w. The result is float32 if both are, and
            float64 otherwise.
        algorithm: "blocked" is the O(n·m·d) tile loop. "interpolated" is O(n + m) and needs
            d = 1. "auto" takes the cheaper.
        threads: The result's bytes do not depend on it.

    Returns:
        An array of shape (n,).

    Example:
        >>> np.exp(ev.log_partition(np.zeros(3))).round(6).tolist()
        [3.0, 3.0, 3.0]
    """
    rows, columns = as_vectors(w, v)
    log_z, _, _ = _partition(rows, columns, algorithm, resolve_threads(threads), gradient=False)
    return log_z.astype(rows.dtype, copy=False)


def energy(
    P: Any,
    w: ArrayLike,
    v: ArrayLike | None = None,
    *,
    algorithm: str = "auto",
    threads: int | None = None,
) -> float:
    """Compute ⟨w, Pv⟩ − Σ_i log Σ_j exp(w_i·v_j): the paper's (1), or its (2) where v is None.

    Args:
        P: An n × m array, sparse matrix, LinearOperator or `Pairs`. It is not normalised.
        w, v, algorithm, threads: As for `log_partition`.

    Returns:
        The energy.

    Example:
        >>> round(ev.energy(np.eye(2), np.zeros(2)), 3)  # −2 log 2
        -1.386
    """
    weights, rows, columns = as_problem(P, w, v)
    threads = resolve_threads(threads)
    log_z, _, _ = _partition(rows, columns, algorithm, threads, gradient=False)
    return inner(rows, weights.times(columns, threads)) - float(log_z.sum(dtype=np.float64))


def energy_and_gradient(
    P: Any,
    w: ArrayLike,
    v: ArrayLike | None = None,
    *,
    algorithm: str = "auto",
    threads: int | None = None,
) -> Energy:
    """Compute `energy` and its gradients.

    Args:
        P, w, v, algorithm, threads: As for `energy`. In a loop, pass P as `Pairs`, because any
            other form is checked on each call.

    Returns:
        An `Energy`, with `value`, `grad_w` and `grad_v`, which is None if v is tied.

    Example:
        >>> ev.energy_and_gradient(np.eye(2), np.array([1.0, -1.0])).grad_w.round(2).tolist()
        [0.48, -0.48]
    """
    weights, rows, columns = as_problem(P, w, v)
    threads = resolve_threads(threads)
    log_z, grad_z_w, grad_z_v = _partition(rows, columns, algorithm, threads, gradient=True)
    grad_w = weights.times(columns, threads)
    value = inner(rows, grad_w) - float(log_z.sum(dtype=np.float64))
    grad_w -= grad_z_w
    grad_v = weights.transposed_times(rows, threads)
    grad_v -= grad_z_v
    if v is None:
        return Energy(value, (grad_w + grad_v).reshape(np.shape(w)), None)
    return Energy(value, grad_w.reshape(np.shape(w)), grad_v.reshape(np.shape(v)))


def as_problem(P: Any, w: ArrayLike, v: ArrayLike | None) -> tuple[Weights, Array, Array]:
    weights = as_weights(P)
    rows, columns = as_vectors(w, v)
    if weights.shape != (len(rows), len(columns)):
        sizes = "v is tied to it" if v is None else f"v has {len(columns)}"
        raise InputError(f"P has shape {weights.shape}, but w has {len(rows)} rows and {sizes}")
    return weights, rows, columns


def as_vectors(w: ArrayLike, v: ArrayLike | None) -> tuple[Array, Array]:
    """w and v as finite C-contiguous matrices of one float type and one width."""
    given = [_as_matrix("w", w), *([] if v is None else [_as_matrix("v", v)])]
    dtype = np.float32 if all(part.dtype == np.float32 for part in given) else np.float64
    parts = [np.require(part, dtype, ["C", "A"]) for part in given]
    rows, columns = parts[0], parts[-1]
    if rows.shape[1] != columns.shape[1]:
        raise InputError(f"w has dimension {rows.shape[1]}, but v has {columns.shape[1]}")
    largest_logit = _largest("w", rows) * _largest("v", columns) * rows.shape[1]
    # The sum over rows of such logits must be finite too.
    if largest_logit * 8 * max(len(rows), len(columns)) > float(np.finfo(dtype).max):
        raise InputError(f"w and v are so large that their products overflow {rows.dtype}")
    return rows, columns


def _as_matrix(name: str, values: ArrayLike) -> Array:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers; got {array.dtype}")
    if array.ndim not in (1, 2) or array.size == 0:
        raise InputError(f"{name} must have shape (n,) or (n, d), not empty; got {array.shape}")
    return array.reshape(len(array), -1)


def _largest(name: str, matrix: Array) -> float:
    largest = float(np.maximum(matrix.max(), -matrix.min()))
    if not np.isfinite(largest):
        row, column = np.argwhere(~np.isfinite(matrix))[0]
        raise InputError(f"row {row} of {name} holds {matrix[row, column]}; it must be finite")
    return largest


def _partition(
    w: Array, v: Array, algorithm: str, threads: int, gradient: bool
) -> tuple[Array, Any, Any]:
    check_choice("algorithm", algorithm, ALGORITHMS)
    if algorithm == "blocked" or (algorithm == "auto" and not interpolation_is_cheaper(w, v)):
        return blocked_partition(w, v, threads, gradient)
    if w.shape[1] != 1:
        raise InputError(f'algorithm="interpolated" needs d = 1; got d = {w.shape[1]}')
    rows, columns = (part[:, 0].astype(np.float64, copy=False) for part in (w, v))
    log_z, grad_w, grad_v = _core.interpolated_partition(rows, columns, threads, gradient)
    if grad_w is None or grad_v is None:
        return log_z, None, None
    return log_z, grad_w[:, None], grad_v[:, None]


def interpolation_is_cheaper(w: Array, v: Array) -> bool:
    if w.shape[1] != 1:
        return False
    nodes = _core.interpolation_nodes(_largest("w", w) * (float(v.max()) - float(v.min())))
    return COST_OF_A_POINT * (len(w) + len(v)) + COST_OF_A_NODE_PAIR * nodes**2 < len(w) * len(v)
