"""The options of every command that reads a table; each is a field of `TableOptions`."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import click

from exactvec.cli.options import together
from exactvec.tables.options import TableOptions
from exactvec.tables.separator import SEPARATORS

TABLE_OPTION_NAMES = tuple(field.name for field in fields(TableOptions))
TABLE_OPTIONS = [
    click.option(
        "--columns",
        metavar="A,B,...",
        help="The columns to read, by heading or by number from 1.",
    ),
    click.option(
        "--header/--no-header", default=None, help="Whether the first row names the columns."
    ),
    click.option("--separator", help=f"One character, or {', '.join(SEPARATORS)}."),
    click.option(
        "--comments/--no-comments",
        default=None,
        help="Whether lines that start with # are comments.  [default: those that start with '# ']",
    ),
    click.option("--encoding", help=f"The file's encoding.  [default: {TableOptions.encoding}]"),
]
table_options = together(TABLE_OPTIONS)


def given_table_options(values: Mapping[str, Any]) -> TableOptions:
    given = {name: values[name] for name in TABLE_OPTION_NAMES if values[name] is not None}
    return TableOptions(**given)
