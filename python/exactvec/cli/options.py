"""Options that several commands share."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import fields
from typing import Any

import click
from click.core import ParameterSource

from exactvec.model.embedding import SIDES
from exactvec.support.resources import DEFAULT_FRACTION
from exactvec.tables.options import TableOptions
from exactvec.tables.separator import SEPARATORS

Option = Callable[[Any], Any]


def together(options: Sequence[Option]) -> Option:
    """One decorator that adds them all, in this order."""

    def add(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def setting(flags: str, kind: Any, help: str, default: object = None, **more: Any) -> Option:
    """An option that is None unless given, so that the library's default applies, which it shows.

    `kind` is a type, a tuple of choices, or bool for a flag.
    """
    typed = {"type": click.Choice(kind) if isinstance(kind, tuple) else kind}
    help += "" if default is None else f"  [default: {default}]"
    more |= {"is_flag": True, "default": None} if kind is bool else typed
    return click.option(*flags.split(), help=help, **more)


TABLE_OPTION_NAMES = tuple(field.name for field in fields(TableOptions))


def _table_options(prefix: str = "", of: str = "") -> list[Option]:
    def flag(name: str) -> str:
        return f"--{prefix}{name}/--no-{prefix}{name}"

    return [
        setting(
            f"--{prefix}columns",
            str,
            f"The columns{of} to read, by heading or by number from 1.",
            metavar="A,B,...",
        ),
        setting(flag("header"), bool, f"Whether the first row{of} names the columns."),
        setting(f"--{prefix}separator", str, f"One character, ::, or {', '.join(SEPARATORS)}."),
        setting(
            flag("comments"),
            bool,
            f"Whether lines{of} that start with # are comments.",
            "those that start with '# '",
        ),
        setting(f"--{prefix}encoding", str, f"The encoding{of}.", TableOptions.encoding),
    ]


def second_table_options(table: str) -> list[Option]:
    """The same options for the file of --TABLE, as --TABLE-columns and so on."""
    return _table_options(f"{table}-", f" of --{table}")


def second_table_names(table: str) -> list[str]:
    """The parameters that `second_table_options` adds."""
    return [f"{table}_{name}" for name in TABLE_OPTION_NAMES]


TABLE_OPTIONS = _table_options()
LOG_OPTIONS = [
    setting(
        "--time-format", str, "How a log's dates are written, as in %d/%m/%y.", metavar="CODES"
    ),
    setting("--layout", ("long", "lists"), "A row for each event, or a user and then their items."),
]
table_options = together(TABLE_OPTIONS)
model_argument = click.argument("model_path", metavar="MODEL")
limit_option = setting("--limit", int, "Read only the first N rows of a vector file.", metavar="N")
side_option = click.option(
    "--side",
    type=click.Choice(SIDES),
    default=SIDES[0],
    show_default=True,
    help="The keys' vectors; or from an .npz model, W, C, or a log's users.",
)

no_histories_option = click.option(
    "--no-histories",
    is_flag=True,
    help="Leave out a log's users, and the items and counts that rest on one user.",
)
threads_option = setting("--threads", int, "Threads to use.", "every core")
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
quiet_option = click.option("--quiet", "-q", is_flag=True, help="Show no progress and no summary.")
memory_option = setting(
    "--memory",
    str,
    "The most memory to use, such as 4G. Counts that exceed it are spilled to --temp-dir.",
    f"a budget of {DEFAULT_FRACTION:.0%} of it all",
    metavar="SIZE",
)
temp_dir_option = setting("--temp-dir", click.Path(), "The folder for temporary files.", "$TMPDIR")
scheduler_option = setting(
    "--scheduler client", str, "Work on this dask scheduler's workers.", metavar="ADDRESS"
)


def output_option(help: str) -> Option:
    return click.option("--output", "-o", type=click.Path(), required=True, help=help)


def top_option(default: int, help: str) -> Option:
    names = "--top", "--topn", "-n"
    return click.option(
        *names, type=click.IntRange(1), metavar="N", default=default, show_default=True, help=help
    )


def refuse_unused(names: Collection[str], reason: str) -> None:
    """Refuse any of these options that the user gave, as it would be ignored."""
    context = click.get_current_context()
    for parameter in context.command.params:
        source = context.get_parameter_source(str(parameter.name))
        # click 8.2 counts an argument of no words as given.
        empty = context.params.get(str(parameter.name)) == ()
        if parameter.name in names and source is not ParameterSource.DEFAULT and not empty:
            raise click.UsageError(f"{parameter.get_error_hint(context)} {reason}")


def given_table_options(values: Mapping[str, Any], table: str | None = None) -> TableOptions:
    """Those of the main table, or of a second one."""
    names = zip(
        TABLE_OPTION_NAMES, second_table_names(table) if table else TABLE_OPTION_NAMES, strict=True
    )
    given = {name: values[key] for name, key in names if values.get(key) is not None}
    return TableOptions(**given)
