"""Counting on dask workers, which must see the files at the same paths."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from exactvec.pairs.corpus.corpus import Corpus, as_pairs
from exactvec.pairs.corpus.files import Piece, cut_into_pieces
from exactvec.pairs.corpus.options import CorpusOptions
from exactvec.pairs.corpus.runs import Run, add_runs, on_disk, reduce_runs
from exactvec.pairs.corpus.sources import Source, from_pieces
from exactvec.pairs.corpus.tokenise import Tally, tokenise
from exactvec.pairs.corpus.vocabulary import Vocabulary, choose_vocabulary
from exactvec.pairs.pairs import Pairs
from exactvec.support.errors import InputError, import_extra
from exactvec.support.progress import ProgressOption, stage
from exactvec.support.types import Array

# A piece's counts come back whole, and take about ten times its size.
MOST_PIECE_BYTES = 1 << 25
LEAST_PIECE_BYTES = 1 << 16
TASKS_PER_SLOT = 2


def count_on_workers(
    client: Any,
    source: Source,
    options: CorpusOptions,
    vocabulary: Vocabulary | None,
    progress: ProgressOption,
    check_keys: Callable[[int], object],
) -> Pairs:
    """The workers tally their pieces, then count them with the vocabulary of the whole."""
    resources = options.resources()
    slots = max(1, sum(client.nthreads().values()))
    tasks = _plan(source, options, slots)
    # dask runs one task on each thread of a worker.
    remote = replace(options, threads=1, memory=options.memory or 32 * MOST_PIECE_BYTES)

    def spread(name: str, work: Callable[..., Any], *arguments: Any) -> Iterator[Any]:
        with stage(progress, name, len(tasks), "pieces") as running:
            for result in _map(client, work, tasks, arguments, slots):
                running.advance()
                yield result

    if vocabulary is None:
        tally = Tally(resources.threads)
        for tokens, counts in spread("reading", _tally_pieces, remote):
            tally.add(tally.ids_of(tokens), counts)
        vocabulary = choose_vocabulary(tally, options, source.name)
    check_keys(len(vocabulary.keys))

    totals = np.zeros(2, np.int64)

    def received() -> Iterator[Run]:
        shared = client.submit(_same, vocabulary, pure=False)  # Sent once, and again if it is lost.
        for run, tokens in spread("counting", _count_pieces, remote, shared):
            totals[:] += tokens
            yield Run(*(on_disk(array, resources) for array in run))

    run = add_runs(reduce_runs(received(), resources), resources, progress)
    return as_pairs(run, vocabulary, options, *totals.tolist())


def _plan(source: Source, options: CorpusOptions, slots: int) -> list[list[Piece]]:
    """Cut large files and group small ones."""
    if source.files is None or not all(Path(path).is_file() for path in source.files):
        raise InputError("workers can count files only, not standard input, a pipe or an iterable")
    sizes = [Path(path).stat().st_size for path in source.files]
    target = int(
        np.clip(sum(sizes) / (TASKS_PER_SLOT * slots), LEAST_PIECE_BYTES, MOST_PIECE_BYTES)
    )
    tasks: list[list[Piece]] = []
    room = 0
    for path, size in zip(source.files, sizes, strict=True):
        for piece in cut_into_pieces(str(Path(path).absolute()), options, target):
            if room <= 0:
                tasks.append([])
                room = target
            tasks[-1].append(piece)
            room -= size
    return tasks


def _map(
    client: Any, work: Callable[..., Any], tasks: list[Any], arguments: tuple[Any, ...], slots: int
) -> Iterator[Any]:
    """Results as they finish. Few tasks are out at once, so results cannot pile up on workers."""
    futures = (client.submit(work, task, *arguments, pure=False) for task in tasks)
    running = import_extra("distributed", "dask").as_completed(loop=client.loop)
    for future in futures:
        running.add(future)
        if running.count() >= TASKS_PER_SLOT * slots:
            yield next(running).result()
    for future in running:
        yield future.result()


def _same(vocabulary: Vocabulary) -> Vocabulary:
    return vocabulary


def _tally_pieces(pieces: list[Piece], options: CorpusOptions) -> tuple[list[str], Array]:
    tally = tokenise(from_pieces(pieces, options), options, threads=1)
    return tally.table.tokens(np.arange(len(tally.table), dtype=np.int64)), tally.counts


def _count_pieces(
    pieces: list[Piece], options: CorpusOptions, vocabulary: Vocabulary
) -> tuple[list[Array], list[int]]:
    corpus = Corpus.read(Source(pieces[0].path, from_pieces(pieces, options)), options, vocabulary)
    run = corpus.count(len(corpus.ids))
    return list(map(np.asarray, run)), [corpus.tokens_read, corpus.tokens_kept]
