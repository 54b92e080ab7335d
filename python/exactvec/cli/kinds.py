"""The kinds of input, and commands that have one subcommand for each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import click

from exactvec.pairs.pairs import Pairs
from exactvec.support.progress import ProgressOption
from exactvec.support.threads import resolve_threads

Decorator = Callable[[Any], Any]
# The options that name a file to read.
FILE_OPTIONS = ("vocabulary", "keys", "context_keys")

threads_option = click.option("--threads", type=int, help="Threads to use.  [default: every core]")
quiet_option = click.option("--quiet", "-q", is_flag=True, help="Show no progress and no summary.")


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
    options: Sequence[Decorator]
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


def all_kinds() -> list[Kind]:
    # These modules import Kind from here.
    from exactvec.cli import table_kinds, text_kinds

    return [*text_kinds.KINDS, *table_kinds.KINDS]


def for_each_kind(kinds: Sequence[Kind]) -> Callable[[Callable[..., None]], click.Group]:
    """Turn `run(source, **its_options)` into a group with a subcommand for each kind.

    Use it in place of `click.command()`. It adds the inputs, --threads and --quiet. A subcommand
    knows only its own kind's options, so click refuses those of any other. An option that both the
    kind and `run` declare goes to both.
    """

    def group(run: Callable[..., None]) -> click.Group:
        shared = click.command()(run)
        commands = [_subcommand(kind, run, shared.params) for kind in kinds]
        return click.Group(help=shared.help, commands=commands, subcommand_metavar="KIND INPUT...")

    return group


def _subcommand(
    kind: Kind, run: Callable[..., None], shared: list[click.Parameter]
) -> click.Command:
    @click.command(kind.name, help=kind.help)
    @click.argument(
        "inputs",
        nargs=-1 if kind.many_inputs else 1,
        required=True,
        metavar="INPUT..." if kind.many_inputs else "INPUT",
    )
    @threads_option
    @quiet_option
    def command(inputs: Any, threads: int | None, quiet: bool, **values: Any) -> None:
        own = {name: values[name] if name in common else values.pop(name) for name in own_names}
        given = {name: value for name, value in own.items() if value is not None and value != ()}
        paths = list(inputs) if kind.many_inputs else [inputs]
        run(Source(kind, paths, given, resolve_threads(threads), not quiet), **values)

    holder = click.Command(None)
    for option in kind.options:
        option(holder)
    own_names, common = [str(option.name) for option in holder.params], {o.name for o in shared}
    command.params[1:1] = [*shared, *(o for o in holder.params if o.name not in common)]
    return command
