"""Phrases: two words that follow each other far more often than chance, joined into one key."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from exactvec import _core
from exactvec.support.csr import Csr, pair_codes
from exactvec.support.progress import ProgressOption, stage
from exactvec.support.resources import Resources
from exactvec.support.spool import BLOCK_ITEMS, Spool, release_pages
from exactvec.support.types import Array
from exactvec.text import tuning
from exactvec.text.corpus.options import CorpusOptions
from exactvec.text.corpus.runs import RunSum, build_run
from exactvec.text.corpus.tokenise import BREAK, Tally

JOINER = "_"
# English words that lead into what follows them. In prose, no phrase starts or ends with one.
CONNECTORS = "a an and as at but by for from in into nor of on or than that the to with"
# A token of a chunk takes about 16 bytes, beside the table of tokens and the counts so far.
BUDGET_BYTES_PER_TOKEN = 128
MOST_CHUNK_TOKENS = 1 << 22

Phrase = tuple[str, str]


def find_phrases(
    tokens: Spool, tally: Tally, options: CorpusOptions, progress: ProgressOption = None
) -> list[Phrase]:
    """The neighbours a b whose normalised PMI, log(p(ab) / p(a)p(b)) / −log p(ab), is high."""
    least = max(options.min_count or 0, tuning.LEAST_PHRASE_COUNT)
    ids = np.flatnonzero(tally.counts >= least)
    if not ids.size:
        return []
    places = np.full(len(tally.table) + 1, BREAK, np.int32)
    places[ids] = np.arange(len(ids))
    run = _count_neighbours(tokens, places, len(ids), options.resources(), progress)

    total = float(tally.counts.sum())
    phrases: list[Phrase] = []
    chances = tally.counts[ids] / total
    for start in range(0, len(run.data), BLOCK_ITEMS):
        entries = start + np.flatnonzero(run.data[start : start + BLOCK_ITEMS] >= least)
        first, second = run.indptr.searchsorted(entries, "right") - 1, run.indices[entries]
        together = run.data[entries] / total
        # The score's own inequality, without its logarithms.
        high = together ** (1 + tuning.PHRASE_SCORE) >= chances[first] * chances[second]
        high &= first != second
        firsts, seconds = (tally.table.tokens(ids[side[high]]) for side in (first, second))
        phrases += zip(firsts, seconds, strict=True)
        for array in run:
            release_pages(array)
    barred = frozenset(CONNECTORS.split() if options.kind == "text" else ())
    return sorted(filter(barred.isdisjoint, phrases))


def _count_neighbours(
    tokens: Spool, places: Array, size: int, resources: Resources, progress: ProgressOption
) -> Csr:
    """How often each word follows each: a window of one place to the right, with no thinning."""
    window = _core.Window([1], least_level=1, reach=1, counts_per_level=1, left=False, right=True)
    chunk = min(resources.memory // BUDGET_BYTES_PER_TOKEN, MOST_CHUNK_TOKENS)
    runs, survival = RunSum(resources), np.ones(size)
    with stage(progress, "finding phrases", len(tokens), "tokens") as finding:
        for first in range(0, len(tokens), chunk):
            ids = places.take(tokens.read(first, first + chunk + 1))
            own = min(chunk, len(ids))
            counter = _core.window_counter(ids, None, 0, own, survival, window, resources.threads)
            runs.add(build_run(counter, resources, len(tokens) > chunk, lambda row: None))
            finding.advance(own)
    return runs.total()


def joined_ids(blocks: Iterable[Array], tally: Tally, phrases: Sequence[Phrase]) -> Iterator[Array]:
    """Join from left to right, however the blocks are cut. `tally` numbers the new keys."""
    firsts, seconds = (tally.ids_of(words) for words in zip(*phrases, strict=True))
    keys = tally.ids_of(map(JOINER.join, phrases))
    codes = pair_codes(firsts, seconds)
    order = codes.argsort()
    codes, keys = codes[order], keys[order]
    opens, closes = np.zeros((2, len(tally.table) + 1), bool)
    opens[firsts] = closes[seconds] = True

    waiting = np.empty(0, np.int32)
    for block in blocks:
        ids = np.concatenate([waiting, block])
        at = np.flatnonzero(opens.take(ids[:-1]) & closes.take(ids[1:]))
        wanted = pair_codes(ids[at], ids[at + 1])
        found = np.minimum(codes.searchsorted(wanted), len(codes) - 1)
        matches = codes[found] == wanted
        at, found = at[matches], found[matches]
        # Of phrases that overlap in a chain, the first is joined, and every second one after it.
        chain_start = np.maximum.accumulate(np.where(np.diff(at, prepend=-2) > 1, at, 0))
        taken = (at - chain_start) % 2 == 0
        at = at[taken]
        ids[at] = keys[found[taken]]
        settled = len(ids) - (not at.size or at[-1] != len(ids) - 2)
        yield np.delete(ids[:settled], at + 1)
        waiting = ids[settled:]
    yield waiting


def joined_words(words: Sequence[str], phrases: frozenset[Phrase]) -> list[str]:
    """As `joined_ids`, for one document."""
    joined, free = list(words[:1]), True
    for word in words[1:]:
        if free and (joined[-1], word) in phrases:
            joined[-1], free = joined[-1] + JOINER + word, False
        else:
            joined.append(word)
            free = True
    return joined
