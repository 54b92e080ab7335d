"""The first pass: a corpus becomes a sequence of numbers, and each distinct token is tallied."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from exactvec import _core
from exactvec.support.progress import ProgressOption, stage
from exactvec.support.resources import check_fits
from exactvec.support.spool import Spool
from exactvec.support.types import Array
from exactvec.text.corpus.options import CorpusOptions
from exactvec.text.corpus.stream import LINE_END, SENTENCE_END, TOKEN_END, in_blocks

# In a sequence of ids, where windows stop.
BREAK = -1
# The bytes for each token that doubling the table, and choosing the keys, may add.
TABLE_GROWTH = 64
# Text without spaces never repeats a string, so the memory of them must be emptied now and then.
REMEMBERED_STRING_BYTES = 1 << 24


class Tally:
    """Distinct tokens, numbered as they first appear, and how often each has occurred.

    With `keeps_stops`, SENTENCE_END is a token whose count stays zero: no phrase spans it, and it
    is dropped before windows are laid.
    """

    def __init__(self, threads: int, keeps_stops: bool = False) -> None:
        self.table = _core.TokenTable()
        self._threads = threads
        self._counts = np.zeros(1, np.int64)  # The last place is spare, and takes the breaks.
        self._uncounted = self.ids_of([SENTENCE_END] * keeps_stops)

    @property
    def counts(self) -> Array:
        return self._counts[: len(self.table)]

    def ids_of(self, tokens: Iterable[str]) -> Array:
        return self.table.encode(TOKEN_END.join(map(str.encode, tokens)), self._threads)

    def clear(self) -> None:
        """Forget the counts, and keep the numbering."""
        self._counts[:] = 0

    def add(self, ids: Array, counts: Array | int = 1) -> None:
        if len(self._counts) <= len(self.table):
            self._counts = np.pad(self._counts[:-1], (0, len(self.table) + 1))
        np.add.at(self._counts, ids, counts)
        self._counts[self._uncounted] = 0


def tokenise(
    fragments: Iterable[bytes],
    options: CorpusOptions,
    threads: int,
    spool: Spool | None = None,
    progress: ProgressOption = None,
    size: int | None = None,
    keeps_stops: bool = False,
) -> Tally:
    """Tally the tokens, and append their ids to `spool` if there is one."""
    tally = Tally(threads, keeps_stops)
    splitter = _Splitter(tally.table, options.boundary, threads, keeps_stops)

    def encode(block: bytes) -> Array:
        ids = (
            splitter.encode(block) if options.kind == "text" else tally.table.encode(block, threads)
        )
        tally.add(ids)
        reading.advance(len(block))
        check_fits(TABLE_GROWTH * len(tally.table), "the table of distinct tokens")
        return ids

    with stage(progress, "reading", size, "bytes") as reading:
        blocks = map(encode, in_blocks(fragments))
        if spool is None:
            deque(blocks, 0)
        else:
            spool.extend(blocks)
    return tally


class _Splitter:
    """Splits prose into words. Each distinct string between spaces is split only once."""

    def __init__(self, words: _core.TokenTable, boundary: str, threads: int, stops: bool) -> None:
        self._words, self._boundary, self._threads = words, boundary, threads
        self._finds_stops, self._after_line_end = stops or boundary == "sentence", True
        self._forget()

    def encode(self, block: bytes) -> Array:
        if self._strings.text_size() > REMEMBERED_STRING_BYTES:
            self._forget()
        known = len(self._strings)
        strings = self._strings.encode(block, self._threads)
        self._learn(self._strings.tokens(np.arange(known, len(self._strings), dtype=np.int64)))
        if self._boundary != "line":
            strings = self._keep_blank_lines_only(strings)
        first = self._starts.take(strings + 1)
        lengths = self._starts.take(strings + 2) - first
        places = np.repeat(first - np.cumsum(lengths) + lengths, lengths)
        return self._spellings.take(places + np.arange(len(places)))

    def _forget(self) -> None:
        self._strings = _core.TokenTable()
        # String s is the words _spellings[_starts[s + 1] : _starts[s + 2]]; BREAK spells itself.
        self._spellings = np.array([BREAK], np.int32)
        self._starts = np.array([0, 1], np.int64)

    def _learn(self, strings: list[str]) -> None:
        from exactvec.text.corpus.words import split_words

        split = [split_words(string, self._finds_stops) for string in strings]
        block = TOKEN_END.join(word.encode() for words in split for word in words)
        if self._boundary == "sentence":
            block = block.replace(SENTENCE_END.encode(), LINE_END)
        ids = self._words.encode(block, self._threads)
        ends = self._starts[-1] + np.cumsum(list(map(len, split)), dtype=np.int64)
        self._spellings = np.concatenate([self._spellings, ids])
        self._starts = np.concatenate([self._starts, ends])

    def _keep_blank_lines_only(self, strings: Array) -> Array:
        line_ends = np.concatenate([[self._after_line_end], strings == BREAK])
        self._after_line_end = bool(line_ends[-1])
        return strings[~line_ends[1:] | line_ends[:-1]]
