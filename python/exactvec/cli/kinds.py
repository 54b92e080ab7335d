"""Commands that have one subcommand for each kind of input."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import click

from exactvec.cli.inputs import Input, Kind
from exactvec.cli.menu import Menu
from exactvec.cli.options import quiet_option, threads_option, together
from exactvec.cli.table_kinds import TABLE_KINDS
from exactvec.cli.text_kinds import TEXT_KINDS
from exactvec.support.resources import resolve_threads

ALL_KINDS = [*TEXT_KINDS, *TABLE_KINDS]


def for_each_kind(kinds: Sequence[Kind]) -> Callable[[Callable[..., None]], Menu]:
    """Turn `run(source, **its_options)` into a group with a subcommand for each kind.

    Use it in place of `click.command()`. It adds the inputs, --threads and --quiet. A subcommand
    knows only its own kind's options, so click refuses those of any other. An option that both the
    kind and `run` declare goes to both.
    """
    by_name = {kind.name: kind for kind in kinds}
    entries = {kind.name: kind.help for kind in kinds}

    def menu(run: Callable[..., None]) -> Menu:
        shared = click.command()(run)

        def build(name: str) -> click.Command:
            return _subcommand(by_name[name], run, shared)

        return Menu("kind", entries, build, help=shared.help, subcommand_metavar="KIND INPUT...")

    return menu


def _subcommand(kind: Kind, run: Callable[..., None], shared: click.Command) -> click.Command:
    own = click.command()(together(kind.options)(lambda: None)).params
    shared_names = {option.name for option in shared.params}
    nargs, metavar = (-1, "INPUT...") if kind.many_inputs else (1, "INPUT")

    @click.command(kind.name, help=f"{inspect.getdoc(run)}\n\nInput: {kind.help}")
    @click.argument("inputs", nargs=nargs, required=True, metavar=metavar)
    @threads_option
    @quiet_option
    def command(inputs: Any, threads: int | None, quiet: bool, **values: Any) -> None:
        names = (str(option.name) for option in own)
        given = {name: values[name] for name in names if values[name] is not None}
        paths = list(inputs) if kind.many_inputs else [inputs]
        source = Input(kind, paths, given, resolve_threads(threads), not quiet)
        run(source, **{name: value for name, value in values.items() if name in shared_names})

    command.params[1:1] = [*(o for o in own if o.name not in shared_names), *shared.params]
    return command
