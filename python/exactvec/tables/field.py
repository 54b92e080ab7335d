"""One column of a table, streamed: the texts or the tokens of a corpus."""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from typing import Any

from exactvec.support.files import named_suffix
from exactvec.tables.frames import Frame
from exactvec.tables.lines import lines_of
from exactvec.tables.options import TableOptions
from exactvec.tables.roles import column_index, has_headings
from exactvec.tables.rows import HEAD_ROWS, Row, Rows
from exactvec.tables.separator import MARKS, even_separator, long_cells, split_sample, splitter
from exactvec.tables.sheet import find_sheet, open_table

# A cell may be a whole document.
_BATCH_ROWS = 1024


def read_field(source: Any, field: str, name: str = "") -> Iterator[Any]:
    """The cells under the heading `field`, in a table or in the open text file called `name`.

    In text, no line is a comment, and only a blank line is no row. A Parquet file or a data frame
    gives its values as they are: lists, numbers, None or NaN too.
    """
    marks = (*("\t" * (named_suffix(name) == ".tsv")), ",", *MARKS)

    def separator_of_header(lines: Sequence[str]) -> str:
        # Prose is full of commas and spaces, so only the header can be trusted.
        for line in lines:
            for mark in marks:
                if any(has_headings(cells, [field]) for cells in split_sample([line], mark)):
                    return mark
        return even_separator(lines)

    options = TableOptions([field], header=True, comments=False)
    with ExitStack() as stack:
        stack.enter_context(long_cells())
        if isinstance(source, io.TextIOWrapper):
            rows: Rows | Frame = Rows(source, name, options, separator_of_header)
        else:
            rows = stack.enter_context(open_table(source, options, separator_of_header))
        if isinstance(rows, Frame):
            for (cells,) in rows.read([find_sheet(rows, options).place(field)], _BATCH_ROWS):
                yield from cells if isinstance(cells, list) else cells.tolist()
            return
        line, headings = _header(rows, field)
        place = column_index(field, headings, len(headings), rows.name)
        for row in islice(_rows(rows, line, len(headings)), 1, None):
            if any(map(str.strip, row.cells[len(headings) :])):
                rows.check_width(row, len(headings))
            yield row.cells[place].strip(" \t") if place < len(row.cells) else ""


def _header(rows: Rows, field: str) -> Row:
    """The first row with that heading, or else the first that is not a title."""
    top = enumerate(islice(lines_of(rows.lines.peek()), HEAD_ROWS), 1)
    head = [
        Row(line, list(map(str.strip, cells)))
        for line, text in top
        for cells in split_sample([text], rows.separator)
    ] or rows.head
    # A number may be a column's place, and then also a cell of any row.
    named = (
        row for row in head[: 1 if field.isdecimal() else None] if has_headings(row.cells, [field])
    )
    wide = (row for row in head[:2] if len(row.cells) > 1)
    return next(chain(named, wide, head))


def _rows(rows: Rows, line: int, width: int) -> Iterator[Row]:
    """Many TSV files quote nothing. From a quote that shows it, quotes are ordinary characters."""
    lines = lines_of(rows.lines.read_from(line))
    taken: list[str] = []

    def take(text: str) -> str:
        taken.append(text)
        return text

    reader = splitter(map(take, lines), rows.separator, strict=True)
    while True:
        try:
            if (cells := next(reader, None)) is None:
                return
        except csv.Error:
            cells = None
        is_odd = cells is None or (width > 1 and (len(taken) > 1 or len(cells) != width))
        if is_odd and rows.separator == "\t" and _are_whole_rows(taken, width):
            break
        if cells is None:
            raise rows.error(
                line, 'a quote is not closed at the end of its field; write 5" as "5"""'
            )
        if taken[0].strip(" \n"):
            yield Row(line, cells)
        line += len(taken)
        taken.clear()
    for number, text in enumerate(chain(taken, lines), line):
        if text.strip(" \n"):
            yield Row(number, text.removesuffix("\n").split("\t"))


def _are_whole_rows(lines: list[str], width: int) -> bool:
    """A later line that starts with a tab is likelier to be an indented line of a quoted cell."""
    filled = [line for line in lines if line.strip()]
    is_indented = any(line[0] == "\t" for line in filled[1:])
    return bool(filled) and not is_indented and all(f.count("\t") == width - 1 for f in filled)
