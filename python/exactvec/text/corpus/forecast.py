"""What counting a corpus will give and cost, from counting a part of it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from exactvec.matrices.weights import ENTRY_BYTES
from exactvec.support.spool import Spool
from exactvec.text.corpus.corpus import BUDGET_BYTES_PER_TOKEN, Corpus
from exactvec.text.corpus.runs import FAN_IN, held_entries

# A corpus of up to this many tokens is counted whole. Of a larger, one block in so many is.
WHOLE_TOKENS = 1 << 20
ONE_BLOCK_IN = 4
BLOCK_TOKENS = 4096
ID_BYTES = 4


@dataclass(frozen=True)
class CountForecast:
    """`held` is the bytes of them that stay in memory."""

    entries: int
    held: int
    memory: int
    disk: int


def forecast_counts(corpus: Corpus) -> CountForecast:
    """Distinct pairs grow as a power of the tokens, which two samples give.

    The power sinks slowly, so this errs on the high side.
    """
    tokens, keys = len(corpus.ids), len(corpus.vocabulary.keys)
    one_in = 1 if tokens <= WHOLE_TOKENS else ONE_BLOCK_IN
    sampled, power = _distinct_pairs(corpus, one_in), 1.0
    if one_in > 1:
        power = math.log2(sampled / _distinct_pairs(corpus, 2 * one_in))
    entries = min(round(sampled * one_in ** min(power, 1)), keys**2)

    budget, result = corpus.resources.memory, ENTRY_BYTES * entries
    chunks = math.ceil(tokens * BUDGET_BYTES_PER_TOKEN / budget)
    held = result if entries <= held_entries(corpus.resources) else 0
    # The chunks' runs repeat one another's pairs, and up to FAN_IN of them wait to be merged.
    runs = 0 if chunks == 1 else round(result * min(chunks, FAN_IN) ** (1 - min(power, 1)))
    counting = ENTRY_BYTES * min(entries, held_entries(corpus.resources)) + 2 * ID_BYTES * tokens
    disk = ID_BYTES * tokens + max(ID_BYTES * corpus.tokens_read, runs + result - held)
    return CountForecast(entries, held, min(counting, budget), disk)


def _distinct_pairs(corpus: Corpus, one_in: int) -> int:
    """Count evenly spaced blocks, since a corpus is often in order of topic or date."""
    ids = Spool(np.int32, corpus.resources.temp_dir)
    for first in range(0, len(corpus.ids), one_in * BLOCK_TOKENS):
        ids.append(corpus.ids.read(first, first + BLOCK_TOKENS))
    return max(len(replace(corpus, ids=ids).count(len(ids)).data), 1)
