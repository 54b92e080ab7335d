"""What a user can say about a table, and the refusal of it for a source that is none."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Any

from exactvec.support.errors import InputError
from exactvec.support.files import DEFAULT_ENCODING


@dataclass(frozen=True)
class TableOptions:
    """What a user can say about a table. None means: judge from the file.

    Attributes:
        columns: The columns to read, by name or by number from 1: a list, or "a,b".
        header: Whether the first row names the columns.
        separator: One character, ::, or tab, comma, semicolon, pipe or space.
        comments: Whether lines that start with # are comments. By default `# note` is one.
    """

    columns: Sequence[str | int] | None = None
    header: bool | None = None
    separator: str | None = None
    comments: bool | None = None
    encoding: str = DEFAULT_ENCODING

    def __post_init__(self) -> None:
        if isinstance(self.columns, str):
            object.__setattr__(self, "columns", [name.strip() for name in self.columns.split(",")])


TABLE_KEYWORDS = tuple(TableOptions.__annotations__)


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def refuse_options(options: dict[str, Any], source: str) -> None:
    """An option that `source` cannot use would be ignored."""
    for name, value in options.items():
        if value is not None:
            raise InputError(f"{name} does not apply to {source}")


@contextmanager
def options_of(table: str) -> Iterator[None]:
    """While a second table is read, advice names its own flags, such as --features-columns."""
    try:
        yield
    except InputError as error:
        names = "|".join(["layout", "row-keys", *(field.name for field in fields(TableOptions))])
        error.with_flags = re.sub(f"--(no-)?({names})", rf"--\1{table}-\2", error.with_flags)
        raise
