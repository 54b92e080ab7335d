"""Which column plays which role."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

MOST_LISTED = 12


@dataclass(frozen=True)
class Role:
    """A column that a reader wants. With no header, columns take the roles in order.

    Attributes:
        aliases: Patterns for its other headings, the best first. They match `plain_name`, less
            a final "id". Two columns that match the same pattern leave the role in doubt.
        number: It holds numbers, not keys.
        optional: Under a header, it is read only if its heading or the user names it.
        collector: What reads its cells, if they are not plain keys or numbers; like `Numbers`.
    """

    name: str
    aliases: tuple[str, ...] = ()
    number: bool = False
    optional: bool = False
    collector: Any = None

    def find(self, headings: Sequence[str]) -> list[int]:
        """The columns that are headed by this role's name, or else by its best alias."""
        plain = [re.sub(r"(?<=.)id$", "", plain_name(heading)) for heading in headings]
        for pattern in map(re.compile, (self.name, *self.aliases)):
            if names := dict.fromkeys(filter(pattern.fullmatch, plain)):
                return list(map(plain.index, names))
        return []


def plain_name(heading: str) -> str:
    """In lower case, with no spaces or punctuation, nor a type such as `:token`."""
    return re.sub(r":(token|float)$|[\W_]", "", heading).casefold()


def named_columns(columns: Sequence[str | int] | None) -> list[str]:
    return [
        column for column in columns or () if isinstance(column, str) and not column.isdecimal()
    ]


def has_headings(cells: Sequence[str], names: Sequence[str]) -> bool:
    return bool(names) and set(map(plain_name, names)) <= set(map(plain_name, cells))


def names_roles(cells: Sequence[str], roles: Sequence[Role]) -> bool:
    """Whether the cells name every key column."""
    return all(role.find(cells) for role in roles if not (role.number or role.optional))


def listed(headings: Sequence[str]) -> str:
    shown = ", ".join(f'"{heading:.40}"' for heading in headings[:MOST_LISTED])
    return shown + ", …" * (len(headings) > MOST_LISTED)
