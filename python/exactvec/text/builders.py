"""Pairs from prose, or from sequences that are already tokenised."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from exactvec.pairs import Pairs
from exactvec.support.cluster import connect
from exactvec.support.errors import InputError, check_keywords
from exactvec.support.progress import ProgressOption
from exactvec.text.corpus.corpus import Corpus, read_tokens
from exactvec.text.corpus.options import CorpusOptions
from exactvec.text.corpus.rules import Like
from exactvec.text.corpus.runs import CheckpointStore
from exactvec.text.corpus.sources import Source, open_source
from exactvec.text.corpus.tokenise import tokenise
from exactvec.text.corpus.vocabulary import Vocabulary, choose_vocabulary, load_vocabulary
from exactvec.text.corpus.workers import count_on_workers

_JOB_KEYWORDS = "like", "client", "progress", "keep_documents"
_KEYWORDS = (*list(CorpusOptions.__annotations__)[1:], *_JOB_KEYWORDS)


def text_pairs(
    source: Any,
    window: int | None = None,
    min_count: int | None = None,
    sample: float | None = None,
    **options: Any,
) -> Pairs:
    """Count the words of prose that occur near each other.

    The text is lower-cased, normalised to NFC and split into words, in any script. The counts are
    word2vec's, in expectation over its subsampling and its random window.

    Args:
        source: A file or folder, a list of `Path` objects, "-", a data frame, or an iterable of
            str.
        window: A word k places away counts (window − k + 1) / window. The default is 5.
        min_count: Rarer words are dropped before windows are laid. The default is 5.
        sample: Words more frequent than this are subsampled; 0 keeps all. The default falls as the
            corpus grows.
        options: The keywords below.

    Keyword Args:
        max_vocab: Keep at most this many words, the most frequent.
        flat: Count every place in the window as 1.
        side: Take contexts from "both" sides, or only the "left" or the "right".
        boundary: Windows stop at each "line", "paragraph" or "sentence".
        phrases: Join words that belong together, such as new_york.
        like: A model, whose options, phrases and frequencies are used, for `model.embed`.
        field: The field that holds the text, in JSON Lines, CSV, Parquet or a data frame.
        encoding, encoding_errors: As for `open`. The default is strict UTF-8.
        vocabulary: A file from `exactvec vocab`, to count one shard of a larger corpus.
        memory, temp_dir: Counts beyond this budget, such as "4G", go to files in this folder.
        client: A dask client, or a scheduler's address, whose workers do the counting.
        keep_documents: Keep the tokens in a temporary file, for `fit(bootstrap=...)`.
        threads, progress: As for `fit`.

    Returns:
        `Pairs`, ready for `fit`.

    Example:
        >>> ev.text_pairs(["The cat sat.", "The dog sat."], min_count=2).keys
        ['sat', 'the']
    """
    check_keywords("text_pairs", options, *_KEYWORDS)
    return count_corpus(
        "text", source, window=window, min_count=min_count, sample=sample, **options
    )


def token_pairs(
    source: Any,
    window: int | None = None,
    min_count: int | None = None,
    sample: float | None = None,
    **options: Any,
) -> Pairs:
    """Count the tokens that occur near each other on a line. No token is altered.

    Args:
        source: Files, which are split on ASCII white space or on `separator`, or an iterable of
            lists of str or int.
        window, min_count, sample, options: As for `text_pairs`, without `boundary`.

    Returns:
        `Pairs`, ready for `fit`.

    Example:
        >>> ev.token_pairs([["New York", "to", "Oslo"]], min_count=1).keys
        ['New York', 'Oslo', 'to']
    """
    check_keywords("token_pairs", options, *_KEYWORDS)
    return count_corpus(
        "tokens", source, window=window, min_count=min_count, sample=sample, **options
    )


def count_corpus(
    kind: str,
    source: Any,
    client: Any = None,
    progress: ProgressOption = None,
    keep_documents: bool = False,
    check_keys: Callable[[int], object] = lambda keys: None,
    store: CheckpointStore | None = None,
    **options: Any,
) -> Pairs:
    """`check_keys` is told the vocabulary's size before the long part, and may refuse it.

    `store` keeps the counts so far. It must belong to this input and these options.
    """
    if client is None:
        corpus = read_corpus(kind, source, progress, **options)
        check_keys(len(corpus.vocabulary.keys))
        pairs = corpus.pairs(progress, store=store)
        return replace(pairs, recount=partial(corpus.pairs, None)) if keep_documents else pairs
    if keep_documents:
        raise InputError("workers do not keep documents; give the client to fit alone")
    opened, chosen, given = _prepare(kind, source, **options)
    with connect(client) as cluster:
        return count_on_workers(cluster, opened, chosen, given, progress, check_keys, store)


def read_corpus(kind: str, source: Any, progress: ProgressOption = None, **options: Any) -> Corpus:
    """The first half of `count_corpus`, for those who count more than once."""
    return Corpus.read(*_prepare(kind, source, **options), progress)


def read_vocabulary(
    kind: str, source: Any, progress: ProgressOption = None, **options: Any
) -> Vocabulary:
    """The keys of a corpus and their counts, with no pairs. Only phrases need a temporary file."""
    opened, chosen, _ = _prepare(kind, source, **options)
    if chosen.phrases:
        return read_tokens(opened, chosen, None, progress)[2]
    threads = chosen.resources().threads
    tally = tokenise(opened.fragments(chosen), chosen, threads, None, progress, opened.size)
    return choose_vocabulary(tally, chosen, opened.name)


def _prepare(
    kind: str, source: Any, like: Any = None, window: int | None = None, **options: Any
) -> tuple[Source, CorpusOptions, Vocabulary | Like | None]:
    options |= {} if window is None else {"window": window}
    model = None if like is None else Like.of(like)
    chosen = CorpusOptions(kind, **(model.options(kind, options) if model else options))
    opened = open_source(source, chosen)
    if chosen.vocabulary is not None:
        return opened, chosen, load_vocabulary(chosen.vocabulary, chosen)
    return opened, chosen, model
