"""A table found in its source: its headings, its width, and its rows of data."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

from exactvec.support.errors import InputError, option
from exactvec.tables.arrays import banner_format, file_format
from exactvec.tables.frames import BATCH_ROWS, Frame, frame_of, json_frame, parquet_frame
from exactvec.tables.numbers import is_name, is_number
from exactvec.tables.options import TableOptions, is_path, refuse_options
from exactvec.tables.roles import has_headings, listed, named_columns, plain_name
from exactvec.tables.rows import Batch, Row, Rows, open_rows
from exactvec.tables.separator import even_separator, split_sample

ASK_HEADER = f"pass {option('header', True)} or {option('header', False)}"
_JSON_RECORD = re.compile(r'\s*\[?\s*\{\s*"')
ASK_TITLE = "if it is a title, start it with '# '"


@dataclass(frozen=True)
class Sheet:
    """In text, `start` is the table's first row in `source.head`: its header, if `is_headed`."""

    source: Rows | Frame
    options: TableOptions
    headings: list[str] | None
    width: int
    start: int = 0
    is_headed: bool = False

    @property
    def top(self) -> list[Row]:
        """The first rows of data."""
        return self.source.head[self.start + self.is_headed :]

    @property
    def is_text(self) -> bool:
        return isinstance(self.source, Rows)

    def sample(self, place: int) -> list[str]:
        """The first cells of a column that are not empty."""
        return [cell for row in self.top for cell in row.cells[place : place + 1] if cell]

    def holds(self, place: int, test: Callable[[str], Any]) -> bool:
        return bool(cells := self.sample(place)) and all(map(test, cells))

    def place(self, column: str | int) -> int:
        """That of a column given by a frame's own label, by heading, or by number from 1."""
        name, headings = self.source.name, self.headings or []
        if isinstance(self.source, Frame) and self.source.labels.count(column) == 1:
            return self.source.labels.index(column)
        for form in (str, plain_name) if isinstance(column, str) else ():
            forms, wanted = list(map(form, headings)), form(str(column))
            if (count := forms.count(wanted)) > 1:
                raise InputError(f'{name} has {count} columns headed "{column}"; give its number')
            if count:
                return forms.index(wanted)
        if str(column).isdecimal() and 1 <= int(column) <= self.width:
            return int(column) - 1
        known = listed(headings) or f"1 to {self.width}"
        raise InputError(f'{name} has no column "{column}"; its columns are {known}')

    def called(self, place: int) -> str:
        has_heading = self.headings and self.headings[place]
        return f'"{has_heading:.40}"' if has_heading else f"column {place + 1}"

    @property
    def places(self) -> list[int]:
        """Those of the columns that the user named, or else of all."""
        return list(map(self.place, self.options.columns or ())) or list(range(self.width))

    def batches(self, places: Sequence[int]) -> Iterator[Batch]:
        """Some rows' line numbers, and those columns."""
        if isinstance(self.source, Frame):
            return self.source.read(places, BATCH_ROWS)
        batches = self.source.batches(self.start + self.is_headed, self.width)
        return ((lines, [cells[place] for place in places]) for lines, cells in batches)

    def notes(self) -> dict[str, Any]:
        notes = {
            "header": listed(self.headings or ()) if self.is_headed else None,
            "title lines skipped": self.start,
            "comment lines skipped": self.source.lines.comment_count if self.is_text else 0,  # type: ignore[union-attr]
        }
        return {name: value for name, value in notes.items() if value}


@contextmanager
def open_table(
    source: Any,
    options: TableOptions,
    choose_separator: Callable[[Sequence[str]], str] = even_separator,
) -> Iterator[Rows | Frame]:
    """Delimited text, JSON Lines, Parquet, a data frame, an array, or a list of tuples."""
    unused = {"separator": options.separator, "comments": options.comments or None}
    with ExitStack() as opened:
        if is_path(source) and not Path(source).is_dir() and file_format(source) != "parquet":
            rows = opened.enter_context(open_rows(source, options, choose_separator))
            if not _JSON_RECORD.match("".join(rows.sample[:1])):
                yield rows
                return
            frame = json_frame(rows)
        else:
            frame = parquet_frame(source) if is_path(source) else frame_of(source)
            unused["encoding"] = (
                None if options.encoding == TableOptions.encoding else options.encoding
            )
        is_so_already = options.header == (_frame_headings(frame) is not None)
        refuse_options(unused | {"header": None if is_so_already else options.header}, frame.name)
        yield frame


