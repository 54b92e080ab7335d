"""How far the far field is from the full softmax, measured on a sample of rows."""

import numpy as np

from exactvec.solve.objective import Objective
from exactvec.solve.partition import blocked_partition
from exactvec.support.types import Array, SparseRows

SAMPLE_ROWS = 768


def far_field_error(objective: Objective, point: Array) -> tuple[float, float]:
    """The mean of log Z_i less the far field's log Z_i, and of its size, in nats a pair."""
    counts, threads = objective.counts, objective.space.threads
    assert counts.observed is not None
    rows, repeats = counts.sample_rows(SAMPLE_ROWS)

    words, contexts, bias = objective.layout.split(point)
    words, side = words[rows], objective.side(contexts, bias)[0]
    exact = blocked_partition(words, contexts, threads, False, side.bias)[0]
    shard = objective.far_shard(slice(None), rows, _pick(counts.observed, rows))
    unused = np.empty_like(words), side.views_of(np.empty(side.size, words.dtype))
    errors = exact - shard.evaluate_with_partition(words, side, *unused, threads)[1]
    return float(np.average(errors, weights=repeats)), float(
        np.average(abs(errors), weights=repeats)
    )


def _pick(matrix: SparseRows, rows: Array) -> SparseRows:
    starts, columns, values = matrix
    runs = [slice(starts[row], starts[row + 1]) for row in rows]
    return (
        np.concatenate([[0], np.cumsum(starts[rows + 1] - starts[rows])]),
        np.concatenate([columns[run] for run in runs]),
        np.concatenate([values[run] for run in runs]),
    )
