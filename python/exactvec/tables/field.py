"""One column of a table, streamed: the texts or the tokens of a corpus."""

from collections.abc import Iterator, Sequence
from typing import Any

from exactvec.tables.frames import Frame
from exactvec.tables.options import TableOptions
from exactvec.tables.roles import has_headings
from exactvec.tables.separator import MARKS, even_separator, split_sample
from exactvec.tables.sheet import find_sheet, open_table

# A cell may be a whole document.
_BATCH_ROWS = 1024


def read_field(source: Any, field: str, encoding: str = TableOptions.encoding) -> Iterator[Any]:
    """The cells under the heading `field`. In text, no line is a comment and a cell may be empty.

    A Parquet file or a data frame gives its values as they are: lists, numbers, None or NaN too.
    """

    def separator_of_header(lines: Sequence[str]) -> str:
        # Prose is full of commas and spaces, so only the header can be trusted.
        for line in lines:
            for mark in (",", *MARKS):
                if any(has_headings(cells, [field]) for cells in split_sample([line], mark)):
                    return mark
        return even_separator(lines)

    options = TableOptions([field], header=True, comments=False, encoding=encoding)
    with open_table(source, options, separator_of_header) as rows:
        sheet = find_sheet(rows, options)
        place = sheet.place(field)
        if isinstance(rows, Frame):
            for (cells,) in rows.read([place], _BATCH_ROWS):
                yield from cells if isinstance(cells, list) else cells.tolist()
            return
        for row in rows.each(sheet.start + 1):
            rows.check_width(row, sheet.width)
            yield row.cells[place] if place < len(row.cells) else ""
