"""Which column plays which role."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

MOST_LISTED = 12


@dataclass(frozen=True)
class Role:
    """A column that a reader wants. With no header, columns take the roles in order.

    Attributes:
        aliases: Patterns for its other headings, which match `plain_name` less a final "id". The
            first is as good as the name. A later one yields to an earlier one, as an artist does
            to a track. An optional role has no such order.
        number: It holds numbers, not keys.
        optional: Under a header, it is read only if its heading or the user names it.
        collector: What reads its cells, if they are not plain keys or numbers; like `Numbers`.
        many: A cell may be a list of keys, which stands for a row for each.
        advice: What to add where two columns could play it.
        shown_by: Given a `Sheet` and a column, whether its cells show that it plays this role.
        rival: Given a `Sheet`, a column and the chosen one or None, whether it could play it too.
    """

    name: str
    aliases: tuple[str, ...] = ()
    number: bool = False
    optional: bool = False
    collector: Any = None
    many: bool = False
    advice: str = ""
    shown_by: Callable[[Any, int], bool] = lambda sheet, place: False
    rival: Callable[[Any, int, Any], bool] = lambda sheet, place, chosen: False

    def find(self, headings: Sequence[str]) -> list[int]:
        """The columns that are headed by this role's name, or else by its best alias."""
        plain = [re.sub(r"(?<=.)id$", "", plain_name(heading)) for heading in headings]
        patterns, equals = (self.name, *self.aliases), None if self.optional else 2
        for pattern in map(re.compile, ("|".join(patterns[:equals]), *patterns)):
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
