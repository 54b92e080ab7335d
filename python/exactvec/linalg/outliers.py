"""Keeping a few huge values from setting a default for all the others."""

import numpy as np

from exactvec import tuning
from exactvec.support.types import Array


def without_outliers(values: Array) -> Array:
    """The same array or, if it has outliers, a copy with them clipped to the largest other value.

    The fence is Tukey's on a log scale, so it widens with the spread of the bulk.
    """
    positive = values if values.all() else values[values > 0]
    if not positive.size:
        return values
    spaced = positive[:: 1 + len(positive) // tuning.FENCE_SAMPLE]
    median, upper = np.quantile(spaced, [0.5, 0.9], method="lower")
    with np.errstate(over="ignore"):
        inside = values <= tuning.FENCE_FACTOR * upper * (upper / median) ** tuning.FENCE_POWER
    return values if inside.all() else np.minimum(values, values.max(where=inside, initial=0))
