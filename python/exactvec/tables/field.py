"""One column of a table, streamed: the texts or the tokens of a corpus."""

import io
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import islice
from typing import Any

from exactvec.support.files import named_suffix
from exactvec.tables.frames import Frame
from exactvec.tables.options import TableOptions
from exactvec.tables.roles import has_headings
from exactvec.tables.rows import HEAD_ROWS, Rows
from exactvec.tables.separator import MARKS, even_separator, split_sample
from exactvec.tables.sheet import Sheet, find_sheet, open_table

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
    with (
        nullcontext(Rows(source, name, options, separator_of_header))
        if isinstance(source, io.TextIOWrapper)
        else open_table(source, options, separator_of_header)
    ) as rows:
        if isinstance(rows, Frame):
            for _, (cells,) in rows.read([find_sheet(rows, options).place(field)], _BATCH_ROWS):
                yield from cells.to_pylist()
            return
        # A number may be a column's place, and then also a cell of any row.
        top = islice(rows.peek(), 1 if field.isdecimal() else HEAD_ROWS)
        named = next((row for row in top if has_headings(row.cells, [field])), None)
        start, headings = named or max(rows.head[:2], key=lambda row: len(row.cells) > 1)
        width, place = len(headings), Sheet(rows, options, headings, len(headings)).place(field)
        for line, row in islice(rows.parse(rows.lines.read_from(start), start, width), 1, None):
            yield "".join(rows.fitted(line, row, width)[place : place + 1])
