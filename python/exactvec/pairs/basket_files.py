"""Baskets in files: one a line, or one row for each item."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from exactvec.support.errors import InputError, check_choice, option
from exactvec.support.files import is_sheet
from exactvec.support.types import Array, PathLike
from exactvec.tables.columns import KeyCollector, Keys, Table
from exactvec.tables.header import ASK_HEADER, Start, rows_above_gap
from exactvec.tables.numbers import is_number
from exactvec.tables.options import TableOptions, refuse_options
from exactvec.tables.roles import Role, names_roles, plain_name
from exactvec.tables.rows import Rows, open_rows
from exactvec.tables.separator import SPACES, commonest_separator, even_separator
from exactvec.tables.table import layout_notes, table_from_rows

BASKET_LAYOUTS = ("lines", "labelled", "long")
BASKET_ROLES = (
    Role(
        "basket",
        (
            "order",
            "transaction",
            "invoice",
            "invoice no",
            "cart",
            "session",
            "playlist",
            "user",
            "customer",
        ),
    ),
    Role(
        "item",
        ("product", "sku", "stock code", "product name", "item name", "track", "song", "tag"),
    ),
)
_HEADING = re.compile(r"(item|product|basket|order|transaction)s?(id|\d*)")
# In fewer lines than this, a first item may well not come again in another place.
_ROWS_TO_SUSPECT_IDS = 8
# Where fewer baskets than this share no item with any other, a first row like that stands out.
_RARELY_APART = 0.01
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
        baskets = table.keys["basket"]

        def place(code: int) -> str:
            return f'{table.name}, basket "{baskets.distinct[code]}"'

        return cls(table.name, baskets.codes, table.keys["item"], place, dict(table.notes))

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


def read_purchases(path: PathLike, layout: str | None = None, **table_options: Any) -> Purchases:
    options = TableOptions(**table_options)
    if layout is not None:
        check_choice("layout", layout, BASKET_LAYOUTS)
    elif options.columns is not None:
        layout = "long"

    def choose_separator(lines: Sequence[str]) -> str:
        if layout == "long":
            return even_separator(lines)
        # In a spreadsheet's file, "whole milk" alone on a line is one item.
        return commonest_separator(lines, "," if is_sheet(path) else SPACES)

    with open_rows(path, options, choose_separator) as rows:
        if layout != "long":
            _check_lists_items(rows, labelled=layout == "labelled")
        layout = layout or _layout(rows)
        if layout == "long":
            found = Purchases.from_table(table_from_rows(rows, BASKET_ROLES, options))
        else:
            refuse_options({"columns": options.columns}, "baskets that are one a line")
            found = _read_lines(rows, options.header, labelled=layout == "labelled")
    found.notes["layout"] = layout
    return found


def _check_lists_items(rows: Rows, labelled: bool) -> None:
    first, *below = (list(filter(None, row.cells[labelled:])) for row in rows.head)
    line, cells = rows.head[-1]
    if _LIST.match(cells[0]):
        raise rows.error(line, "this is a list in brackets; write the bare items, as in tea,milk")
    is_grid = len({len(row.cells) for row in rows.head}) == 1
    for line, cells in rows.head if is_grid else ():
        if cells[-1] in _MISSING and cells[-2:-1] == cells[-1:]:
            raise rows.error(line, f'the row is padded with "{cells[-1]}"; leave those cells empty')
    marks = {cell for cells in below for cell in cells}
    repeats = any(len(cells) > len(set(cells)) for cells in below)
    if len(marks) <= 2 < len(first) and repeats and marks.isdisjoint(first):
        raise InputError(
            f"{rows.name} has a column for each item, marked {' or '.join(sorted(marks))}; "
            "list each basket's items by name, or read the table as kind matrix"
        )


def _layout(rows: Rows) -> str:
    if any(names_roles(row.cells, BASKET_ROLES) for row in rows.head[:_ROWS_TO_SUSPECT_IDS]):
        return "long"
    if _are_plain_lines([row.cells for row in rows.head[rows_above_gap(rows.head) :]]):
        return "lines"
    raise InputError(
        f"{rows.name}: say how the baskets are laid out: "
        f"{option('layout', 'lines')} (one basket a line), "
        "labelled (the same, after the basket's id) or long (a basket and an item on each row)"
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


def _read_lines(rows: Rows, header: bool | None, labelled: bool) -> Purchases:
    first = rows.head[0]
    judged = header is None
    if header is None:
        named = [_HEADING.fullmatch(plain_name(cell)) for cell in first.cells[labelled:]]
        later = {cell for row in rows.head[1:] for cell in row.cells}
        header = bool(named) and all(named) and later.isdisjoint(first.cells)
    start = Start(0, first, header)
    lists = ((line, list(filter(None, cells[labelled:]))) for line, cells in rows.each(header))
    found = Purchases.from_lists(rows.name, "line", lists)
    if judged and not header and _opens_apart(found, rows_above_gap(rows.head)):
        raise rows.error(first.line, f"this could be a title or a basket; {ASK_HEADER}")
    found.notes.update(layout_notes(rows, start))
    return found


def _opens_apart(found: Purchases, above_gap: int) -> bool:
    """Whether the top shares no item with the rest, and a blank line or that alone marks it out."""
    codes, at_top = found.items.codes, found.baskets < max(above_gap, 1)
    below = np.bincount(codes[~at_top], minlength=len(found.items.distinct))
    if below[codes[at_top]].any() or not at_top.any():
        return False
    shares = np.bincount(found.baskets, below[codes] > 1)[1:] > 0
    return bool(above_gap or (len(shares) > 2 and shares.mean() > 1 - _RARELY_APART))