def _frame_headings(frame: Frame) -> list[str] | None:
    """Less those that pandas and Polars make up where a file has none."""
    texts = [re.sub(r"^(Unnamed: |column_)\d+$", "", str(label)) for label in frame.labels]
    return texts if any(texts) and not counts_from_zero(texts) else None


def counts_from_zero(cells: Sequence[str]) -> bool:
    return all(cell == str(place) for place, cell in enumerate(cells))


def rows_above_gap(head: Sequence[Row]) -> int:
    """How many rows stand above the only blank line, if that is near the top, or else 0."""
    gaps = [i for i in range(1, len(head)) if head[i].line > head[i - 1].line + 1]
    return gaps[0] if len(gaps) == 1 and 2 * gaps[0] < len(head) else 0


def heads_numbers(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row holds only names, and one of them stands above a column of numbers."""
    if not row.cells[0] and counts_from_zero(row.cells[1:]):  # pandas writes `,0,1`.
        return True
    if any(map(is_number, row.cells)):
        return False
    columns = zip_longest(row.cells, *(other.cells for other in below), fillvalue="")
    return any(
        is_name(cell) and any(column) and all(map(is_number, filter(None, column)))
        for cell, *column in columns
    )


def find_sheet(
    source: Rows | Frame,
    options: TableOptions,
    is_known: Callable[[list[str]], bool] = lambda cells: False,
    looks_like_header: Callable[[Row, Sequence[Row]], bool] = heads_numbers,
) -> Sheet:
    """The header is a row of known headings, or else a first row that looks like one."""
    if isinstance(source, Frame):
        return Sheet(source, options, _frame_headings(source), len(source.labels))
    head, names = source.head, named_columns(options.columns)
    if found := banner_format("".join(source.sample).encode()):  # A pipe is seen only here.
        raise source.error(1, f"this is no table; pass {option('format', found)}")
    if names and options.header is False:
        raise InputError(f"with {option('header', False)}, give columns by number")
    is_known = (lambda cells: has_headings(cells, names)) if names else is_known
    width = Counter(len(row.cells) for row in head).most_common(1)[0][0]
    for index, (line, cells) in enumerate(head if options.header is not False else ()):
        if is_known(cells):
            widths = [len(row.cells) for row in head[:index]]
            if max(widths, default=0) < len(cells) or head[index - 1].line + 1 < line:
                return Sheet(source, options, cells, len(cells), index, True)
            if names or width not in widths[:-1]:
                advice = (
                    f"remove the lines above it or, if it is data, pass {option('header', False)}"
                )
                raise source.error(line, f"this looks like the header; {advice}")

    start = next(i for i, row in enumerate(head) if not _is_title(row, width))
    is_headed = bool(options.header or names)
    if options.header is None and not names:
        wide = next(i for i in range(start, len(head)) if len(head[i].cells) >= width)
        heading = [i for i in (wide, start) if looks_like_header(head[i], head[i + 1 :])]
        start, is_headed = [*heading, start][0], bool(heading)
    _check_start(source, start, is_headed, width)
    cells = head[start].cells
    headings = cells if is_headed else None
    if options.header is None and not is_headed:  # NumPy and SNAP write it as a comment.
        for noted in split_sample(source.lines.opening_comments[-1:], source.separator):
            if is_known(noted) and len(noted) == width:
                headings = list(map(str.strip, noted))
    return Sheet(source, options, headings, len(cells), start, is_headed)


def _is_title(row: Row, width: int) -> bool:
    return len(row.cells) != width and (len(row.cells) == 1 or row.cells[0].startswith("#"))


def _check_start(rows: Rows, start: int, is_headed: bool, width: int) -> None:
    """A row that is unlike those below it may be a title, or a row that has lost some cells."""
    first, above = rows.head[start], rows.head[start - 1]
    is_apart = rows_above_gap(rows.head) > start
    lacks_corner = is_headed and not is_apart  # R writes no heading above the row names.
    if len(first.cells) + lacks_corner < width or (
        len(first.cells) > width and is_apart > is_headed
    ):
        odd = first
    elif start and above.line + 1 == first.line and not is_headed and above.cells[0][0] != "#":
        odd = above
    else:
        return
    fields = f"{len(odd.cells)} field{'s' * (len(odd.cells) > 1)}"
    raise rows.error(
        odd.line, f"{fields}, but the rows below have {width}; {ASK_TITLE}{rows.if_ragged}"
    )
