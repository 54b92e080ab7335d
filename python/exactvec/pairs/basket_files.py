"""Baskets in files: one a line, or one row for each item."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from exactvec.support.errors import InputError, check_choice
from exactvec.support.types import Array, PathLike
from exactvec.tables.columns import KeyCollector, Keys, Table
from exactvec.tables.header import ASK_HEADER, Role, Start, names_roles, plain_name
from exactvec.tables.numbers import is_number
from exactvec.tables.rows import Row, Rows, TableOptions, open_rows, refuse_options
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
        is_sheet = {".csv", ".tsv"} & {suffix.lower() for suffix in Path(path).suffixes}
        return commonest_separator(lines, "," if is_sheet else SPACES)

    with open_rows(path, options, choose_separator) as rows:
        layout = layout or _layout(rows)
        if layout == "long":
            found = Purchases.from_table(table_from_rows(rows, BASKET_ROLES, options))
        else:
            refuse_options({"columns": options.columns}, "baskets that are one a line")
            found = _read_lines(rows, options.header, labelled=layout == "labelled")
    found.notes["layout"] = layout
    return found


def _layout(rows: Rows) -> str:
    if any(names_roles(row.cells, BASKET_ROLES) for row in rows.head[:_ROWS_TO_SUSPECT_IDS]):
        return "long"
    if _are_plain_lines([row.cells for row in rows.head[_title_rows(rows.head) :]]):
        return "lines"
    raise InputError(
        f"{rows.name}: say how the baskets are laid out: --layout lines (one basket a line), "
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


def _title_rows(head: Sequence[Row]) -> int:
    """How many rows stand above the only blank line."""
    gaps = [i for i in range(1, len(head)) if head[i].line > head[i - 1].line + 1]
    return gaps[0] if len(gaps) == 1 and 2 * gaps[0] < len(head) else 0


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
    if judged and not header and (above := _title_rows(rows.head)):
        in_title = found.baskets < above
        if not np.isin(found.items.codes[in_title], found.items.codes[~in_title]).any():
            raise rows.error(first.line, f"this could be a title or a basket; {ASK_HEADER}")
    found.notes.update(layout_notes(rows, start))
    return found
