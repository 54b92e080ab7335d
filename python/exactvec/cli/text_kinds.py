"""The kinds of input that are a corpus: text and tokens."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from exactvec.cli.inputs import Kind
from exactvec.cli.options import memory_option, scheduler_option, setting, temp_dir_option
from exactvec.pairs.corpus.options import BOUNDARIES, DEFAULT_MIN_COUNT, SIDES, CorpusOptions
from exactvec.pairs.pairs import Pairs
from exactvec.pairs.text import count_corpus
from exactvec.support.progress import ProgressOption

# These decide the vocabulary.
KEY_OPTIONS = [
    setting("--min-count", int, "Drop rarer keys.", DEFAULT_MIN_COUNT),
    setting("--max-vocab", int, "Keep at most this many keys, the most frequent."),
    setting("--field", str, "The field to read, in a JSON Lines or CSV corpus."),
    setting("--encoding", str, "The files' encoding.", CorpusOptions.encoding),
]
_WINDOW_OPTIONS = [
    setting("--window", int, "Pair keys up to this many places apart.", CorpusOptions.window),
    setting(
        "--sample",
        float,
        "Thin the keys that are more frequent than this; 0 keeps all.",
        "by the keys' frequencies",
    ),
    setting("--flat", bool, "Count near and far places alike."),
    setting(
        "--window-side side",
        SIDES,
        "Where a key's contexts lie; right is what follows it.",
        SIDES[0],
    ),
]
_BOUNDARY_OPTION = setting("--boundary", BOUNDARIES, "Where windows stop.", CorpusOptions.boundary)
_VOCABULARY_OPTION = setting(
    "--vocabulary", click.Path(), "A file from `exactvec vocab`, to count a shard."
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
