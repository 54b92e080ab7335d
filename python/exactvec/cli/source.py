"""The input that a command line names, and what a kind of input consists of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from exactvec.cli.options import Option
from exactvec.pairs.pairs import Pairs
from exactvec.support.progress import ProgressOption

# The options that name a file to read.
FILE_OPTIONS = ("vocabulary", "keys", "context_keys")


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
class Source:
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

    def pairs(self) -> Pairs:
        return self.kind.build(self.inputs, self.options, self.threads, self.progress)
