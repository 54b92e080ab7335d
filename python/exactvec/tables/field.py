"""One column of a table of any size, such as the texts of a CSV corpus."""

from collections.abc import Iterator, Sequence

from exactvec.support.types import PathLike
from exactvec.tables.header import find_start
from exactvec.tables.options import TableOptions
from exactvec.tables.roles import column_index, has_headings
from exactvec.tables.rows import open_rows
from exactvec.tables.separator import MARKS, even_separator, split_sample


def read_field(path: PathLike, field: str, encoding: str = TableOptions.encoding) -> Iterator[str]:
    """Stream the cells under the heading `field`. No line is a comment, and a cell may be empty."""

    def separator_of_header(lines: Sequence[str]) -> str:
        # Prose is full of commas and spaces, so only the header can be trusted.
        for line in lines:
            for mark in (",", *MARKS):
                if any(has_headings(cells, [field]) for cells in split_sample([line], mark)):
                    return mark
        return even_separator(lines)

    options = TableOptions([field], header=True, comments=False, encoding=encoding)
    with open_rows(path, options, separator_of_header) as rows:
        start = find_start(rows, options, lambda cells: False)
        width = len(start.row.cells)
        place = column_index(field, start.row.cells, width, rows.name)
        for row in rows.each(start.first_data):
            rows.check_width(row, width)
            yield row.cells[place] if place < len(row.cells) else ""
