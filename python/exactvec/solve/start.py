"""Where the solver starts: the spectral solution of the objective near zero."""

import numpy as np

from exactvec import _core
from exactvec.solve.counts import Counts, reciprocal, scale_rows
from exactvec.solve.spectral import Operator, svd_factors
from exactvec.solve.workspace import Workspace
from exactvec.support.types import Array, SparseRows

PMI_SMOOTHING = 0.75
# The expansion holds for small logits only, so the longest rows are cut back.
LONGEST_PMI_ROW = 3.0
LONGEST_CORRESPONDENCE_ROW = 2.0
ROUNDS = 2


def spectral_start(counts: Counts, dim: int, space: Workspace) -> tuple[Array, Array]:
    """W and C. Correspondence analysis overshoots on sparse counts, so entries take its log."""
    if counts.entries is None:
        return _correspondence_factors(counts, dim, space.threads)
    matrix = positive_pmi_rows(counts, 1, PMI_SMOOTHING, space)
    operator = sparse_operator(matrix, counts.shape[1], space.threads)
    words, contexts = svd_factors(operator, dim, ROUNDS, space.threads)
    return _clipped(words, LONGEST_PMI_ROW), _clipped(contexts, LONGEST_PMI_ROW)


def context_shares(column_sums: Array, smoothing: float) -> Array:
    """q_j, in proportion to the column sums to the power `smoothing`."""
    powers = np.where(column_sums > 0, column_sums**smoothing, 0)
    return powers / powers.sum()


def positive_pmi_rows(
    counts: Counts, negative: float, smoothing: float, space: Workspace
) -> SparseRows:
    """max(0, log(N_ij / (k r_i q_j)))"""
    assert counts.entries is not None
    shares = context_shares(counts.column_sums, smoothing)
    factors = reciprocal(negative * counts.row_sums), reciprocal(shares)
    return _core.positive_logs(counts.entries, *factors, space.allocate, space.threads)


def sparse_operator(matrix: SparseRows, columns: int, threads: int) -> Operator:
    return Operator(
        (len(matrix[0]) - 1, columns),
        matrix[2].dtype,
        lambda x: _core.sparse_product(matrix, x, threads),
        lambda x: _core.transposed_sparse_product(matrix, columns, x, threads),
    )


def _correspondence_factors(counts: Counts, dim: int, threads: int) -> tuple[Array, Array]:
    """The SVD of D_r^−½ (N − r qᵀ) D_c^−½, scaled so that WCᵀ is close to N_ij / (r_i q_j) − 1."""
    by_row = np.sqrt(reciprocal(counts.row_sums))
    by_column = np.sqrt(reciprocal(counts.column_sums))

    def times(x: Array) -> Array:
        x = centred(scale_rows(x, by_column), counts.column_sums, threads)
        return scale_rows(counts.times(x, threads), by_row)

    def transposed_times(x: Array) -> Array:
        x = centred(scale_rows(x, by_row), counts.row_sums, threads)
        return scale_rows(counts.transposed_times(x, threads), by_column)

    operator = Operator(counts.shape, counts.dtype, times, transposed_times)
    words, contexts = svd_factors(operator, dim, ROUNDS, threads)
    size = np.sqrt(counts.total)
    return (
        _clipped(scale_rows(words, size * by_row), LONGEST_CORRESPONDENCE_ROW),
        _clipped(scale_rows(contexts, size * by_column), LONGEST_CORRESPONDENCE_ROW),
    )


def weighted_mean(x: Array, weights: Array, threads: int) -> Array:
    shares = (weights / weights.sum()).astype(x.dtype)[:, None]
    return _core.transposed_multiply(shares, None, x, threads)[0]


def centred(x: Array, weights: Array, threads: int) -> Array:
    """x less its weighted mean, in place. Rows of no weight stay zero."""
    x -= weighted_mean(x, weights, threads)
    x[weights == 0] = 0
    return x


def _clipped(x: Array, longest: float) -> Array:
    lengths = np.sqrt(np.einsum("ij,ij->i", x, x))
    x *= (longest / np.maximum(lengths, longest))[:, None]
    return x
