"""DataFrames and lists of tuples, as the same `Table` that a file gives."""

from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from exactvec.support.errors import InputError
from exactvec.support.types import Array
from exactvec.tables.columns import KeyCollector, Keys, Table
from exactvec.tables.roles import Role, assign_roles
from exactvec.tables.table import unused_columns


def is_frame(source: object) -> bool:
    return hasattr(source, "iloc") and hasattr(source, "columns")


def key_text(value: object) -> str | None:
    """A Python value as a key, or None if it is a missing one.

    A whole float loses its ".0", because pandas turns integer ids into floats at any excuse.
    """
    if isinstance(value, str | int | Integral):
        return str(value) or None
    if isinstance(value, Real):
        number = float(value)
        return None if number != number else str(int(number) if number.is_integer() else value)
    return None if value is None or type(value).__name__ in ("NAType", "NaTType") else str(value)


def frame_table(frame: Any, roles: Sequence[Role], columns: Sequence[str | int] | None) -> Table:
    name, width = "the DataFrame", len(frame.columns)
    labels = list(frame.columns)
    headings = None if labels == list(range(width)) else list(map(str, labels))
    if columns is not None:  # A frame's own labels come first, even where they are numbers.
        columns = [labels.index(c) + 1 if labels.count(c) == 1 else c for c in columns]
    places = assign_roles(roles, headings, width, columns, name)
    values = {role: frame.iloc[:, place].tolist() for role, place in places.items()}
    named = {role.name: headings[place] for role, place in places.items()} if headings else {}
    return _table(name, values, named, unused_columns(headings or (), places))


def tuple_table(tuples: Iterable[Any], roles: Sequence[Role]) -> Table:
    rows = list(tuples)
    least = sum(not role.optional for role in roles)
    for index, row in enumerate(rows):
        if not isinstance(row, tuple | list) or not least <= len(row) == len(rows[0]) <= len(roles):
            form = ", ".join(role.name for role in roles)
            raise InputError(
                f"the list, row {index}: expected ({form}) alike in all; got {row!r:.80}"
            )
    return _table("the list", dict(zip(roles, zip(*rows, strict=True), strict=False)), {}, {})


def _table(
    name: str, values: dict[Role, Any], headings: dict[str, str], notes: dict[str, Any]
) -> Table:
    count = len(next(iter(values.values()), ()))
    if not count:
        raise InputError(f"{name} has no rows")
    table = Table(name, {}, {}, np.arange(count), headings, notes, unit="row")
    for role, column in values.items():
        if role.number:
            table.numbers[role.name] = _numbers(table, role, column)
        else:
            table.keys[role.name] = _keys(table, role, column)
    return table


def _keys(table: Table, role: Role, column: Sequence[Any]) -> Keys:
    plain = set(map(type, column)) <= {str, int}
    texts: list[Any] = list(map(str if plain else key_text, column))
    if not all(texts):
        raise table.error([*map(bool, texts)].index(False), f"the {role.name} is missing")
    collector = KeyCollector()
    collector.extend(texts)
    return collector.finish()


def _numbers(table: Table, role: Role, column: Sequence[Any]) -> Array:
    plain = set(map(type, column)) <= {float, int}
    values = np.array(
        column if plain else [v if isinstance(v, Real) else np.nan for v in column], float
    )
    if not (finite := np.isfinite(values)).all():
        row = int(np.argmin(finite))
        raise table.error(row, f"{role.name} {column[row]!r:.60} is not a finite number")
    return values
