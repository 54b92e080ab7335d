"""What counting a corpus will give and cost, from counting a part of it."""

import math
import time
from dataclasses import dataclass, replace

import numpy as np

from exactvec.matrices.weights import SparseWeights
from exactvec.pairs.corpus.corpus import BUDGET_BYTES_PER_TOKEN, Corpus
from exactvec.pairs.corpus.runs import ENTRY_BYTES, FAN_IN, Run, held_entries
from exactvec.support.spool import Spool

# A corpus of up to this many tokens is counted whole. Of a larger, one block in so many is.
WHOLE_TOKENS = 1 << 20
ONE_BLOCK_IN = 4
BLOCK_TOKENS = 4096
ID_BYTES = 4


@dataclass(frozen=True)
class CountForecast:
    """`sample` has the shape of the counts; `held` is the bytes of them that stay in memory."""

    sample: SparseWeights
    entries: int
    held: int
    memory: int
    disk: int
    seconds: float


def forecast_counts(corpus: Corpus) -> CountForecast:
    """Distinct pairs grow as a power of the tokens, which two samples give.

    The power sinks slowly, so this errs on the high side.
    """
    tokens, keys = len(corpus.ids), len(corpus.vocabulary.keys)
    one_in = 1 if tokens <= WHOLE_TOKENS else ONE_BLOCK_IN
    run, seconds = _count_blocks(corpus, one_in)
    sampled, power = max(len(run.values), 1), 1.0
    if one_in > 1:
        power = math.log2(sampled / max(len(_count_blocks(corpus, 2 * one_in)[0].values), 1))
    entries = min(round(sampled * one_in ** min(power, 1)), keys**2)

    budget, result = corpus.resources.memory, ENTRY_BYTES * entries
    chunks = math.ceil(tokens * BUDGET_BYTES_PER_TOKEN / budget)
    held = result if entries <= held_entries(corpus.resources) else 0
    # The chunks' runs repeat one another's pairs, and up to FAN_IN of them wait to be merged.
    runs = 0 if chunks == 1 else round(result * min(chunks, FAN_IN) ** (1 - min(power, 1)))
    return CountForecast(
        SparseWeights(*run, (keys, keys)),
        entries,
        held,
        min(
            ENTRY_BYTES * min(entries, held_entries(corpus.resources)) + 2 * ID_BYTES * tokens,
            budget,
        ),
        ID_BYTES * tokens + max(ID_BYTES * corpus.tokens_read, runs + result - held),
        seconds * one_in,
    )


def _count_blocks(corpus: Corpus, one_in: int) -> tuple[Run, float]:
    """Count evenly spaced blocks, since a corpus is often in order of topic or date."""
    ids = Spool(np.int32, corpus.resources.temp_dir)
    for first in range(0, len(corpus.ids), one_in * BLOCK_TOKENS):
        ids.append(corpus.ids.read(first, first + BLOCK_TOKENS))
    began = time.perf_counter()
    return replace(corpus, ids=ids).count(len(ids)), time.perf_counter() - began
