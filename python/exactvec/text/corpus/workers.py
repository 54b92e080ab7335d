"""Counting on dask workers, which must see the files at the same paths."""

import unicodedata
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from exactvec import __version__
from exactvec.pairs import Pairs
from exactvec.support.cluster import check_build, check_workers, result_of, with_retries
from exactvec.support.csr import Csr
from exactvec.support.errors import InputError
from exactvec.support.progress import ProgressOption, stage
from exactvec.support.types import Array
from exactvec.support.unpack import locate
from exactvec.text.corpus.corpus import Corpus, as_pairs, read_tokens
from exactvec.text.corpus.files import Piece, cut_into_pieces, is_on_disk
from exactvec.text.corpus.options import CorpusOptions
from exactvec.text.corpus.rules import Like
from exactvec.text.corpus.runs import CheckpointStore, RunSum, on_disk
from exactvec.text.corpus.sources import Source, from_pieces
from exactvec.text.corpus.tokenise import Tally, tokenise
from exactvec.text.corpus.vocabulary import Vocabulary, choose_vocabulary

# A piece's counts come back whole, and take about ten times its size.
MOST_PIECE_BYTES = 1 << 25
LEAST_PIECE_BYTES = 1 << 16
TASKS_PER_SLOT = 2


def count_on_workers(
    client: Any,
    source: Source,
    options: CorpusOptions,
    given: Vocabulary | Like | None,
    progress: ProgressOption,
    check_keys: Callable[[int], object],
    store: CheckpointStore | None,
) -> Pairs:
    """The workers tally their pieces, then count them with the vocabulary of the whole."""
    resources = options.resources()
    slots = max(1, sum(client.nthreads().values()))
    tasks, target = _plan(source, options, slots)
    check_workers(client, _build)
    # dask runs one task on each thread of a worker.
    remote = replace(options, threads=1, memory=options.memory or 32 * MOST_PIECE_BYTES)

    def spread(name: str, first: int, work: Callable[..., Any], *arguments: Any) -> Iterator[Any]:
        with stage(progress, name, len(tasks), "pieces") as running:
            results = _map(client, work, tasks[first:], (*arguments, _build()), slots)
            for done, result in enumerate(results, first + 1):
                running.reach(done)
                yield result

    if isinstance(given, Vocabulary):
        vocabulary = given
    elif given or options.phrases:  # Finding phrases takes all the tokens in one place.
        vocabulary = read_tokens(source, options, given, progress)[2]
    else:
        tally = Tally(resources.threads)
        for tokens, counts in spread("reading", 0, _tally_pieces, remote):
            tally.add(tally.ids_of(tokens), counts)
        vocabulary = choose_vocabulary(tally, options, source.name)
    check_keys(len(vocabulary.keys))

    runs = RunSum(resources, store, f"pieces of {target} bytes, {vocabulary.digest}, {_build()}")
    shared = client.submit(_same, vocabulary, pure=False)  # Sent once, and again if it is lost.
    for run, tokens in spread("counting", runs.done, _count_pieces, remote, shared):
        runs.add(Csr(*(on_disk(array, resources) for array in run)), tokens=tokens)
    return as_pairs(runs.total(progress), vocabulary, options, *runs.tokens)


def _plan(source: Source, options: CorpusOptions, slots: int) -> tuple[list[list[Piece]], int]:
    """Cut large files and group small ones. Also returns the bytes that a task aims at."""
    if source.files is None or not all(map(is_on_disk, source.files)):
        raise InputError("workers can count files only, not standard input, a pipe or an iterable")
    sizes = [Path(locate(path)[0]).stat().st_size for path in source.files]
    target = min(max(sum(sizes) // (TASKS_PER_SLOT * slots), LEAST_PIECE_BYTES), MOST_PIECE_BYTES)
    tasks: list[list[Piece]] = []
    room = 0
    for path, size in zip(source.files, sizes, strict=True):
        for piece in cut_into_pieces(str(Path(path).absolute()), options, target):
            if room <= 0:
                tasks.append([])
                room = target
            tasks[-1].append(piece)
            room -= size
    return tasks, target


def _map(
    client: Any, work: Callable[..., Any], tasks: list[Any], arguments: tuple[Any, ...], slots: int
) -> Iterator[Any]:
    """Results in order. Few tasks are out at once, so results cannot pile up on workers."""

    def submit(task: Any) -> Any:
        return client.submit(work, task, *arguments, pure=False)

    def result(task: Any, future: Any) -> Any:
        unused = [future]
        return with_retries(
            client, lambda: result_of(client, unused.pop() if unused else submit(task))
        )

    running: deque[tuple[Any, Any]] = deque()
    for task in tasks:
        running.append((task, submit(task)))
        if len(running) >= TASKS_PER_SLOT * slots:
            yield result(*running.popleft())
    while running:
        yield result(*running.popleft())


def _build() -> str:
    """regex has Unicode tables of its own, by which it splits words."""
    from regex import __version__ as regex

    return f"exactvec {__version__} with Unicode {unicodedata.unidata_version} and regex {regex}"


def _same(vocabulary: Vocabulary) -> Vocabulary:
    return vocabulary


def _tally_pieces(
    pieces: list[Piece], options: CorpusOptions, build: str
) -> tuple[list[str], Array]:
    check_build(_build, build)
    tally = tokenise(from_pieces(pieces, options).fragments(options), options, threads=1)
    return tally.table.tokens(np.arange(len(tally.table), dtype=np.int64)), tally.counts


def _count_pieces(
    pieces: list[Piece], options: CorpusOptions, vocabulary: Vocabulary, build: str
) -> tuple[list[Array], list[int]]:
    check_build(_build, build)
    corpus = Corpus.read(from_pieces(pieces, options), options, vocabulary)
    run = corpus.count(len(corpus.ids))
    return list(map(np.asarray, run)), corpus.totals
