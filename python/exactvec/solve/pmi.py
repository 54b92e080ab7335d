"""Pointwise mutual information: the matrix that negative sampling factorises.

PMI_ij = log(N_ij / (r_i q_j)), with q in proportion to the column sums to the power `smoothing`.
With `negative=k` each function works on the shifted matrix, PMI − log k.
"""

from typing import Any

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.dense import principal_axes, reciprocal, transform
from exactvec.linalg.svd import sparse_operator, svd_factors
from exactvec.matrices.dense import MOST_WRITTEN_ENTRIES, written_out
from exactvec.objective.counts import Counts, Form, context_probabilities, weigh
from exactvec.objective.losses import NegativeSampling
from exactvec.pairs import Pairs, check_pairs
from exactvec.solve.settings import Settings
from exactvec.support.csr import Csr
from exactvec.support.errors import InputError
from exactvec.support.resources import Resources, resolve_threads
from exactvec.support.types import Array


def pmi(pairs: Pairs, negative: float = 1, smoothing: float = 1) -> Array:
    """Compute PMI − log k for every pair.

    Args:
        pairs: The counts.
        negative: k, the number of negative samples.
        smoothing: The power on the contexts' frequencies.

    Returns:
        A dense array, with −inf for a pair that never occurs.

    Example:
        >>> ev.pmi(ev.matrix_pairs([[3, 1], [1, 3]])).round(2).tolist()
        [[0.41, -0.69], [-0.69, 0.41]]
    """
    check_pairs("pmi", pairs)
    rows, columns = pairs.shape
    if rows * columns > MOST_WRITTEN_ENTRIES:
        raise InputError(
            f"a dense {rows:,} × {columns:,} matrix is past the limit of "
            f"{MOST_WRITTEN_ENTRIES:,} entries; positive_pmi is sparse"
        )
    counts = _counts(pairs, negative, smoothing, Resources())
    assert counts.entries is not None
    indptr, indices, values = counts.entries
    at = np.repeat(np.arange(rows), np.diff(indptr)), indices
    expected = (
        negative
        * counts.row_sums[at[0]]
        * context_probabilities(counts.column_sums, smoothing)[at[1]]
    )
    matrix = np.full(pairs.shape, -np.inf)
    matrix[at] = np.log(values / expected)
    return matrix


def positive_pmi(pairs: Pairs, negative: float = 1, smoothing: float = 1) -> Any:
    """Compute max(0, PMI − log k).

    Args:
        pairs, negative, smoothing: As for `pmi`.

    Returns:
        A SciPy sparse array.

    Example:
        >>> ev.positive_pmi(ev.matrix_pairs([[3, 1], [1, 3]])).nnz
        2
    """
    from scipy import sparse

    resources = Resources(resolve_threads(None))
    counts = _counts(pairs, negative, smoothing, resources)
    indptr, columns, values = positive_pmi_rows(counts, negative, smoothing, resources)
    return sparse.csr_array((values, columns, indptr), pairs.shape)


def pmi_embedding(
    pairs: Pairs,
    dim: int = Settings.dim,
    negative: float = 1,
    smoothing: float = 1,
    threads: int | None = None,
) -> tuple[Array, Array]:
    """Factorise `positive_pmi` by a randomised SVD.

    Args:
        pairs, negative, smoothing: As for `pmi`.
        dim: The length of each vector.
        threads: As for `fit`.

    Returns:
        W = U√s, with a row for each key, and C = V√s, with a row for each context.

    Example:
        >>> W, C = ev.pmi_embedding(ev.matrix_pairs([[3, 1, 1], [1, 3, 1]]), dim=1)
        >>> W.shape, C.shape
        ((2, 1), (3, 1))
    """
    Settings(dim=dim)
    resources = Resources(resolve_threads(threads))
    matrix = positive_pmi_rows(
        _counts(pairs, negative, smoothing, resources), negative, smoothing, resources
    )
    operator = sparse_operator(matrix, pairs.shape[1], resources.threads)
    words, contexts = svd_factors(operator, dim, tuning.SVD_ROUNDS, resources.threads)
    axes = principal_axes([words, contexts], resources.threads)
    return transform(words, axes, resources.threads), transform(contexts, axes, resources.threads)


def _counts(pairs: Pairs, negative: float, smoothing: float, resources: Resources) -> Counts:
    check_pairs("PMI", pairs)
    NegativeSampling(negative, smoothing)  # Checks the two.
    return weigh(
        written_out(pairs.weights, resources.threads),
        "none",
        1,
        np.dtype(float),
        Form(True, False),
        resources,
    )


def positive_pmi_rows(
    counts: Counts, negative: float, smoothing: float, resources: Resources
) -> Csr:
    """max(0, log(N_ij / (k r_i q_j)))"""
    assert counts.entries is not None
    probabilities = context_probabilities(counts.column_sums, smoothing)
    factors = reciprocal(negative * counts.row_sums), reciprocal(probabilities)
    return _core.positive_logs(counts.entries, *factors, resources.allocate, resources.threads)
