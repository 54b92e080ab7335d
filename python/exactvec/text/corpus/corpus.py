"""`Corpus`: a tokenised corpus, which can be counted any number of times."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from exactvec import _core
from exactvec.matrices.weights import SparseWeights
from exactvec.pairs import Pairs
from exactvec.support.csr import Csr
from exactvec.support.errors import InputError, option
from exactvec.support.progress import ProgressOption, stage
from exactvec.support.resources import Resources
from exactvec.support.spool import BLOCK_ITEMS, Spool
from exactvec.support.threads import ordered_map
from exactvec.support.types import Array
from exactvec.text import tuning
from exactvec.text.corpus.options import CorpusOptions
from exactvec.text.corpus.phrases import find_phrases, joined_ids
from exactvec.text.corpus.rules import INHERITED, CorpusRules, Like, TextPairs
from exactvec.text.corpus.runs import CheckpointStore, RunSum, build_run
from exactvec.text.corpus.sources import Source
from exactvec.text.corpus.stream import MISSING
from exactvec.text.corpus.tokenise import BREAK, Tally, tokenise
from exactvec.text.corpus.vocabulary import Vocabulary, choose_vocabulary, separator_advice
from exactvec.text.corpus.window import WindowRule, window_rule

# A token of a chunk takes an id and a place in the index, and the chunk a quarter of the budget.
BUDGET_BYTES_PER_TOKEN = 32
# The index holds 32-bit places.
MOST_CHUNK_TOKENS = 1 << 30
# Ctrl-C waits for the row being made, so no row of a chunk may take more than a few seconds.
MOST_ROW_WORK = 1 << 32
# A checkpoint saves each chunk, so that a kill loses only the few seconds that this many take.
SAVED_TOKENS_A_THREAD = 1 << 23
_DROPPED = -2


@dataclass(frozen=True, eq=False)
class Corpus:
    """The kept tokens of a corpus, as numbers in a temporary file.

    Attributes:
        ids: Each token's place in the vocabulary, and BREAK where windows stop.
    """

    ids: Spool
    vocabulary: Vocabulary
    options: CorpusOptions
    resources: Resources
    tokens_read: int
    tokens_kept: int
    missing: int = 0

    @classmethod
    def read(
        cls,
        source: Source,
        options: CorpusOptions,
        given: Vocabulary | Like | None,
        progress: ProgressOption = None,
    ) -> "Corpus":
        resources = options.resources()
        tokens, tally, vocabulary, tokens_read = read_tokens(source, options, given, progress)
        ids, tokens_kept = _keep(tokens, tally, vocabulary, resources)
        missing = source.skipped[MISSING]
        return cls(ids, vocabulary, options, resources, tokens_read, tokens_kept, missing)

    @property
    def totals(self) -> list[int]:
        return [self.tokens_read, self.tokens_kept, self.missing]

    def pairs(
        self,
        progress: ProgressOption = None,
        seed: int | Sequence[int] | None = None,
        store: CheckpointStore | None = None,
    ) -> Pairs:
        """Count the pairs. With a seed, each document has a random weight of mean 1."""
        run = self.count(len(self.ids), progress, seed, store)
        return as_pairs(run, self.vocabulary, self.options, *self.totals)

    def count(
        self,
        stop: int,
        progress: ProgressOption = None,
        seed: int | Sequence[int] | None = None,
        store: CheckpointStore | None = None,
    ) -> Csr:
        """The counts around the first `stop` ids, a chunk at a time, from where `store` ends."""
        rule = window_rule(self.vocabulary.counts, self.options, self.vocabulary.thinning)
        gains = None if seed is None else self._gains(seed)
        fraction_by_row = np.cumsum(self.vocabulary.counts) / self.vocabulary.counts.sum()
        chunk = min(
            self.resources.memory // BUDGET_BYTES_PER_TOKEN,
            math.ceil(MOST_ROW_WORK / (rule.work * fraction_by_row[0])),
            MOST_CHUNK_TOKENS,
            SAVED_TOKENS_A_THREAD * self.resources.threads if store else stop + 1,
        )
        # A later release may read the corpus otherwise, and then its runs do not add to these.
        unit = f"{stop} ids of {self.vocabulary.digest}, sample {rule.sample}" if store else ""
        runs = RunSum(self.resources, store if stop > chunk else None, unit)

        with stage(progress, "counting", stop, "tokens") as counting:

            def count_chunk(first: int) -> Csr:
                last = min(first + chunk, stop)
                return build_run(
                    self._counter(first, last, rule, gains),
                    self.resources,
                    spill=stop > chunk,
                    reached=lambda row: counting.reach(
                        first + round((last - first) * fraction_by_row[row - 1])
                    ),
                )

            for first in range(runs.done, max(stop, 1), chunk):
                runs.add(count_chunk(first), min(chunk, stop - first))
        return runs.total(progress)

    def _counter(
        self, first: int, last: int, rule: WindowRule, gains: Spool | None
    ) -> _core.RowSource:
        start, stop = max(first - rule.reach, 0), last + rule.reach
        return _core.window_counter(
            self.ids.mapped()[start:stop],
            None if gains is None else gains.read(start, stop),
            first - start,
            last - start,
            rule.survival,
            rule.native,
            self.resources.threads,
        )

    def _gains(self, seed: int | Sequence[int]) -> Spool:
        gains = Spool(np.float32, self.resources.temp_dir)
        gains.extend(document_weights(self.ids.blocks(), seed))
        return gains


def read_tokens(
    source: Source,
    options: CorpusOptions,
    given: Vocabulary | Like | None,
    progress: ProgressOption = None,
) -> tuple[Spool, Tally, Vocabulary, int]:
    """The tokens with phrases joined, their tally, the keys to keep, and how many were read."""
    resources = options.resources()
    tokens = Spool(np.int32, resources.temp_dir)
    stops = (
        given.phrases_end_at_stops if given else bool(options.phrases) and options.kind == "text"
    )
    fragments = source.fragments(options)
    tally = tokenise(fragments, options, resources.threads, tokens, progress, source.size, stops)
    tokens_read, phrases = int(tally.counts.sum()), given.phrases if given else None
    if options.phrases and not given:
        phrases = find_phrases(tokens, tally, options, progress)
    if phrases:
        words, tokens = tokens, Spool(np.int32, resources.temp_dir)
        tally.clear()
        for ids in joined_ids(words.blocks(), tally, phrases):
            tally.add(ids)
            tokens.append(ids)
    if not isinstance(given, Vocabulary):
        given = choose_vocabulary(tally, options, source.name, phrases, given)
        given = replace(given, phrases_end_at_stops=stops and bool(phrases))
    return tokens, tally, given, tokens_read


def as_pairs(
    run: Csr,
    vocabulary: Vocabulary,
    options: CorpusOptions,
    tokens_read: int,
    tokens_kept: int,
    missing: int = 0,
) -> Pairs:
    advice = separator_advice(vocabulary.keys, vocabulary.counts, options)
    # A shard may be empty, as long as the whole is not.
    if not run.data.size and options.vocabulary is None:
        raise InputError(
            "there are no pairs: no two kept keys share a line. "
            f"Put each sentence or session on one line, or lower {option('min_count')}{advice}"
        )
    rule, keys = window_rule(vocabulary.counts, options, vocabulary.thinning), vocabulary.keys
    settings = {
        "window": int(options.window),
        "flat": bool(options.flat),
        "side": options.side,
        "boundary": options.boundary,
        "sample": rule.sample,
        "min_count": vocabulary.min_count,
        "max_vocab": vocabulary.max_vocab,
        "vocabulary": vocabulary.digest,
    }
    summary: dict[str, Any] = {
        "tokens read": tokens_read,
        "tokens kept": tokens_kept,
        "keys kept": len(keys),
        "keys dropped": vocabulary.dropped,
        "distinct pairs": len(run.data),
    }
    if options.mark:
        settings["separator"] = options.mark
    if vocabulary.phrases is not None:
        settings["phrases"], summary["phrases"] = True, len(vocabulary.phrases)
    remarks = {"note": advice.removeprefix("; "), MISSING: missing}
    summary |= {name: remark for name, remark in remarks.items() if remark}
    rules = CorpusRules(
        options.kind,
        {name: settings.get(name) for name in INHERITED},
        *(vocabulary.thinning or (vocabulary.counts, int(vocabulary.counts.sum()))),
        [first for first, _ in vocabulary.phrases or ()],
        [second for _, second in vocabulary.phrases or ()],
        phrases_end_at_stops=vocabulary.phrases_end_at_stops,
    )
    weights = SparseWeights(
        run, (len(keys), len(keys)), rule.scale, symmetric=options.side == "both"
    )
    return TextPairs(keys, keys, weights, options.kind, settings, summary, corpus=rules)


def _keep(
    tokens: Spool, tally: Tally, vocabulary: Vocabulary, resources: Resources
) -> tuple[Spool, int]:
    """Renumber the tokens by the vocabulary. Those outside it go before any window is laid."""
    counted, known = len(tally.counts), tally.ids_of(vocabulary.keys)
    places = np.full(len(tally.table) + 1, _DROPPED, np.int32)
    places[known], places[BREAK] = np.arange(len(known)), BREAK

    def renumbered(start: int) -> Array:
        ids = places.take(tokens.read(start, start + BLOCK_ITEMS))
        return ids[ids != _DROPPED]

    kept = Spool(np.int32, resources.temp_dir)
    kept.extend(ordered_map(renumbered, range(0, len(tokens), BLOCK_ITEMS), resources.threads))
    return kept, int(tally.counts[known[known < counted]].sum())


def document_weights(blocks: Iterable[Array], seed: int | Sequence[int]) -> Iterator[Array]:
    """For each block of ids, the weight of each token's document, however the blocks are cut.

    The weights are exponential with mean 1 (Rubin's Bayesian bootstrap), so no key vanishes.
    """
    random = np.random.default_rng(seed)
    line_length, weight = 0, np.ones(1)
    for ids in blocks:
        places = np.arange(len(ids))
        last_break = np.maximum.accumulate(np.where(ids == BREAK, places, -line_length - 1))
        opens = (ids != BREAK) & ((places - last_break - 1) % tuning.MOST_DOCUMENT_TOKENS == 0)
        weights = np.concatenate([weight, random.standard_exponential(np.count_nonzero(opens))])
        yield weights[np.cumsum(opens)]
        line_length, weight = int(places[-1] - last_break[-1]), weights[-1:]
