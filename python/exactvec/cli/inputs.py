"""The input that a command line names, its kind, and its counts in a checkpoint."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from exactvec.cli.options import Option
from exactvec.jobs import load_pairs
from exactvec.matrices.weights import Size
from exactvec.pairs import Pairs
from exactvec.solve.checkpoint import Checkpoint
from exactvec.support.digest import digest_files
from exactvec.support.progress import ProgressOption, stage
from exactvec.text.corpus.files import find_files
from exactvec.text.corpus.runs import RUN_NAME

# The options that name a file to read.
FILE_OPTIONS = ("vocabulary", "like", "keys", "context_keys", "features")
# These change no count, or are files, which are known by their contents.
_NOT_COMPARED = {"client", "memory", "temp_dir", "check_keys", *FILE_OPTIONS}


@dataclass(frozen=True)
class Kind:
    """One kind of input.

    Attributes:
        options: Its `click.option(...)` decorators. Give each no default, so that the builder's own
            applies.
        build: Takes the inputs as typed, the options that were given, threads and progress.
        many_inputs: Whether it takes several inputs, or exactly one.
    """

    name: str
    help: str
    options: Sequence[Option]
    build: Callable[[list[str], dict[str, Any], int, ProgressOption], Pairs]
    many_inputs: bool = False


@dataclass(frozen=True)
class Input:
    """The input that a command line names. Nothing is read until `pairs` is called."""

    kind: Kind
    inputs: list[str]
    options: dict[str, Any]
    threads: int
    progress: bool

    @property
    def files(self) -> list[str]:
        """All that is read, which no output may replace."""
        named = (self.options.get(name) for name in FILE_OPTIONS)
        return [*self.inputs, *filter(None, named)]

    @property
    def is_corpus(self) -> bool:
        return self.kind.name in ("text", "tokens")

    def size(self, keys: int, observed: int = 0, held: int = 0) -> Size:
        """The size of a corpus's matrix, before it is counted."""
        symmetric = self.options.get("side", "both") == "both"
        return Size(keys, keys, keys, observed, held, symmetric=symmetric)

    def pairs(self) -> Pairs:
        return self.kind.build(self.inputs, self.options, self.threads, self.progress)


def checkpointed_pairs(source: Input, checkpoint: Checkpoint) -> Pairs:
    """Count the input and save the counts, or load those that the checkpoint already holds.

    A pipe cannot be checked without reading it, and a bootstrap needs the documents, so both
    are counted again. The fit then checks that the pairs are the same.
    """
    options = {name: value for name, value in source.options.items() if name not in _NOT_COMPARED}
    facts, files = {"kind": source.kind.name, **options}, find_files(source.files)
    are_files = all(path != "-" and Path(path).is_file() for path in files)
    if source.kind.name == "pairs" or "keep_documents" in options or not are_files:
        checkpoint.claim("input", facts)
        if source.is_corpus and "sample" in (counted := checkpoint.recorded("pairs")):
            # The default may have changed since the release that began the job.
            source = replace(source, options={"sample": counted["sample"]} | source.options)
        return source.pairs()

    with stage(source.progress, "checking the input"):
        digest = digest_files(files, source.threads)
    checkpoint.claim("input", facts | {"the input's digest": digest})
    if checkpoint.path("counts").exists():
        with stage(source.progress, "reading the saved counts"):
            return load_pairs(checkpoint.path("counts"))
    if source.is_corpus:
        source = replace(source, options=source.options | {"store": checkpoint})
    pairs = source.pairs()
    with stage(source.progress, "saving the counts"):
        checkpoint.write("counts", pairs.save)
    checkpoint.discard(RUN_NAME)
    return pairs
