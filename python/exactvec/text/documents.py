"""Documents: split as the training corpus was, and embedded as a weighted mean of their words."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from exactvec.model.neighbours import rows_of, unit_rows
from exactvec.storage.parts import Part
from exactvec.support.errors import InputError, check_choice, check_type, option
from exactvec.support.types import Array
from exactvec.text import tuning
from exactvec.text.corpus.options import CorpusOptions
from exactvec.text.corpus.phrases import joined_words
from exactvec.text.corpus.rules import KINDS, CorpusRules
from exactvec.text.corpus.sources import open_source
from exactvec.text.corpus.stream import DOCUMENT_END, LINE_END, TOKEN_END, Record, from_string

# Mandelbrot's form of Zipf's law: the word of rank r has a frequency in proportion to 1/(r + this).
ZIPF_OFFSET = 2.7
UNITS = ("line", "file")
# Documents are embedded in blocks of about so many tokens, where each also counts as several.
BLOCK_TOKENS = 1 << 16
TOKENS_A_ROW = 16
MAX_DOCUMENT_BYTES = 1 << 26
# Splitting is slow, so short strings are remembered. Text without spaces never repeats one.
REMEMBERED_STRINGS, REMEMBERED_BYTES = 1 << 16, 40
# No phrase is joined across this. No token is empty.
_STOP = ""


@dataclass(frozen=True, eq=False)
class Pooling(Part):
    """A word of the first frequency weighs half, and one inferred from its spelling the second."""

    name = "pooling"

    half_weight_frequency: float
    inferred_weight: float

    @classmethod
    def usual(cls) -> "Pooling":
        return cls(tuning.HALF_WEIGHT_FREQUENCY, tuning.INFERRED_WEIGHT)


class Documents:
    """A model's way to read documents. `kind` is for a model that has no corpus behind it."""

    def __init__(
        self,
        model: Any,
        kind: str | None,
        rules: CorpusRules | None = None,
        pooling: Pooling | None = None,
    ) -> None:
        if kind is not None:
            check_choice("kind", kind, KINDS)
        if rules and kind not in (None, rules.kind):
            raise InputError(f"the model was trained on {rules.kind}; leave out {option('kind')}")
        self._model, self._pooling = model, pooling or Pooling.usual()
        self._kind, self._options = (rules.kind, rules.options) if rules else (kind, {})
        self._phrases = frozenset(rules.phrases if rules else ())
        self._splits_sentences = bool(rules and rules.phrases_end_at_stops)
        # Vector files, too, list their most frequent words first.
        odds = 1 / (np.arange(1, len(model) + 1) + ZIPF_OFFSET)
        frequencies = rules.counts / rules.tokens if rules else odds / odds.sum()
        self._weights = 1 / (1 + frequencies / self._pooling.half_weight_frequency)

    def tokenize(self, text: str) -> list[str]:
        check_type("tokenize", text, str, "pass one document")
        options = self._reading()
        return self._tokens(b"".join(from_string(text, "the text", options.mark)), options)

    def embed(
        self, source: Any, per: str = UNITS[0], files: list[str] | None = None, **reading: Any
    ) -> Iterator[Array]:
        """Blocks of rows. A document with no word that has a vector gets zeros.

        Each row's file is appended to `files`.
        """
        check_choice("per", per, UNITS)
        options = self._reading(**reading)
        opened = open_source(source, options, documents=True, keep_empty=per == "file")
        block, size = [], 0
        for record in opened.records:
            if (per == "file" or files is not None) and not record.file:
                asked = option("per", per) if per == "file" else "return_files"
                raise InputError(f"{asked} applies to plain files, not to records")
            for data in _documents_of(record, per, opened.name):
                if files is not None:
                    files.append(str(record.file))
                block.append(self._tokens(data, options, record.is_split))
                size += len(block[-1]) + TOKENS_A_ROW
                if size >= BLOCK_TOKENS:
                    yield self._means(block)
                    block, size = [], 0
        yield self._means(block)

    def _reading(self, separator: str | None = None, **reading: Any) -> CorpusOptions:
        if self._kind is None:
            raise InputError(
                "these vectors do not say how their text was split: only an .npz model of text or "
                f"tokens does. Pass {option('kind', 'text')} for lower-cased words, or "
                f"{option('kind', 'tokens')} to split at white space"
            )
        boundary = self._options.get("boundary", CorpusOptions.boundary)
        separator = separator or self._options.get("separator")
        return CorpusOptions(self._kind, boundary=boundary, separator=separator, **reading)

    def _tokens(self, data: bytes, options: CorpusOptions, is_split: bool = False) -> list[str]:
        tokens: list[str] = []
        sentences = self._splits_sentences or options.boundary == "sentence"
        for line in data.split(LINE_END):
            strings = list(filter(None, line.split(TOKEN_END)))
            if is_split or options.kind == "tokens":
                tokens += map(bytes.decode, strings)
            else:
                tokens += chain.from_iterable(
                    (_remembered if len(string) < REMEMBERED_BYTES else _words)(string, sentences)
                    for string in strings
                )
            if options.boundary == "line" or not strings:
                tokens.append(_STOP)
        return list(filter(None, joined_words(tokens, self._phrases) if self._phrases else tokens))

    def _means(self, documents: list[list[str]]) -> Array:
        """Each row is summed in the order of its own words, so no other document changes a bit."""
        from scipy import sparse

        numbers: dict[str, int] = {}
        ids = [numbers.setdefault(word, len(numbers)) for words in documents for word in words]
        indptr = np.cumsum([0, *map(len, documents)])
        counts = sparse.csr_array((np.ones(len(ids)), ids, indptr), (len(documents), len(numbers)))
        words, subwords = list(numbers), self._model.subwords
        rows = rows_of(words, self._model.space.index)
        vectors = self._model.vectors[rows] * np.where(rows < 0, 0, self._weights[rows])[:, None]
        if subwords and subwords.share:
            unseen = [words[at] for at in np.flatnonzero(rows < 0)]
            vectors[rows < 0] = self._pooling.inferred_weight * subwords.infer(unseen)
        return unit_rows(counts @ vectors).astype(self._model.vectors.dtype)


def _words(string: bytes, sentences: bool) -> list[str]:
    from exactvec.text.corpus.stream import SENTENCE_END
    from exactvec.text.corpus.words import split_words

    words = split_words(string.decode(), sentences)
    return [_STOP if word == SENTENCE_END else word for word in words]


_remembered = lru_cache(REMEMBERED_STRINGS)(_words)


def _documents_of(record: Record, per: str, name: str) -> Iterator[bytes]:
    """A record is one document, and so is each line of a plain file, blank or not."""
    held, by_line = bytearray(), record.file and per == "line"
    for fragment in record.fragments or ():
        if fragment is DOCUMENT_END:
            continue
        first, *later = fragment.split(LINE_END) if by_line else [fragment]
        held += first
        if len(held) > MAX_DOCUMENT_BYTES:
            raise InputError(
                f"{name}: a document runs past the limit of {MAX_DOCUMENT_BYTES:,} bytes"
            )
        for line in later:
            yield bytes(held)
            held = bytearray(line)
    if held or not by_line:
        yield bytes(held)
