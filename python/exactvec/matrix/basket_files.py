"""Baskets in files and frames: one a line, or one row for each item."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from exactvec.support.csr import pair_codes
from exactvec.support.errors import InputError, check_choice, option
from exactvec.support.files import is_sheet
from exactvec.support.types import Array
from exactvec.tables.cells import as_strings, is_list, key_text
from exactvec.tables.columns import KeyCollector, Keys, Table
from exactvec.tables.frames import Frame
from exactvec.tables.lines import lines_of
from exactvec.tables.numbers import is_number
from exactvec.tables.options import TableOptions, refuse_options
from exactvec.tables.roles import Role, names_roles, plain_name
from exactvec.tables.rows import Rows
from exactvec.tables.separator import SPACES, commonest_separator, even_separator
from exactvec.tables.sheet import ASK_HEADER, Sheet, open_table, rows_above_gap
from exactvec.tables.table import assign_roles, read_columns, sheet_with

BASKET_LAYOUTS = ("lines", "labelled", "long")
_PURCHASES = ("basket", "order", "transaction", "invoice", "bill", "receipt", "ticket", "cart")
_NUMBERED = f"({'|'.join(_PURCHASES)})(no|nr|num|number)"
# A person may have many baskets, so these head the basket only where no other column could.
_PEOPLE = ("user", "customer")


def _could_name_a_basket(sheet: Sheet, place: int, chosen: int) -> bool:
    """Beside a person, or an unknown heading, a column such as a date may part the baskets."""
    own, other = [sheet.called(chosen)], sheet.headings[place] if sheet.headings else ""
    is_sure = _BASKET.find(own) and not Role("person", _PEOPLE).find(own)
    return not (is_sure or _NAMES_NO_BASKET.fullmatch(plain_name(other)) or _ITEM.find([other]))


BASKET_ROLES: tuple[Role, ...] = (
    Role(
        "basket",
        (*_PURCHASES, _NUMBERED, "session", "playlist", *_PEOPLE),
        advice=", or several together, listed before the item",
        rival=_could_name_a_basket,
    ),
    Role(
        "item",
        (
            *("product", "sku", "stockcode", "productname", "itemname", "track", "song", "tag"),
            "(item|product)?description",
        ),
    ),
)
_BASKET, _ITEM = BASKET_ROLES
_NAMES_NO_BASKET = re.compile(
    r"|.*(quantity|qty|price|amount|rating|score|count|plays|weight|value|timestamp|country|category)"
)
_JSON_LIST = re.compile(r'\s*\[\s*(["\[\d\]].*)?\s*')
_HEADING = re.compile(r"(item|product|basket|order|transaction)s?(id|\d*)")
# In fewer lines than this, a first item may well not come again in another place.
_ROWS_TO_SUSPECT_IDS = 8
# Where fewer baskets than this share no item with any other, a first row like that stands out.
_RARELY_APART = 0.01
_MARKS = ("0", "1", "True", "False")
# What R, NumPy and databases write in the cells that a short basket leaves over.
_MISSING = ("NA", "nan", "NaN", "NULL")
_LIST = re.compile(r"""[\[({]['"]|\[\d+$""")


@dataclass(frozen=True)
class Purchases:
    """An entry for each item in each basket. `place` names a basket, for an error."""

    name: str
    baskets: Array
    items: Keys
    place: Callable[[int], str]
    notes: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_table(cls, table: Table) -> "Purchases":
        """The columns before the item's name a basket together."""
        *parts, items = table.keys.values()
        baskets = parts[0].codes
        for part in parts[1:]:
            baskets = np.unique(pair_codes(baskets, part.codes), return_inverse=True)[1]

        def place(code: int) -> str:
            row = np.argmax(baskets == code)
            return f'{table.name}, basket "{", ".join(p.distinct[p.codes[row]] for p in parts)}"'

        return cls(table.name, baskets, items, place, dict(table.notes))

    @classmethod
    def from_lists(
        cls, name: str, unit: str, numbered: Iterable[tuple[int, Sequence[str]]]
    ) -> "Purchases":
        items, numbers, sizes = KeyCollector(), [], []
        for number, basket in numbered:
            items.extend(basket)
            numbers.append(number)
            sizes.append(len(basket))
        if not any(sizes):
            raise InputError(f"{name}: there are no items")
        baskets = np.repeat(np.arange(len(sizes)), sizes)
        return cls(name, baskets, items.finish(), lambda code: f"{name}, {unit} {numbers[code]}")


def read_purchases(source: Any, layout: str | None = None, **table_options: Any) -> Purchases:
    """From a file or a data frame; or, in the long layout, from an array or a list of tuples."""
    options = TableOptions(**table_options)
    if layout is not None:
        check_choice("layout", layout, BASKET_LAYOUTS)
    elif options.columns is not None:
        layout = "long"

    def choose_separator(lines: Sequence[str]) -> str:
        if layout == "long":
            return even_separator(lines)
        # In a spreadsheet's file, "whole milk" alone on a line is one item.
        return commonest_separator(lines, "," if is_sheet(source) else SPACES)

    with open_table(source, options, choose_separator) as rows:
        if isinstance(rows, Frame):
            roles = BASKET_ROLES if layout in (None, "long") else ()
            return _read_frame(sheet_with(rows, roles, options), layout)
        first = "".join(rows.sample[:1])
        if layout in (None, "lines") and _JSON_LIST.fullmatch(first):
            return purchases_of(_json_lists(rows, first), rows.name)
        if layout != "long":
            _check_lists_items(rows, labelled=layout == "labelled")
        layout = layout or _layout(rows)
        if layout == "long":
            return _read_long(sheet_with(rows, BASKET_ROLES, options))
        refuse_options({"columns": options.columns}, "baskets that are one a line")
        found = _read_lines(rows, options, labelled=layout == "labelled")
    found.notes["layout"] = layout
    return found


def purchases_of(baskets: Iterable[Any], name: str) -> Purchases:
    """From a list, set or array for each basket. A missing item is skipped and counted."""
    missing = 0

    def lists() -> Iterator[tuple[int, Sequence[str]]]:
        nonlocal missing
        for index, basket in enumerate(baskets):
            if isinstance(basket, str | bytes | Mapping) or not isinstance(basket, Iterable):
                raise InputError(
                    f"basket {index} is {basket!r:.60}, not a list of items; "
                    'pass lists such as [["tea", "milk"], ["tea", "lemon"]], or one file'
                )
            items = list(map(key_text, basket.tolist() if hasattr(basket, "tolist") else basket))
            missing += items.count(None)
            yield index, list(filter(None, items))

    found = Purchases.from_lists(name, "basket", lists())
    found.notes["missing items skipped"] = missing
    return found


def _json_lists(rows: Rows, first: str) -> Iterator[Any]:
    """One list of all the baskets, or a list on each line."""
    is_one_list = first.count("[") > first.count("]") or "".join(first.split()).startswith("[[")
    lines = lines_of(rows.lines.read_from(1))
    for number, text in enumerate(["".join(lines)] if is_one_list else lines):
        try:
            if text.strip():
                yield from json.loads(text) if is_one_list else [json.loads(text)]
        except (ValueError, RecursionError) as error:
            line = number + getattr(error, "lineno", 1) if is_one_list else number + 1
            raise rows.error(line, "this is not a list of items in JSON") from error


def _read_frame(sheet: Sheet, layout: str | None) -> Purchases:
    frame, given = sheet.source, sheet.options.columns
    assert isinstance(frame, Frame)
    places = sheet.places
    if len(of_lists := [place for place in places if is_list(frame.first[place])]) == 1:
        cells = (cell for _, (lists,) in sheet.batches(of_lists) for cell in lists.to_pylist())
        found = purchases_of(([None] if cell is None else cell for cell in cells), frame.name)
        found.notes["columns used"] = f"{sheet.called(of_lists[0])} as lists of items"
        return found
    if (
        not given
        and len(places) > 2
        and all(sheet.holds(place, _MARKS.__contains__) for place in places[1:9])
    ):
        raise InputError(f"{frame.name} has a column for each item; read it as kind matrix")
    if layout in (None, "long"):
        return _read_long(sheet)
    batches = sheet.batches(places[layout == "labelled" :])
    rows = (row for _, part in batches for row in zip(*map(as_strings, part), strict=True))
    found = purchases_of((filter(None, row) for row in rows), frame.name)
    found.notes["layout"] = layout
    return found


def _read_long(sheet: Sheet) -> Purchases:
    given = sheet.options.columns or ()
    parts = [Role(f"basket, part {number}") for number in range(1, len(given))]
    places = assign_roles(sheet, (*parts, _ITEM) if len(parts) > 1 else BASKET_ROLES)
    found = Purchases.from_table(read_columns(sheet, places))
    found.notes["layout"] = "long"
    return found


def _check_lists_items(rows: Rows, labelled: bool) -> None:
    first, *below = (list(filter(None, row.cells[labelled:])) for row in rows.head)
    line, cells = rows.head[-1]
    if _LIST.match(cells[0]):
        raise rows.error(line, "this is a list in brackets, but not JSON; write it as tea,milk")
    is_grid = len({len(row.cells) for row in rows.head}) == 1
    for line, cells in rows.head if is_grid else ():
        if cells[-1] in _MISSING and cells[-2:-1] == cells[-1:]:
            raise rows.error(line, f'the row is padded with "{cells[-1]}"; leave those cells empty')
    marks = {cell for cells in below for cell in cells}
    repeats = any(len(cells) > len(set(cells)) for cells in below)
    if len(marks) <= 2 < len(first) and repeats and marks.isdisjoint(first):
        raise InputError(
            f"{rows.name} has a column for each item, marked {' or '.join(sorted(marks))}; "
            "list each basket's items by name"
            + ", or read it as kind matrix"
            * all(map(is_number, marks))
        )


def _layout(rows: Rows) -> str:
    if any(names_roles(row.cells, BASKET_ROLES) for row in rows.head[:_ROWS_TO_SUSPECT_IDS]):
        return "long"
    if _are_plain_lines([row.cells for row in rows.head[rows_above_gap(rows.head) :]]):
        return "lines"
    cells = [cell for row in rows.head for cell in row.cells[1:]]
    spaced = f"; if spaces part items too, add {option('separator', 'space')}"
    raise InputError(
        f"{rows.name}: say how the baskets are laid out: "
        f"{option('layout', 'lines')} (one basket a line), "
        "labelled (the same, after the basket's id) or long (a basket and an item on each row)"
        + spaced
        * (rows.separator == "\t" and any(" " in cell for cell in cells))
    )


def _are_plain_lines(data: Sequence[list[str]]) -> bool:
    """Whether the first cell of each row is surely an item, and not a basket's id."""
    firsts, widths = [cells[0] for cells in data], set(map(len, data))
    if len(data) == 1 or widths == {1}:
        return True
    if widths == {2} or _counts_up(firsts) or _counts_up(firsts[1:]):
        return False
    come_later = not set(firsts).isdisjoint(cell for cells in data for cell in cells[1:])
    if len(widths) == 1:  # Numbers could be an order, an item and a quantity.
        return come_later and not any(map(is_number, firsts))
    return come_later or len(data) < _ROWS_TO_SUSPECT_IDS


def _counts_up(cells: Sequence[str]) -> bool:
    steps = np.diff([float(cell) if cell.isdecimal() else np.nan for cell in cells])
    return len(steps) > 1 and bool(np.isin(steps, (0, 1)).all() and steps.any())


def _read_lines(rows: Rows, options: TableOptions, labelled: bool) -> Purchases:
    first, header = rows.head[0], options.header
    judged = header is None
    if header is None:
        named = [_HEADING.fullmatch(plain_name(cell)) for cell in first.cells[labelled:]]
        later = {cell for row in rows.head[1:] for cell in row.cells}
        header = bool(named) and all(named) and later.isdisjoint(first.cells)
    lists = ((line, list(filter(None, cells[labelled:]))) for line, cells in rows.each(header))
    found = Purchases.from_lists(rows.name, "line", lists)
    if judged and not header and _opens_apart(found, rows_above_gap(rows.head)):
        raise rows.error(first.line, f"this could be a title or a basket; {ASK_HEADER}")
    found.notes.update(Sheet(rows, options, first.cells, len(first.cells), 0, header).notes())
    return found


def _opens_apart(found: Purchases, above_gap: int) -> bool:
    """Whether the top shares no item with the rest, and a blank line or that alone marks it out."""
    codes, at_top = found.items.codes, found.baskets < max(above_gap, 1)
    below = np.bincount(codes[~at_top], minlength=len(found.items.distinct))
    if below[codes[at_top]].any() or not at_top.any():
        return False
    shares = np.bincount(found.baskets, below[codes] > 1)[1:] > 0
    return bool(above_gap or (len(shares) > 2 and shares.mean() > 1 - _RARELY_APART))
