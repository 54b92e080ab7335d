"""The exact log-likelihood of held-out pairs."""

import numpy as np

from exactvec.model.conditional import Conditional
from exactvec.model.embedding import Embedding
from exactvec.model.evaluation.score import Score
from exactvec.pairs.pairs import Pairs
from exactvec.solve.likelihood import log_likelihood
from exactvec.support.errors import InputError
from exactvec.support.threads import resolve_threads


def evaluate_likelihood(model: Embedding, pairs: Pairs, threads: int | None = None) -> Score:
    """The mean of log p(context | key) in nats a pair, over the pairs whose keys the model has.

    The baseline ignores the key, and predicts each context by its frequency in training.
    """
    conditional = Conditional.of(model)
    rows = model.space.solved_rows(pairs.keys)
    weights = conditional.matched(pairs, np.flatnonzero(rows >= 0))
    used = float(weights.column_sums.sum())
    if not used > 0:
        raise InputError("the model knows the key and the context of none of the held-out pairs")
    factors = conditional.words[rows[rows >= 0]], conditional.contexts.vectors
    value = log_likelihood(weights, *factors, conditional.log_prior, resolve_threads(threads))
    seen, trained = weights.column_sums > 0, conditional.definition.column_sums
    baseline = float(weights.column_sums[seen] @ np.log(trained[seen] / trained.sum()) / used)
    measures = {"log_likelihood": value, "perplexity": float(np.exp(-value))}
    total = float(pairs.weights.row_sums.sum())
    return Score(measures, min(used, total), total, "pairs", {"frequency_log_likelihood": baseline})
