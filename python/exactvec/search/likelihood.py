"""The penalty, by the likelihood of held-out counts."""

from dataclasses import replace

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.partition import log_partition_of_few, sample_rows
from exactvec.matrices.weights import SparseWeights, Weights
from exactvec.search.trials import Trials, noise_of
from exactvec.solve.job import Job
from exactvec.solve.plan import Plan
from exactvec.solve.solve import Choice
from exactvec.solve.warm import WarmStart
from exactvec.support.errors import InputError, option
from exactvec.support.progress import stage
from exactvec.support.resources import check_fits
from exactvec.support.types import Array


def choose_by_likelihood(job: Job, plan: Plan, weights: Weights) -> Choice:
    from scipy import sparse

    kept, held = hold_out(weights)
    # A pair whose key or context is gone from the rest could be predicted by no penalty.
    by_row = sparse.diags_array(1.0 * (kept.row_sums > 0))
    by_column = sparse.diags_array(1.0 * (kept.column_sums[: held.shape[1]] > 0))
    held = SparseWeights.from_scipy(by_row @ held.matrix @ by_column)
    if not held.nnz:
        raise InputError(f"there are too few pairs to hold any out; leave {option('tune')} out")
    rows, repeats = sample_rows(held.row_sums, tuning.HELD_OUT_CASES)
    normalised = SparseWeights.from_scipy(held.matrix[rows].multiply(1 / held.row_sums[rows, None]))
    threads, width = job.resources.threads, held.shape[1]

    def likelihood(words: Array, contexts: Array, bias: Array) -> Array:
        logits = _core.row_dots(words, normalised.times(contexts, threads), threads)
        logits += normalised.times(np.where(np.isfinite(bias), bias, 0)[:, None], threads)[:, 0]
        return (logits - log_partition_of_few(words, contexts, bias, threads)).repeat(repeats)

    def score(end: WarmStart) -> Array:
        words, contexts, bias, definition = end.fitted
        prior = definition.loss.log_prior(bias, definition.column_sums)
        return likelihood(words[rows], contexts[:width], prior[:width])

    with stage(job.progress, "tuning", unit="trials") as shown:
        trials = Trials(job, plan.settings, replace(plan.size, contexts=kept.size.contexts), shown)
        best = trials.best_penalty(kept, tuning.LIKELIHOOD_PENALTY_STEP, score)
    sums = kept.column_sums[:width]
    prior = np.log(sums, out=np.full(width, -np.inf), where=sums > 0)
    popular = likelihood(np.zeros((len(rows), 1)), np.zeros((width, 1)), prior)
    penalty = best.penalty * noise_of(weights) / noise_of(kept)
    record = {
        "measure": "log-likelihood",
        "held_out": held.nnz,
        "score": float(best.scores.mean()),
        "popularity": float(popular.mean()),
        "chosen": {"penalty": penalty},
        "trials": trials.tried,
    }
    return Choice(weights, penalty, best.end, record)


def hold_out(weights: Weights) -> tuple[Weights, SparseWeights]:
    """Each observation is held out by chance. A symmetric matrix gives two symmetric ones."""
    from scipy import sparse

    if (counts := weights.counted()) is None:
        raise InputError(f"{option('tune')} holds counts out, and an operator has none")
    check_fits(80 * counts.nnz, "holding pairs out")
    entries = sparse.triu(counts.matrix) if counts.symmetric else counts.matrix.tocoo()
    fractions, whole = np.modf(entries.data / counts.unit)
    random, probability = np.random.default_rng(0), tuning.HELD_OUT_FRACTION
    taken = random.binomial(np.minimum(whole, 2**53).astype(np.int64), probability)
    taken = taken + fractions * (random.random(len(whole)) < probability)

    def matrix(observations: Array) -> SparseWeights:
        data = observations * counts.unit
        part = sparse.coo_array((data, (entries.row, entries.col)), counts.shape)
        return SparseWeights.from_scipy(part + sparse.triu(part, 1).T if counts.symmetric else part)

    return weights.with_counts(matrix(np.maximum(whole + fractions - taken, 0))), matrix(taken)
