"""How well a model predicts pairs."""

import numpy as np

from exactvec.pairs.weights import Weights
from exactvec.solve.partition import blocked_partition
from exactvec.support.types import Array


def log_likelihood(
    weights: Weights, words: Array, contexts: Array, bias: Array, threads: int
) -> float:
    """The mean of log p(context | key) over the pairs, in nats, with every term of the softmax."""
    words, contexts = np.ascontiguousarray(words), np.ascontiguousarray(contexts, words.dtype)
    rows, columns = weights.row_sums > 0, weights.column_sums > 0
    log_z = blocked_partition(words[rows], contexts, threads, False, bias.astype(words.dtype))[0]
    total = (weights.times(contexts, threads) * words).sum(dtype=np.float64)
    total += (weights.column_sums[columns] * bias[columns]).sum()
    total -= (weights.row_sums[rows] * log_z).sum()
    return float(total / weights.row_sums.sum())
