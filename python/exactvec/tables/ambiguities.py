"""Signs, seen only once a table is read, that its layout was misjudged."""

import unicodedata

import numpy as np

from exactvec.support.errors import InputError, option
from exactvec.tables.columns import Table
from exactvec.tables.roles import Role, named_columns, names_roles
from exactvec.tables.rows import Rows
from exactvec.tables.sheet import ASK_HEADER, ASK_TITLE, Sheet, counts_from_zero, rows_above_gap

# Dates written as 20200131 start here, and Unix times are larger still.
LEAST_TIMESTAMP = 19_000_000
# In fewer rows, one row's keys may well be the only ones that never come again.
_ROWS_TO_STAND_OUT = 8


def check_reading(table: Table, sheet: Sheet, places: dict[Role, int]) -> None:
    """Question each guess; what the user stated is taken as it is."""
    rows, options = sheet.source, sheet.options
    for role in places if not sheet.headings and options.columns is None else ():
        values = table.numbers[role.name] if role.optional and not role.collector else None
        if values is not None and values.min() > LEAST_TIMESTAMP:
            raise InputError(
                f"{table.name}: the last column looks like timestamps; pass "
                f"{option('columns', '1,2')} to leave it out, or {option('columns', '1,2,3')} if "
                f"it is the {role.name}"
            )
    if not isinstance(rows, Rows):
        return
    # Only a few are looked up, so a set of a million keys would not pay.
    keys = [key for column in table.keys.values() for key in column.distinct]
    _check_keys(table, keys, sheet, rows.separator)
    line, first = rows.head[sheet.start]
    key_places = [place for role, place in places.items() if not role.number]
    for above in rows.head[: sheet.start]:
        if len(above.cells) == len(first) and all(above.cells[i] in keys for i in key_places):
            problem = f"this looks like data, above a header on line {line}; remove one of them"
            raise rows.error(above.line, problem)
    if options.header is not None or named_columns(options.columns):
        return
    shown, above_gap = f'"{", ".join(first):.80}"', sheet.start < rows_above_gap(rows.head)
    if sheet.is_headed:  # Headings that come again may be data, or files joined end to end.
        again = [first[place] for place in key_places if first[place] in keys]
        if len(again) == len(key_places) or (again and not names_roles(first, list(places))):
            problem = f'looks like a header, but "{again[0]}" is also a key further down'
            raise rows.error(line, f"{shown} {problem}; {ASK_HEADER}")
    elif table.lines[0] == line and _stands_apart(table, keys, first, above_gap):
        problem = f"could be a header or a row of data; {ASK_HEADER}, or {ASK_TITLE}"
        raise rows.error(line, f"{shown} {problem}")


def _stands_apart(table: Table, keys: list[str], first: list[str], above_gap: bool) -> bool:
    """Whether the first row is unlike the rest, and its keys never come again, though others do."""
    columns = list(table.keys.values())
    for column in columns:
        elsewhere = any(column.distinct[0] in c.distinct for c in columns if c is not column)
        if elsewhere or np.count_nonzero(column.codes == 0) > 1:
            return False
    count = len(set(keys))
    are_ids = all(column.distinct[-1][0].isdigit() for column in columns)
    is_words = not table.numbers and not any(cell[:1].isdigit() for cell in first)
    is_alone = len(table.lines) >= _ROWS_TO_STAND_OUT and count <= len(table.lines) + 1
    is_prose = (are_ids or is_alone) and first[0].isalpha()
    is_unlike = above_gap or is_words or is_prose or (counts_from_zero(first) and not are_ids)
    return is_unlike and count < len(columns) * len(table.lines)


def _check_keys(table: Table, every: list[str], sheet: Sheet, separator: str) -> None:
    """Keys that show a stray quote, a row commented out, or ids that pandas wrote as floats."""
    texts = ["\0".join(["", *column.distinct, ""]) for column in table.keys.values()]
    # `#ana bo` is a hashtag, unless # only ever starts a line and `ana` is a key as well.
    may_comment = sheet.options.comments is None and not any("\0#" in text for text in texts[1:])
    for (name, column), text in zip(table.keys.items(), texts, strict=True):
        # Users and items have separate ids, so one's 7.0 says nothing of the other's 7.
        are_floats = sheet.options.columns is None and "item" not in table.keys
        are_floats &= text.count(".0\0") == len(column.distinct)
        keys = set(every if are_floats or "\n" in text or "#" in text else ())
        for code, key in enumerate(column.distinct if keys else ()):
            if "\n" in key and separator in key:
                problem = "a quote opens here and closes on a later row"
            elif may_comment and key[0] == "#" and key[1:] in keys:
                ask = f"pass {option('comments', True)} or {option('comments', False)}"
                problem = f'"{key}" could be a key or a row commented out; {ask}'
            elif are_floats and key[:-2] in keys:
                problem = f'every {name} is written like "{key}", but "{key[:-2]}" is a key too; '
                problem += (
                    f"write them alike or, if they differ, name them with {option('columns')}"
                )
            else:
                continue
            raise table.error(int(np.argmax(column.codes == code)), problem)


def look_alikes(table: Table) -> str | None:
    """Keys stay as typed, so a summary shows a pair that differs only in case, form or padding."""
    keys = [key for column in table.keys.values() for key in column.distinct]
    if (text := "".join(keys)).isascii() and text == text.lower():
        return None
    by_plain_form = dict(zip(keys, keys, strict=True))
    for key in keys:
        plain = unicodedata.normalize("NFKC", key).casefold().strip()
        if (twin := by_plain_form.setdefault(plain, key)) != key:
            return f"{key!a} and {twin!a}, for one"
    return None
