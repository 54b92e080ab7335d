"""Random weights on documents, for the bootstrap."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from exactvec.pairs.corpus.tokenise import BREAK
from exactvec.support.types import Array

# A longer line is taken as several documents, or a corpus on one line would show no uncertainty.
MOST_DOCUMENT_TOKENS = 1000


def document_weights(blocks: Iterable[Array], seed: int | Sequence[int]) -> Iterator[Array]:
    """For each block of ids, the weight of each token's document, however the blocks are cut.

    The weights are exponential with mean 1 (Rubin's Bayesian bootstrap), so no key vanishes.
    """
    random = np.random.default_rng(seed)
    line_length, weight = 0, np.ones(1)
    for ids in blocks:
        places = np.arange(len(ids))
        last_break = np.maximum.accumulate(np.where(ids == BREAK, places, -line_length - 1))
        opens = (ids != BREAK) & ((places - last_break - 1) % MOST_DOCUMENT_TOKENS == 0)
        weights = np.concatenate([weight, random.standard_exponential(np.count_nonzero(opens))])
        yield weights[np.cumsum(opens)]
        line_length, weight = int(places[-1] - last_break[-1]), weights[-1:]
