"""Which column plays which role."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from exactvec.support.errors import InputError, option

_MOST_LISTED = 12
_TIMES = {"timestamp", "time", "date", "datetime", "ts", "createdat"}


@dataclass(frozen=True)
class Role:
    """A column that a reader wants. With no header, columns take the roles in order.

    Attributes:
        aliases: Other headings for it. Case, punctuation and a final "id" do not matter.
        number: It holds numbers, not keys.
        optional: Under a header, it is read only if its heading or the user names it.
    """

    name: str
    aliases: tuple[str, ...] = ()
    number: bool = False
    optional: bool = False

    def find(self, headings: Sequence[str]) -> int | None:
        """The column that is headed by this role's name, or else by its first alias."""
        plain = [re.sub(r"(?<=.)id$", "", plain_name(heading)) for heading in headings]
        names = map(plain_name, (self.name, *self.aliases))
        return next((plain.index(name) for name in names if name in plain), None)


def plain_name(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading).casefold()


def named_columns(columns: Sequence[str | int] | None) -> list[str]:
    return [
        column for column in columns or () if isinstance(column, str) and not column.isdecimal()
    ]


def has_headings(cells: Sequence[str], names: Sequence[str]) -> bool:
    return bool(names) and set(map(plain_name, names)) <= set(map(plain_name, cells))


def names_roles(cells: Sequence[str], roles: Sequence[Role]) -> bool:
    """Whether the cells name every key column."""
    return all(role.find(cells) is not None for role in roles if not role.number)


def column_index(column: str | int, headings: Sequence[str] | None, width: int, name: str) -> int:
    """The place of a column that the user gave by heading, or by number from 1."""
    for form in (str, plain_name) if headings and isinstance(column, str) else ():
        found = [
            i for i, heading in enumerate(headings or ()) if form(heading) == form(str(column))
        ]
        if len(found) > 1:
            raise InputError(f'{name} has {len(found)} columns headed "{column}"; give its number')
        if found:
            return found[0]
    if str(column).isdecimal() and 1 <= int(column) <= width:
        return int(column) - 1
    known = listed(headings) if headings else f"1 to {width}"
    raise InputError(f'{name} has no column "{column}"; its columns are {known}')


def assign_roles(
    roles: Sequence[Role],
    headings: Sequence[str] | None,
    width: int,
    columns: Sequence[str | int] | None,
    name: str,
) -> dict[Role, int]:
    """Each role's column: as the user says, or by heading, or by place where that is certain."""
    required = [role for role in roles if not role.optional]
    wanted = ", ".join(f"[{role.name}]" if role.optional else role.name for role in roles)
    if columns is not None:
        places = [column_index(column, headings, width, name) for column in columns]
        if not len(required) <= len(set(places)) == len(places) <= len(roles):
            raise InputError(f"columns must be different ones, for {wanted}; got {list(columns)}")
        return dict(zip(roles, places, strict=False))
    if width < len(required):
        raise InputError(f"{name} has {width} column{'s' * (width > 1)}, but needs {wanted}")
    if headings is None:
        if width > len(roles):
            raise InputError(
                f"{name} has {width} columns; say with {option('columns')} which are {wanted}"
            )
        return dict(zip(roles, range(width), strict=False))
    found = {role: place for role in roles if (place := role.find(headings)) is not None}
    missing = [role for role in required if role not in found]
    spare = [
        place
        for place, heading in enumerate(headings)
        if heading and place not in found.values() and plain_name(heading) not in _TIMES
    ]
    if (missing and len(spare) != len(missing)) or len(set(found.values())) < len(found):
        raise InputError(
            f"{name} has the columns {listed(headings)}; say with "
            f"{option('columns')} which are {wanted}"
        )
    found.update(zip(missing, spare, strict=False))
    return {role: found[role] for role in roles if role in found}


def listed(headings: Sequence[str]) -> str:
    shown = ", ".join(f'"{heading:.40}"' for heading in headings[:_MOST_LISTED])
    return shown + ", …" * (len(headings) > _MOST_LISTED)
