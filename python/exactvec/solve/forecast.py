"""How long a fit will take: its operations, at rates that are measured here and now."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.partition import blocked_partition
from exactvec.matrices.weights import SparseWeights, Weights
from exactvec.solve.footprint import NGRAMS_A_KEY, carried_pairs, history_bytes, point_bytes
from exactvec.solve.plan import Phase, Plan

PROBE_ROWS = 2048
PROBE_BYTES = 1 << 26
# Weighing, in products of the counts with the vectors; and an evaluation's two passes over a pair.
WEIGHING_PRODUCTS = 5
EVALUATION_PRODUCTS = 3
# A search and the fit after it, in plain fits. For a log: its rankings of the held-out cases, each
# at half a logit's cost, and the making of its counts.
FITS_IN_A_SEARCH = 4
RANKINGS = 12
COUNTING_PRODUCTS = 40


@dataclass(frozen=True)
class Rates:
    """Seconds for: a logit and its gradients; the counts times C; reading a byte of a vector."""

    logit: float
    product: float
    byte: float

    @classmethod
    def measure(cls, sample: Weights, plan: Plan, threads: int) -> "Rates":
        """`sample` has the shape of the counts, and may have fewer entries."""
        size, settings = plan.size, plan.settings
        x = np.full((size.columns, settings.dim), 0.01, settings.dtype)
        w, v = np.full((min(size.rows, PROBE_ROWS), settings.dim), 0.01, x.dtype), x[:PROBE_ROWS]
        flat = np.ones(min(point_bytes(plan), PROBE_BYTES) // x.itemsize, x.dtype)
        logits = _best_time(lambda: blocked_partition(w, v, threads, True))
        if entries := sample.entries():  # The middle piece alone, so that the rest stays on disk.
            pieces = list(entries.pieces())
            rows, piece = pieces[len(pieces) // 2]
            sample = SparseWeights(*piece, (rows.stop - rows.start, size.columns))
        product = _best_time(lambda: sample.times(x, threads))
        reading = _best_time(lambda: _core.combine([1], [flat], flat, threads))
        growth = max(size.observed, 1) / max(sample.size.observed, 1)
        return cls(logits / (len(w) * len(v)), product * growth, reading / flat.nbytes)


def fit_seconds(plan: Plan, rates: Rates, recount_seconds: float) -> float:
    weighing, done = WEIGHING_PRODUCTS * rates.product, 0
    seconds = weighing + _start(plan, rates)
    for phase in plan.phases:
        iterations = max(phase.stopping().expected_iterations() - done, min(done, 1))
        seconds += (1 + iterations) * _iteration(plan, phase, rates)
        done += iterations
    # The far field is drawn again whenever the iterations have doubled.
    seconds += plan.has_light_pairs * (1 + math.log2(1 + done)) * rates.product
    climb = (1 + plan.replicate.stopping().expected_iterations()) * _iteration(
        plan, plan.replicate, rates
    )
    if plan.tunes:
        seconds *= FITS_IN_A_SEARCH
        seconds += plan.size.of_log * _ranking(plan, rates)
    seconds += plan.subwords * _subwords(plan, rates) * (1 + (plan.settings.bootstrap or 0))
    return seconds + (plan.settings.bootstrap or 0) * (recount_seconds + weighing + climb)


def _ranking(plan: Plan, rates: Rates) -> float:
    cases = min(plan.size.rows, tuning.HELD_OUT_CASES)
    return RANKINGS * cases * plan.size.columns * rates.logit + COUNTING_PRODUCTS * rates.product


def _subwords(plan: Plan, rates: Rates) -> float:
    ngrams = NGRAMS_A_KEY * min(plan.size.rows, tuning.MOST_SPELLING_KEYS)
    return (
        (3 * tuning.RIDGE_STEPS * ngrams + NGRAMS_A_KEY * plan.size.rows)
        * plan.settings.dim
        * 4
        * rates.byte
    )


def _iteration(plan: Plan, phase: Phase, rates: Rates) -> float:
    """A logit with no gradient costs a third as much."""
    size, dim = plan.size, plan.settings.dim
    logits = size.rows * size.columns
    sparse = (2 - plan.form.mirrored) * rates.product if size.products_only else 0.0
    if phase.far:
        logits = phase.far.logits(size.rows) + size.rows * dim
        logits += size.columns * (dim + tuning.CHECKED_ROWS // 3)
        sparse += EVALUATION_PRODUCTS * _carried(plan, rates)
    return (
        logits * rates.logit
        + sparse
        + (16 * point_bytes(plan) + 2 * history_bytes(plan)) * rates.byte
    )


def _carried(plan: Plan, rates: Rates) -> float:
    """A product with the pairs that a far field carries. A walk's is one for each of its steps."""
    return rates.product / plan.size.passes * carried_pairs(plan) / max(plan.size.observed, 1)


def _start(plan: Plan, rates: Rates) -> float:
    """With the clusters."""
    size, rounds = plan.size, tuning.START_ROUNDS
    rows = 2 * (rounds + 1) * (size.rows + size.columns) * plan.settings.dim / size.columns
    rows += 2 * np.log2(len(tuning.LENGTHS)) * min(tuning.TRIAL_ROWS, size.rows)
    rows += (tuning.LLOYD_ROUNDS + 1) * sum(
        phase.far.clusters for phase in plan.phases if phase.far
    )
    product = (
        rates.product
        if size.products_only or not plan.form.far_field
        else 2 * _carried(plan, rates)
    )
    return float((2 * rounds + 1) * product + rows * size.columns * rates.logit / 3)


def _best_time(work: Callable[[], object]) -> float:
    """The second try finds its threads awake and its pages in place."""
    seconds = []
    for _ in range(2):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return min(seconds)
