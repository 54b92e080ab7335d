"""The objective cannot see a rotation of W and C together, so one is chosen."""

import numpy as np

from exactvec import _core
from exactvec.solve.spectral import gram, transform
from exactvec.support.types import Array

ROWS_THAT_SET_THE_SIGNS = 4096


def principal_axes(words: Array, contexts: Array, threads: int) -> tuple[Array, Array]:
    """Rotate to uncorrelated axes, longest first, with each one's largest entry positive.

    The entry is sought among evenly spaced rows of W.
    """
    _, axes = _core.symmetric_eigen(gram(words, None, threads) + gram(contexts, None, threads))
    spacing = -(-len(words) // ROWS_THAT_SET_THE_SIGNS)
    sample = transform(np.ascontiguousarray(words[::spacing]), axes, threads)
    largest = sample[np.abs(sample).argmax(axis=0), np.arange(len(axes))]
    axes *= np.where(largest < 0, -1, 1)
    return transform(words, axes, threads), transform(contexts, axes, threads)
