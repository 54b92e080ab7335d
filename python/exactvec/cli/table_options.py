"""The options of every command that reads a table; each is a field of `TableOptions`."""

from dataclasses import fields

import click

from exactvec.tables.rows import TableOptions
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
