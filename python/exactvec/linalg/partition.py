"""The full softmax's normaliser, by the tile loop."""

import numpy as np

from exactvec import _core, tuning
from exactvec.support.csr import Csr
from exactvec.support.types import Array


def blocked_partition(
    w: Array, v: Array, threads: int, gradient: bool, bias: Array | None = None
) -> tuple[Array, Array | None, Array | None]:
    """log Σ_j exp(w_i·v_j + b_j) for each i, as float64, and the gradients of their sum."""
    rows = len(w)
    log_z = np.empty(rows)
    grad_bias = None if bias is None else np.empty_like(bias)
    out = (np.empty_like(w), np.empty_like(v), grad_bias) if gradient else None
    # The core subtracts r_i log Z_i, so r = −1 gives the sum itself.
    no_counts, row_sums = Csr.empty(rows, w.dtype), np.full(rows, -1.0)
    _core.softmax(w, v, bias, no_counts, row_sums, log_z, out, rows, threads)
    return (log_z, out[0], out[1]) if out else (log_z, None, None)


def sample_rows(row_sums: Array, size: int) -> tuple[Array, Array]:
    """Rows evenly spaced in cumulative weight, and how often each was drawn.

    The sample is fixed, and a mean over it estimates a mean over the pairs.
    """
    marks = (np.arange(size) + 0.5) / size * float(row_sums.sum())
    return np.unique(np.searchsorted(np.cumsum(row_sums), marks), return_counts=True)


def log_partition_of_few(w: Array, v: Array, bias: Array, threads: int) -> Array:
    """log Z for a few rows and many contexts, which are taken in runs that fit the cache."""
    size = tuning.CONTEXTS_AT_ONCE
    runs = [slice(at, at + size) for at in range(0, len(v), size)]
    runs = [run for run in runs if np.isfinite(bias[run]).any()]
    parts = [blocked_partition(w, v[run], threads, False, bias[run])[0] for run in runs]
    return np.logaddexp.reduce(parts, axis=0)
