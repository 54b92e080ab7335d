"""Where a table starts, and whether it has a header."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from exactvec.support.errors import InputError, option
from exactvec.tables.numbers import is_name, is_number
from exactvec.tables.options import TableOptions
from exactvec.tables.roles import has_headings, named_columns
from exactvec.tables.rows import Row, Rows

ASK_HEADER = f"pass {option('header', True)} or {option('header', False)}"
ASK_TITLE = "if it is a title, start it with '# '"


@dataclass(frozen=True)
class Start:
    """The table's first row: its place in the head, and whether it is a header."""

    index: int
    row: Row
    is_header: bool

    @property
    def first_data(self) -> int:
        return self.index + self.is_header


def counts_from_zero(cells: Sequence[str]) -> bool:
    """pandas heads columns so when they have no names."""
    return all(cell == str(place) for place, cell in enumerate(cells))


def rows_above_gap(head: Sequence[Row]) -> int:
    """How many rows stand above the only blank line, if that is near the top, or else 0."""
    gaps = [i for i in range(1, len(head)) if head[i].line > head[i - 1].line + 1]
    return gaps[0] if len(gaps) == 1 and 2 * gaps[0] < len(head) else 0


def heads_numbers(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row holds only names, and one of them stands above a column of numbers."""
    if not row.cells[0] and counts_from_zero(row.cells[1:]):  # `,0,1` is a header as well.
        return True
    if not below or any(map(is_number, row.cells)):
        return False
    return any(
        is_name(cell) and all(index < len(cells) and is_number(cells[index]) for _, cells in below)
        for index, cell in enumerate(row.cells)
    )


def find_start(
    rows: Rows,
    options: TableOptions,
    is_known_header: Callable[[list[str]], bool],
    looks_like_header: Callable[[Row, Sequence[Row]], bool] = heads_numbers,
) -> Start:
    """Pass over a title, if there is one, and judge the first row."""
    head, names = rows.head, named_columns(options.columns)
    if names and options.header is False:
        raise InputError(
            f'with {option("header", False)}, give columns by number, not as "{names[0]}"'
        )
    width = Counter(len(row.cells) for row in head).most_common(1)[0][0]
    if options.header is not False:
        is_known = (lambda cells: has_headings(cells, names)) if names else is_known_header
        if start := _known_header(rows, is_known, width, is_certain=bool(names)):
            return start
    index = next(i for i, row in enumerate(head) if not _is_title(row, width))
    is_header = options.header
    if is_header is None:
        # A title may have several cells, if a wider header follows it.
        wide = next(i for i in range(index, len(head)) if len(head[i].cells) >= width)
        for place in (wide, index):
            if not names and looks_like_header(head[place], head[place + 1 :]):
                return _checked(rows, Start(place, head[place], True), width)
        is_header = bool(names)
    return _checked(rows, Start(index, head[index], is_header), width)


def _known_header(
    rows: Rows, is_known: Callable[[list[str]], bool], width: int, is_certain: bool
) -> Start | None:
    for index, row in enumerate(rows.head):
        if is_known(row.cells):
            above = rows.head[:index]
            if _is_preamble(above, row):
                return Start(index, row, True)
            if is_certain or all(len(other.cells) != width for other in above[:-1]):
                advice = f"remove the lines above it, or pass {option('header', False)}"
                raise rows.error(row.line, f"this looks like the header; {advice}")
    return None


def _checked(rows: Rows, start: Start, width: int) -> Start:
    """A row that is unlike those below it may be a title, or a row that has lost some cells."""
    first, above = start.row, rows.head[start.index - 1]
    is_apart = rows_above_gap(rows.head) > start.index
    # R writes no heading above the row names.
    lacks_corner = start.is_header and len(first.cells) + 1 == width and not is_apart
    is_narrow = len(first.cells) < width and not lacks_corner
    if is_narrow or (len(first.cells) > width and is_apart and not start.is_header):
        raise _unlike_the_rest(rows, first, width)
    touches = start.index and above.line + 1 == first.line
    if touches and not start.is_header and not above.cells[0].startswith("#"):
        raise _unlike_the_rest(rows, above, width)
    return start


def _unlike_the_rest(rows: Rows, row: Row, width: int) -> InputError:
    fields = f"{len(row.cells)} field{'s' * (len(row.cells) > 1)}"
    return rows.error(row.line, f"{fields}, but the rows below have {width}; {ASK_TITLE}")


def _is_title(row: Row, width: int) -> bool:
    return len(row.cells) != width and (len(row.cells) == 1 or row.cells[0].startswith("#"))


def _is_preamble(above: Sequence[Row], header: Row) -> bool:
    """Titles are narrower than the header, or end in a blank line."""
    return (
        all(len(row.cells) < len(header.cells) for row in above) or above[-1].line + 1 < header.line
    )
