"""Options that the commands on a model share."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import click
from click.core import ParameterSource

from exactvec.cli.table_options import TABLE_OPTION_NAMES, TABLE_OPTIONS
from exactvec.model.embedding import SIDES
from exactvec.tables import TableOptions

model_argument = click.argument("model_path", metavar="MODEL")
side_option = click.option(
    "--side",
    type=click.Choice(SIDES),
    default=SIDES[0],
    show_default=True,
    help="The rows of the matrix, or its columns. Contexts need an .npz model.",
)


def table_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(TABLE_OPTIONS):
        command = option(command)
    return command


def given_table_options(values: Mapping[str, Any]) -> TableOptions:
    given = {name: values[name] for name in TABLE_OPTION_NAMES if values[name] is not None}
    return TableOptions(**given)


def refuse_unused(names: Collection[str], reason: str) -> None:
    """Refuse any of these options that the user gave, as it would be ignored."""
    context = click.get_current_context()
    for parameter in context.command.params:
        source = context.get_parameter_source(str(parameter.name))
        if parameter.name in names and source is not ParameterSource.DEFAULT:
            raise click.UsageError(f"{parameter.get_error_hint(context)} {reason}")
