"""Pairs from prose, or from sequences that are already tokenised."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from exactvec.pairs.corpus.corpus import Corpus
from exactvec.pairs.corpus.options import CorpusOptions
from exactvec.pairs.corpus.runs import Shelf
from exactvec.pairs.corpus.sources import open_source
from exactvec.pairs.corpus.tokenise import tokenise
from exactvec.pairs.corpus.vocabulary import Vocabulary, choose_vocabulary, load_vocabulary
from exactvec.pairs.corpus.workers import count_on_workers
from exactvec.pairs.pairs import Pairs
from exactvec.support.cluster import connect
from exactvec.support.errors import InputError
from exactvec.support.progress import ProgressOption


def text_pairs(
    source: Any,
    window: int = CorpusOptions.window,
    min_count: int | None = None,
    sample: float | None = None,
    **options: Any,
) -> Pairs:
    """Count the words of prose that occur near each other.

    The text is lower-cased, normalised to NFC and split into words, in any script. The counts are
    word2vec's, in expectation over its subsampling and its random window.

    Args:
        source: A file or folder, a list of `Path` objects, "-", or an iterable of str.
        window: A word k places away counts (window − k + 1) / window.
        min_count: Rarer words are dropped before windows are laid. The default is 5.
        sample: Words more frequent than this are thinned; 0 keeps all. The default falls as the
            corpus grows.

    Keyword Args:
        max_vocab: Keep at most this many words, the most frequent.
        flat: Count every place in the window as 1.
        side: Take contexts from "both" sides, or only the "left" or the "right".
        boundary: Windows stop at each "line", "paragraph" or "sentence".
        field: The field of a JSON Lines or CSV corpus that holds the text.
        encoding: That of the files. The default is UTF-8.
        vocabulary: A file from `exactvec vocab`, to count one shard of a larger corpus.
        memory, temp_dir: Counts beyond this budget, such as "4G", go to files in this folder.
        client: A dask client, or a scheduler's address, whose workers do the counting.
        keep_documents: Keep the tokens in a temporary file, for `fit(bootstrap=...)`.
        threads, progress: As for `fit`.

    Example:
        >>> text_pairs(["The cat sat.", "The dog sat."], min_count=2).keys
        ['sat', 'the']
    """
    return count_corpus(
        "text", source, window=window, min_count=min_count, sample=sample, **options
    )


def token_pairs(
    source: Any,
    window: int = CorpusOptions.window,
    min_count: int | None = None,
    sample: float | None = None,
    **options: Any,
) -> Pairs:
    """Count the tokens that occur near each other on a line. No token is altered.

    `source` is files, which are split on ASCII white space, or an iterable of lists of str. The
    options are those of `text_pairs`, except `boundary`.

    Example:
        >>> token_pairs([["New York", "to", "Oslo"]], min_count=1).keys
        ['New York', 'Oslo', 'to']
    """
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
    shelf: Shelf | None = None,
    **options: Any,
) -> Pairs:
    """`check_keys` is told the vocabulary's size before the long part, and may refuse it.

    `shelf` keeps the counts so far. It must belong to this input and these options.
    """
    if client is None:
        corpus = read_corpus(kind, source, progress, **options)
        check_keys(len(corpus.vocabulary.keys))
        pairs = corpus.pairs(progress, shelf=shelf)
        return replace(pairs, recount=partial(corpus.pairs, None)) if keep_documents else pairs
    if keep_documents:
        raise InputError("workers do not keep documents; give the client to fit alone")
    chosen = CorpusOptions(kind, **options)
    opened, vocabulary = open_source(source, chosen), _given_vocabulary(chosen)
    with connect(client) as cluster:
        return count_on_workers(cluster, opened, chosen, vocabulary, progress, check_keys, shelf)


def read_corpus(kind: str, source: Any, progress: ProgressOption = None, **options: Any) -> Corpus:
    """The first half of `count_corpus`, for those who count more than once."""
    chosen = CorpusOptions(kind, **options)
    return Corpus.read(open_source(source, chosen), chosen, _given_vocabulary(chosen), progress)


def read_vocabulary(
    kind: str, source: Any, progress: ProgressOption = None, **options: Any
) -> Vocabulary:
    """The keys of a corpus and their counts, with no pairs and no temporary file."""
    chosen = CorpusOptions(kind, **options)
    opened, threads = open_source(source, chosen), chosen.resources().threads
    tally = tokenise(opened.fragments, chosen, threads, None, progress, opened.size)
    return choose_vocabulary(tally, chosen, opened.name)


def _given_vocabulary(options: CorpusOptions) -> Vocabulary | None:
    return None if options.vocabulary is None else load_vocabulary(options.vocabulary, options)
