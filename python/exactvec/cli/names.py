"""--names: titles to show for keys that are ids."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import click

from exactvec.cli.options import (
    given_table_options,
    refuse_unused,
    second_table_names,
    second_table_options,
    together,
)
from exactvec.model.embedding import Embedding
from exactvec.support.errors import InputError
from exactvec.tables import Role, read_table
from exactvec.tables.columns import Table
from exactvec.tables.options import TableOptions, options_of
from exactvec.tables.rows import Rows
from exactvec.tables.separator import SPACES
from exactvec.tables.sheet import open_table
from exactvec.tables.table import assign_roles, read_columns, sheet_with

NAME_ROLES = (
    Role("key", ("id|node|item|product|movie|artist|track|song|book|article|sku|isbn|stockcode",)),
    Role("name", ("title", ".+(name|title)", "label|description")),
)
names_options = together(
    [
        click.option(
            "--names", metavar="FILE", help="Show these titles: a table of key and title."
        ),
        *second_table_options("names"),
    ]
)


class Names(dict[str, str]):
    """Each key's title. With no --names it is empty."""

    @classmethod
    def given(cls, values: Mapping[str, Any], model: Embedding) -> "Names":
        if values["names"] is None:
            refuse_unused(second_table_names("names"), "needs --names")
            return cls()
        with options_of("names"):
            table = _read_names(values["names"], given_table_options(values, "names"))
        keys, titles = table.keys["key"].tolist(), table.keys["name"].tolist()
        # A key's first title holds.
        names = cls(pair for pair in zip(keys[::-1], titles[::-1], strict=True) if pair[0] in model)
        if not names:
            raise InputError(
                f"{table.name}: none of its keys, such as {keys[0]!r:.40}, is in the model, "
                f"whose keys are like {model.keys[0]!r:.40}"
            )
        return names

    def key_for(self, typed: str, model: Embedding) -> str:
        """A title may be typed in place of its key."""
        if typed in model:
            return typed
        keys = [key for key, title in self.items() if title.casefold() == typed.casefold()]
        if len(keys) > 1:
            raise InputError(
                f"{typed!r:.60} is the title of {' and '.join(keys):.80}; give the key"
            )
        return keys[0] if keys else typed

    def beside(self, key: str) -> dict[str, str | None]:
        """For a record that names a key."""
        return {"name": self.get(key)} if self else {}


def _read_names(path: str, options: TableOptions) -> Table:
    """Between spaces, a title is all the rest of its line."""
    with open_table(path, options) as rows:
        if isinstance(rows, Rows) and rows.separator == SPACES and options.columns is None:
            lines = [(key, " ".join(words)) for _, (key, *words) in rows.each()]
            return replace(read_table(lines, NAME_ROLES), name=rows.name)
        sheet = sheet_with(rows, NAME_ROLES, options)
        return read_columns(sheet, assign_roles(sheet, NAME_ROLES))
