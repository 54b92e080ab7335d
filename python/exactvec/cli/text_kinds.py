"""The kinds of input that are a corpus: text and tokens."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from exactvec.cli.kinds import Kind
from exactvec.pairs.corpus.options import BOUNDARIES, DEFAULT_MIN_COUNT, SIDES, CorpusOptions
from exactvec.pairs.pairs import Pairs
from exactvec.pairs.text import count_corpus
from exactvec.support.memory import DEFAULT_SHARE
from exactvec.support.progress import ProgressOption

# These decide the vocabulary.
KEY_OPTIONS = [
    click.option("--min-count", type=int, help=f"Drop rarer keys.  [default: {DEFAULT_MIN_COUNT}]"),
    click.option("--max-vocab", type=int, help="Keep at most this many keys, the most frequent."),
    click.option("--field", help="The field to read, in a JSON Lines or CSV corpus."),
    click.option("--encoding", help=f"The files' encoding.  [default: {CorpusOptions.encoding}]"),
]
memory_option = click.option(
    "--memory",
    metavar="SIZE",
    help=f"Counts beyond this, such as 4G, go to disk.  [default: {DEFAULT_SHARE:.0%} of it all]",
)
temp_dir_option = click.option(
    "--temp-dir", type=click.Path(), help="The folder for temporary files.  [default: $TMPDIR]"
)
scheduler_option = click.option(
    "--scheduler", "client", metavar="ADDRESS", help="Work on this dask scheduler's workers."
)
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
_SHARD_OPTIONS = [
    click.option(
        "--vocabulary", type=click.Path(), help="A file from `exactvec vocab`, to count a shard."
    ),
    scheduler_option,
]
_LATER_OPTIONS = [*KEY_OPTIONS, memory_option, temp_dir_option, *_SHARD_OPTIONS]


def _build(
    kind: str, inputs: list[str], options: dict[str, Any], threads: int, progress: ProgressOption
) -> Pairs:
    return count_corpus(kind, map(Path, inputs), threads=threads, progress=progress, **options)


KINDS = [
    Kind(
        "text",
        "Prose, which is lower-cased and split into words: files, folders or -.",
        [*_WINDOW_OPTIONS, _BOUNDARY_OPTION, *_LATER_OPTIONS],
        partial(_build, "text"),
        many_inputs=True,
    ),
    Kind(
        "tokens",
        "Tokens between spaces, a sequence on each line: files, folders or -.",
        [*_WINDOW_OPTIONS, *_LATER_OPTIONS],
        partial(_build, "tokens"),
        many_inputs=True,
    ),
]
