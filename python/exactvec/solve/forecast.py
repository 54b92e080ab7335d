"""How long a fit will take: its operations, at rates that are measured here and now."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from exactvec import _core
from exactvec.pairs.weights import Weights
from exactvec.solve import far_error, far_field, kmeans, start
from exactvec.solve.bootstrap import replicate_settings
from exactvec.solve.climb import expected_iterations, stopping_of
from exactvec.solve.footprint import Size, point_bytes, remembered_steps
from exactvec.solve.partition import blocked_partition
from exactvec.solve.rough import FEWEST_ITERATIONS, rough_sizes
from exactvec.solve.settings import Settings

PROBE_ROWS = 2048
PROBE_BYTES = 1 << 26
# These are in products of the counts with the vectors.
WEIGHING_PRODUCTS = 3
EVALUATION_PRODUCTS = 2


@dataclass(frozen=True)
class Rates:
    """Seconds for: a logit and its gradients; the counts times C; reading a byte of a vector."""

    logit: float
    product: float
    byte: float

    @classmethod
    def measure(cls, sample: Weights, size: Size, settings: Settings, threads: int) -> "Rates":
        """`sample` has the shape of the counts, and may have fewer entries."""
        x = np.full((size.columns, settings.dim), 0.01, settings.dtype)
        w, v = np.full((min(size.rows, PROBE_ROWS), settings.dim), 0.01, x.dtype), x[:PROBE_ROWS]
        flat = np.ones(min(point_bytes(size, settings), PROBE_BYTES) // x.itemsize, x.dtype)
        logits = _best_time(lambda: blocked_partition(w, v, threads, True))
        product = _best_time(lambda: sample.times(x, threads))
        reading = _best_time(lambda: _core.combine([1], [flat], flat, threads))
        growth = max(size.entries, 1) / max(Size.of(sample).entries, 1)
        return cls(logits / (len(w) * len(v)), product * growth, reading / flat.nbytes)


def fit_seconds(size: Size, settings: Settings, rates: Rates, recount_seconds: float) -> float:
    weighing, iteration = WEIGHING_PRODUCTS * rates.product, _iteration(size, settings, rates)
    climb = _evaluations(size, settings) * iteration
    if size.is_rough(settings):
        usual = _evaluations(size, replace(settings, tol=None))
        spared = min(usual, _evaluations(size, settings)) - 1
        rough = _iteration(size, settings, rates, sum(rough_sizes(size.columns)))
        climb += spared * rough - (spared - 1) * iteration
    elif size.is_far(settings) and settings.most_iterations >= FEWEST_ITERATIONS:
        climb += 2 * iteration  # New clusters, and the evaluation on them.
    seconds = weighing + _start(size, settings, rates) + climb
    if settings.bootstrap:
        climb = _evaluations(size, replicate_settings(settings)) * iteration
        seconds += settings.bootstrap * (recount_seconds + weighing + climb)
    return seconds


def _evaluations(size: Size, settings: Settings) -> int:
    return 1 + expected_iterations([], stopping_of(settings, walks=size.products_only))


def _iteration(size: Size, settings: Settings, rates: Rates, anchors: int = 0) -> float:
    """`anchors` are those of a far field that stands in for the full softmax."""
    if size.is_far(settings):
        anchors = far_field.EXACT_CONTEXTS + far_field.CLUSTERS
    products = EVALUATION_PRODUCTS if anchors or size.products_only else 0
    columns = anchors + 2 * settings.dim if anchors else size.columns
    passes = 12 + 6 * remembered_steps(size, settings)
    streaming = passes * point_bytes(size, settings) * rates.byte
    return size.rows * columns * rates.logit + products * rates.product + streaming


def _start(size: Size, settings: Settings, rates: Rates) -> float:
    """With the steps that follow the climb. A logit with no gradient costs a third as much."""
    rows = 2 * (start.ROUNDS + 1) * (size.rows + size.columns) * settings.dim / size.columns
    rows += 2 * np.log2(len(start.LENGTHS)) * min(start.TRIAL_ROWS, size.rows)
    if size.is_far(settings):
        rows += (kmeans.LLOYD_ROUNDS + 1) * far_field.CLUSTERS + far_error.SAMPLE_ROWS
    return float((2 * start.ROUNDS + 1) * rates.product + rows * size.columns * rates.logit / 3)


def _best_time(work: Callable[[], object]) -> float:
    """The second try finds its threads awake and its pages in place."""
    seconds = []
    for _ in range(2):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return min(seconds)
