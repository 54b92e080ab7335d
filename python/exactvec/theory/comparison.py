"""The paper's comparison: the energy's maximiser beside the two spectral solutions."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import xlogy

from exactvec.matrices.weights import Weights
from exactvec.pairs import Pairs
from exactvec.support.errors import InputError, check_whole
from exactvec.support.progress import ProgressOption, stage
from exactvec.support.resources import resolve_threads
from exactvec.support.types import Array
from exactvec.theory.bounds import norm_bounds
from exactvec.theory.maximum import Maximum, maximize_energy
from exactvec.theory.result import Comparison, aligned
from exactvec.theory.spectral import as_square, leading_eigenvector, second_order_maximizer
from exactvec.theory.views import for_many_products, is_row_stochastic, normalized

DEFAULT_NORMALIZATION = "rows"
# Energies closer than this for each row count as the same maximum.
SAME_ENERGY = 1e-7


def compare(
    P: Any,
    normalize: str = DEFAULT_NORMALIZATION,
    *,
    max_iter: int | None = None,
    threads: int | None = None,
    progress: ProgressOption = None,
) -> Comparison:
    """Maximise the paper's energy (2) at d = 1, and set the result beside ŵ and u.

    Args:
        P: A square array, sparse matrix, LinearOperator or `Pairs`.
        normalize: "rows" makes P row-stochastic, "spectral" divides it by its spectral norm, and
            "none" leaves it as it is.
        max_iter: The limit on each ascent. By default it falls as P grows, to bound the time.
        threads, progress: As for `fit`.

    Returns:
        A `Comparison`, with the three solutions and their correlations.

    Example:
        >>> P = np.kron(np.eye(2), np.ones((10, 10))) + 0.8  # Two groups of ten.
        >>> round(ev.compare(P).pearson["w_u"], 3)
        1.0
    """
    threads = resolve_threads(threads)
    if max_iter is not None:
        check_whole("max_iter", max_iter, 0)
    weights = normalized(for_many_products(_comparable(P)), normalize, threads)
    with stage(progress, "eigenvectors", 2, "solves") as shown:
        second_order = second_order_maximizer(weights, threads=threads)
        shown.advance()
        leading = leading_eigenvector(weights, threads=threads)
    w_hat = np.asarray(second_order.w)

    spectral, random = (
        maximize_energy(weights, start=start, max_iter=max_iter, threads=threads, progress=progress)
        for start in (w_hat, "random")
    )
    spectral = replace(spectral, w=aligned(spectral.w, w_hat))
    with stage(progress, "operator norms"):
        bounds = norm_bounds(weights, spectral.w, w_hat, threads=threads)
    notes = _notes(weights, normalize, spectral, random)
    if second_order.caveat:
        notes.append(f"ŵ: {second_order.caveat}.")
    if leading.caveat:
        notes.append(f"u is {'not defined' if leading.w is None else 'rough'}: {leading.caveat}.")
    u = None if leading.w is None else aligned(leading.w, spectral.w)
    eigenvalue = complex(leading.values[0])
    return Comparison(normalize, w_hat, u, eigenvalue, spectral, random, bounds, notes)


def _comparable(P: Any) -> Weights:
    weights = as_square(P)
    if weights.shape[0] < 2:
        raise InputError(f"P has shape {weights.shape}; a comparison needs two rows or more")
    if isinstance(P, Pairs) and P.keys != P.context_keys:
        key, context = next(p for p in zip(P.keys, P.context_keys, strict=True) if p[0] != p[1])
        raise InputError(
            f"the energy ties each row to its column, but row {key!r} meets column {context!r}"
        )
    return weights


def _notes(weights: Weights, normalize: str, spectral: Maximum, random: Maximum) -> list[str]:
    notes = []
    if spectral.unbounded:
        notes.append("w is not defined. With rows normalised, the energy is always bounded.")
    elif not spectral.converged:
        notes.append("w is not a maximum: it is where the ascent stopped.")
    if normalize == "rows" and (empty := int((weights.row_sums == 0).sum())):
        notes.append(f"Rows that are all zero stay so; P has {empty:,}.")
    if spectral.unbounded:
        return notes
    higher = spectral.value + SAME_ENERGY * weights.shape[0]
    if random.value > higher:
        notes.append("The random start reached a higher energy than w.")
    if is_row_stochastic(weights) and (ridge := ridge_energy(weights.column_sums)) > higher:
        notes.append(
            f"Column frequencies alone approach an energy of {ridge:.7g}, higher than w's. "
            'Try the normalisation "spectral".'
        )
    return notes


def ridge_energy(column_sums: Array) -> float:
    """The limit of the energy along w = t + log(q)/t, where every row predicts the marginal q."""
    return math.fsum(xlogy(column_sums, column_sums / column_sums.sum()))
