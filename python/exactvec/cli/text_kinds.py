"""The kinds of input that are a corpus: text and tokens."""

from pathlib import Path
from typing import Any

import click

from exactvec.cli.inputs import Kind
from exactvec.cli.options import memory_option, scheduler_option, setting, temp_dir_option
from exactvec.jobs import load
from exactvec.pairs import Pairs
from exactvec.support.progress import ProgressOption
from exactvec.tables.separator import SEPARATORS
from exactvec.text.builders import count_corpus
from exactvec.text.corpus.options import (
    BOUNDARIES,
    DEFAULT_MIN_COUNT,
    ENCODING_ERRORS,
    SIDES,
    CorpusOptions,
)

READING_OPTIONS = [
    setting("--field", str, "The field to read, in a JSON Lines, CSV or Parquet corpus."),
    setting("--encoding", str, "The files' encoding.", CorpusOptions.encoding),
    setting(
        "--encoding-errors",
        ENCODING_ERRORS,
        "What to do with bytes that are not in the encoding.",
        CorpusOptions.encoding_errors,
    ),
]
SEPARATOR_OPTION = setting(
    "--separator", str, f"Between tokens: one character, or {', '.join(SEPARATORS)}.", "space"
)
_KEEPING_OPTIONS = [
    setting("--min-count", int, "Drop rarer keys.", DEFAULT_MIN_COUNT),
    setting("--max-vocab", int, "Keep at most this many keys, the most frequent."),
    setting("--phrases", bool, "Join keys that belong together, such as new_york."),
    *READING_OPTIONS,
    memory_option,
    temp_dir_option,
]
_WINDOW_OPTIONS = [
    setting("--window", int, "Pair keys up to this many places apart.", CorpusOptions.window),
    setting(
        "--sample",
        float,
        "Subsample the keys that are more frequent than this; 0 keeps all.",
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
# For each kind, what decides the vocabulary.
KEY_OPTIONS = {
    "text": [_BOUNDARY_OPTION, *_KEEPING_OPTIONS],
    "tokens": [SEPARATOR_OPTION, *_KEEPING_OPTIONS],
}
_LATER_OPTIONS = [
    setting("--vocabulary", click.Path(), "A file from `exactvec vocab`, to count a shard."),
    setting(
        "--like", str, "Count by this model's options, phrases and frequencies.", metavar="MODEL"
    ),
    scheduler_option,
]


def loaded(options: dict[str, Any]) -> dict[str, Any]:
    return options | {"like": load(options["like"])} if "like" in options else options


def _kind(name: str, help: str) -> Kind:
    def build(
        inputs: list[str], given: dict[str, Any], threads: int, progress: ProgressOption
    ) -> Pairs:
        paths = map(Path, inputs)
        return count_corpus(name, paths, threads=threads, progress=progress, **loaded(given))

    options = [*_WINDOW_OPTIONS, *KEY_OPTIONS[name], *_LATER_OPTIONS]
    return Kind(name, help, options, build, many_inputs=True)


TEXT_KINDS = [
    _kind("text", "Prose, lower-cased and split into words: files, folders or -."),
    _kind("tokens", "Tokens between spaces, a sequence a line: files, folders or -."),
]
