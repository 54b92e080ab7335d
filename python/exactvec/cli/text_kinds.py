"""The kinds of input that are a corpus: text and tokens."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from exactvec.cli.options import memory_option, scheduler_option, temp_dir_option
from exactvec.cli.source import Kind
from exactvec.pairs.corpus.options import BOUNDARIES, DEFAULT_MIN_COUNT, SIDES, CorpusOptions
from exactvec.pairs.pairs import Pairs
from exactvec.pairs.text import count_corpus
from exactvec.support.progress import ProgressOption

# These decide the vocabulary.
KEY_OPTIONS = [
    click.option("--min-count", type=int, help=f"Drop rarer keys.  [default: {DEFAULT_MIN_COUNT}]"),
    click.option("--max-vocab", type=int, help="Keep at most this many keys, the most frequent."),
    click.option("--field", help="The field to read, in a JSON Lines or CSV corpus."),
    click.option("--encoding", help=f"The files' encoding.  [default: {CorpusOptions.encoding}]"),
]
_WINDOW_OPTIONS = [
    click.option(
        "--window",
        type=int,
        help=f"Pair keys up to this many places apart.  [default: {CorpusOptions.window}]",
    ),
    click.option(
        "--sample",
        type=float,
        help="Thin the keys that are more frequent than this; 0 keeps all.  "
        "[default: by the corpus's size]",
    ),
    click.option("--flat", is_flag=True, default=None, help="Count near and far places alike."),
    click.option(
        "--window-side",
        "side",
        type=click.Choice(SIDES),
        help=f"Where a key's contexts lie; right is what follows it.  [default: {SIDES[0]}]",
    ),
]
_BOUNDARY_OPTION = click.option(
    "--boundary",
    type=click.Choice(BOUNDARIES),
    help=f"Where windows stop.  [default: {CorpusOptions.boundary}]",
)
_VOCABULARY_OPTION = click.option(
    "--vocabulary", type=click.Path(), help="A file from `exactvec vocab`, to count a shard."
)
_LATER_OPTIONS = [
    *KEY_OPTIONS,
    _VOCABULARY_OPTION,
    memory_option,
    temp_dir_option,
    scheduler_option,
]


def _build(
    kind: str, inputs: list[str], options: dict[str, Any], threads: int, progress: ProgressOption
) -> Pairs:
    return count_corpus(kind, map(Path, inputs), threads=threads, progress=progress, **options)


TEXT_KINDS = [
    Kind(
        "text",
        "Prose, lower-cased and split into words: files, folders or -.",
        [*_WINDOW_OPTIONS, _BOUNDARY_OPTION, *_LATER_OPTIONS],
        partial(_build, "text"),
        many_inputs=True,
    ),
    Kind(
        "tokens",
        "Tokens between spaces, a sequence a line: files, folders or -.",
        [*_WINDOW_OPTIONS, *_LATER_OPTIONS],
        partial(_build, "tokens"),
        many_inputs=True,
    ),
]
