"""Pointwise mutual information: the matrix that negative sampling factorises.

PMI_ij = log(N_ij / (r_i q_j)), with q in proportion to the column sums to the power `smoothing`.
With `negative=k` each function works on the shifted matrix, PMI − log k.
"""

from functools import partial
from typing import Any

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.dense import principal_axes, reciprocal, transform
from exactvec.linalg.svd import Operator, svd_factors
from exactvec.matrices.dense import MOST_WRITTEN_ENTRIES, written_out
from exactvec.matrices.weights import SparseWeights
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
    counts, entries = _counts(pairs, negative, smoothing, 1)
    i, j = entries.row_ids, entries.indices
    probabilities = context_probabilities(counts.column_sums, smoothing)
    matrix = np.full(pairs.shape, -np.inf)
    matrix[i, j] = np.log(entries.data / (negative * counts.row_sums[i] * probabilities[j]))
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
    return _positive_pmi(pairs, negative, smoothing, resolve_threads(None)).to_scipy(pairs.shape[1])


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
    threads = resolve_threads(threads)
    matrix = SparseWeights(_positive_pmi(pairs, negative, smoothing, threads), pairs.shape)
    products = (partial(f, threads=threads) for f in (matrix.times, matrix.transposed_times))
    operator = Operator(matrix.shape, np.dtype(float), *products)
    words, contexts = svd_factors(operator, dim, tuning.SVD_ROUNDS, threads)
    axes = principal_axes([words, contexts], threads)
    return transform(words, axes, threads), transform(contexts, axes, threads)


def _counts(pairs: Pairs, negative: float, smoothing: float, threads: int) -> tuple[Counts, Csr]:
    """Check the arguments, and return the unweighted counts and their entries."""
    check_pairs("PMI", pairs)
    NegativeSampling(negative, smoothing)
    weights, form = written_out(pairs.weights, threads), Form(every_term=True, far_field=False)
    counts = weigh(weights, "none", 1, np.dtype(float), form, Resources(threads))
    assert counts.entries is not None
    return counts, counts.entries


def _positive_pmi(pairs: Pairs, negative: float, smoothing: float, threads: int) -> Csr:
    """max(0, log(N_ij / (k r_i q_j)))"""
    counts, entries = _counts(pairs, negative, smoothing, threads)
    probabilities = context_probabilities(counts.column_sums, smoothing)
    factors = reciprocal(negative * counts.row_sums), reciprocal(probabilities)
    return _core.positive_logs(entries, *factors, np.empty, threads)
