"""What bootstrap replicates say about similarities, neighbours and moves."""

import numpy as np

from exactvec import _core
from exactvec.model.neighbours import Query, Space
from exactvec.support.types import Array

LEVEL = 0.9


def cosine_intervals(cosines: Array, replicated: Array) -> tuple[Array, Array]:
    """The ends of an interval around each cosine; `replicated` has a row for each replicate.

    Percentiles of a few dozen replicates would cover too seldom. So this takes their spread on
    Fisher's scale, where it is nearly normal, and Student's t allows for how few they are.
    """
    from scipy.special import stdtrit

    quantile = stdtrit(len(replicated) - 1, (1 + LEVEL) / 2)
    centre, margin = _fisher(cosines), quantile * _fisher(replicated).std(axis=0, ddof=1)
    return np.tanh(centre - margin), np.tanh(centre + margin)


def replicate_neighbours(replicates: Array, query: Query, rows: Array) -> tuple[Array, Array]:
    """The cosines of `rows` in each replicate, and how often each stays among as many nearest."""
    cosines, stays = [], []
    for vectors in replicates:
        replicate = Space([], vectors)
        scores = replicate.unit @ query.direction(replicate.unit)
        cosines.append(scores[rows])
        scores[replicate.is_zero] = scores[query.rows] = -np.inf
        stays.append(np.isin(rows, _core.top_entries(scores.astype(float), len(rows))))
    return np.array(cosines), np.mean(stays, axis=0)


def noise_distance(errors_a: Array, errors_b: Array) -> float:
    """The cosine distance that noise alone stays under, `LEVEL` of the time, for one key.

    Between unit vectors 1 − cos = |a − b|²/2, and with no real move a − b is the difference of two
    errors. Every error of one side is tried with every error of the other.
    """
    differences = errors_a[:, None] - errors_b[None]
    return float(np.quantile(np.square(differences).sum(axis=-1) / 2, LEVEL))


def _fisher(cosines: Array) -> Array:
    limit = 1 - 1e-12
    return np.arctanh(np.clip(cosines.astype(np.float64), -limit, limit))
