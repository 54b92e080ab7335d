"""What a pair of tokens counts: word2vec's subsampling and window, in expectation."""

import math
from dataclasses import dataclass

import numpy as np

from exactvec import _core
from exactvec.support.types import Array
from exactvec.text import tuning
from exactvec.text.corpus.options import CorpusOptions

# These four define the counts, so that shards and new text match those of any release.
# Subsampling pulls far tokens into a window. They are followed until their expected factor falls
# below this, or for this many windows. That loses under 1% of the weight, as a test holds.
LEAST_FACTOR = 0.02
REACH_IN_WINDOWS = 20
# The bits of a window factor, and the most after a count's point: what 64-bit sums allow.
FACTOR_BITS = 24
MOST_FRACTION_BITS = 32
# Adding a pair to its row takes as long as about this many multiplications.
PAIR_WORK = 8


def default_sample(counts: Array) -> float:
    """The frequency of the key at which the rarer ones make up a set fraction of the tokens.

    Only keys several times as frequent are thinned. It is rounded so that it can be typed.
    """
    rising = np.sort(counts)
    totals = rising.cumsum()
    return float(
        f"{rising[totals.searchsorted(tuning.SPARED_FRACTION * totals[-1])] / totals[-1]:.2g}"
    )


@dataclass(frozen=True, eq=False)
class WindowRule:
    """It follows from the options and the global counts alone, so every shard has the same one.

    Attributes:
        survival: Each key's chance of surviving the subsampling.
        reach: No pair is further apart than this.
        work: About how many multiplications a token costs.
        scale: What one unit of a fixed-point count is worth.
    """

    sample: float
    survival: Array
    reach: int
    work: float
    scale: float
    native: _core.Window


def survival_of(counts: Array, tokens: int, sample: float) -> Array:
    ratio = sample * tokens / counts
    return np.minimum(1, np.sqrt(ratio) + ratio) if sample else np.ones(len(counts))


def window_rule(
    counts: Array, options: CorpusOptions, thinning: tuple[Array, int] | None = None
) -> WindowRule:
    """`thinning` has counts and their total from another corpus, to subsample by."""
    tokens, width = int(counts.sum()), int(options.window)
    sample = default_sample(counts) if options.sample is None else float(options.sample)
    survival = survival_of(*(thinning or (counts, tokens)), sample)

    # The profile is in whole numbers over `divisor`, so that plain counts are exact.
    divisor, profile = (1, [1] * width) if options.flat else (width, list(range(width, 0, -1)))
    level_bits = FACTOR_BITS - divisor.bit_length()
    # A survivor has at most one neighbour in each place of its window.
    survivors = math.fsum(counts * survival)
    most_total = math.ceil(survivors * 2 * sum(profile))
    fraction_bits = min(MOST_FRACTION_BITS, 62 - most_total.bit_length())
    thinned = survival.min() < 1
    reach = width * (REACH_IN_WINDOWS if thinned else 1)
    work = 2 * min(reach, width * tokens / survivors) * (PAIR_WORK + width * thinned)
    native = _core.Window(
        profile=[step << level_bits for step in profile],
        least_level=math.ceil(min(LEAST_FACTOR * divisor, 0.5) * 2**level_bits),
        reach=reach,
        counts_per_level=2.0 ** (fraction_bits - level_bits),
        left=options.side != "right",
        right=options.side != "left",
    )
    return WindowRule(sample, survival, reach, work, 2.0**-fraction_bits / divisor, native)
