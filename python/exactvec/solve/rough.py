"""A cold climb begins on a rough far field, whose clusters come from the start.

When that has levelled off, a small problem moves to the full softmax. A large one draws its
clusters again, since the vectors have left the first ones behind.
"""

from dataclasses import replace

import numpy as np

from exactvec.solve import far_field
from exactvec.solve.climb import stopping_for
from exactvec.solve.counts import Counts
from exactvec.solve.lbfgs import Stopping
from exactvec.solve.objective import Objective
from exactvec.solve.settings import Settings
from exactvec.solve.shards import ENTRY_COST
from exactvec.support.types import Array

# A rough iteration and an exact one.
FEWEST_ITERATIONS = 2
# Fewer contexts than this take no time anyway.
FEWEST_CONTEXTS = 2000
# One context in so many stays exact, and there is a cluster for every so many of those.
CONTEXTS_AN_EXACT, EXACT_A_CLUSTER = 12, 4
# The last iteration is exact whatever happens, so a smaller saving would not pay.
LEAST_SAVING = 3
# New clusters cost no more an iteration than the old, so they come while there is more to gain.
SOONER_FOR_CLUSTERS = 4


def rough_sizes(contexts: int) -> tuple[int, int]:
    """How many exact contexts, and how many clusters."""
    exact = min(contexts // CONTEXTS_AN_EXACT, far_field.EXACT_CONTEXTS)
    return exact, max(exact // EXACT_A_CLUSTER, 1)


def begins_roughly(rows: int, contexts: int, entries: int, settings: Settings) -> bool:
    if settings.method != "softmax" or settings.most_iterations < FEWEST_ITERATIONS:
        return False
    anchors = sum(rough_sizes(contexts)) + settings.dim
    work = ENTRY_COST * entries + rows * anchors + 2 * contexts * settings.dim
    pays = contexts >= FEWEST_CONTEXTS and LEAST_SAVING * work < rows * contexts
    return pays or far_field.is_large(settings, contexts)


def rough_clusters(
    counts: Counts, contexts: Array, settings: Settings, threads: int
) -> Array | None:
    """None if the climb should be on its last objective from the first."""
    present = int(np.count_nonzero(counts.column_sums))
    if counts.observed is None:
        return None
    if not begins_roughly(counts.shape[0], present, len(counts.observed[1]), settings):
        return None
    return far_field.choose_clusters(contexts, counts.column_sums, threads, rough_sizes(present))


def rough_stopping(objective: Objective, settings: Settings) -> Stopping:
    # Past the usual tolerance, the far field's own error is all that it would fit.
    usual = stopping_for(objective, replace(settings, tol=None))
    tol = max(usual.gain_tol, settings.tol or 0)
    if _stays_far(objective, settings):
        tol *= SOONER_FOR_CLUSTERS
    return replace(usual, max_iter=usual.max_iter - 1, gain_tol=tol)


def refine(objective: Objective, point: Array, settings: Settings) -> None:
    """Turn the rough objective into the last one."""
    clusters, contexts = None, objective.layout.split(point)[1]
    if _stays_far(objective, settings):
        sums = objective.counts.column_sums
        clusters = far_field.choose_clusters(contexts, sums, objective.space.threads)
    objective.use_clusters(clusters)


def _stays_far(objective: Objective, settings: Settings) -> bool:
    return far_field.is_large(settings, np.count_nonzero(objective.counts.column_sums))
