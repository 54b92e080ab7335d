"""Options that the commands on a model share."""

from collections.abc import Collection

import click
from click.core import ParameterSource

from exactvec.cli.options import Option
from exactvec.model.embedding import SIDES

model_argument = click.argument("model_path", metavar="MODEL")
side_option = click.option(
    "--side",
    type=click.Choice(SIDES),
    default=SIDES[0],
    show_default=True,
    help="The rows of the matrix, or its columns. Contexts need an .npz model.",
)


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
