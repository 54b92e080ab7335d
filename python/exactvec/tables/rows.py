"""A file as rows of cells, each with its line number."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import accumulate, chain, islice
from typing import IO, NamedTuple

import numpy as np

from exactvec.support.errors import InputError
from exactvec.support.files import display_name, open_text
from exactvec.support.types import Array, PathLike
from exactvec.tables.lines import Lines, lines_of
from exactvec.tables.options import TableOptions
from exactvec.tables.separator import (
    COLONS,
    MARKS,
    SAMPLE_CHARACTERS,
    SEPARATORS,
    SPACES,
    even_separator,
    long_cells,
    plain_columns,
    splitter,
)

# Enough to see past a title; the separator and the header are judged from these.
HEAD_ROWS = 64
# Small batches stay in the cache and seldom wake the garbage collector.
BATCH_CELLS = 1024
# A cell takes some 60 bytes of memory, however short it is.
MAX_ROW_CELLS = 4_000_000

Batch = tuple[Array, list[list[str]]]
"""Some rows' line numbers, and their stripped cells, column by column."""


class Row(NamedTuple):
    """A row that is not blank, with its cells stripped and no empty cell at its end."""

    line: int
    cells: list[str]


class Rows:
    """The rows of an open file: `head` to judge its layout from, then one pass over them all."""

    unit = "line"
    # What a reader would add to the refusal of a row with too many or too few cells.
    if_ragged = ""

    def __init__(
        self,
        file: IO[str],
        name: str,
        options: TableOptions,
        choose_separator: Callable[[Sequence[str]], str],
    ) -> None:
        self.name = name
        self.lines = Lines(file, name, options.comments)
        self.separator = _given_separator(options.separator) or choose_separator(self._sample())

    @cached_property
    def head(self) -> list[Row]:
        if head := list(islice(self.peek(), HEAD_ROWS)):
            return head
        raise InputError(f"{self.name} has no rows")

    def peek(self) -> Iterator[Row]:
        """The rows, which are held so that they can be read again."""
        return self._rows(self.lines.peek(), 1)

    def error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.name}, line {line}: {message}")

    def each(self, start: int = 0) -> Iterator[Row]:
        """Every row from `head[start]` on."""
        for line, _ in self.head[start : start + 1]:
            yield from self._rows(self.lines.read_from(line), line)

    def batches(self, start: int, width: int) -> Iterator[Batch]:
        """The same rows, quicker, each filled up to `width` cells."""
        if start == len(self.head):
            return
        line = self.head[start].line
        chunks = self.lines.read_from(line)
        for chunk in chunks:
            if '"' in chunk:  # A quoted cell may run on into the next chunk.
                yield from self._parsed_batches(chain([chunk], chunks), line, width)
            elif len(chunk) < MAX_ROW_CELLS and (
                columns := plain_columns(chunk, self.separator, width)
            ):
                yield np.arange(line, line + len(columns[0])), columns
            else:
                yield from self._parsed_batches([chunk], line, width)
            line += chunk.count("\n")

    def check_width(self, row: Row, width: int) -> None:
        if len(row.cells) > width:
            problem = f"{len(row.cells)} fields, but the table's first row has {width}"
            raise self.error(row.line, problem + self.if_ragged)

    def _rows(self, chunks: Iterable[str], line: int) -> Iterator[Row]:
        for lines, rows in self._parse(chunks, line, 1):
            yield from _tidy(lines, rows) if rows[0] else ()

    def _parsed_batches(self, chunks: Iterable[str], line: int, width: int) -> Iterator[Batch]:
        for lines, rows in self._parse(chunks, line, max(BATCH_CELLS // width, 1)):
            if set(map(len, rows)) != {width} or not all(row[0].strip() for row in rows):
                for number, raw in zip(lines, rows, strict=True):
                    # It would pass for a row with an empty key, and be skipped.
                    if len(raw) == 1 < width and any(m in raw[0].strip() for m in (*MARKS, SPACES)):
                        problem = f"1 field, but the table has {width}; give it their separator"
                        raise self.error(
                            number, f"{problem} or, if it is a note, start it with '# '"
                        )
                filled = list(_tidy(lines, rows))
                for row in filled:
                    self.check_width(row, width)
                lines = [row.line for row in filled]
                rows = [row.cells + [""] * (width - len(row.cells)) for row in filled]
            if rows:
                cells = [cell.strip(" \t") for row in rows for cell in row]
                yield np.array(lines), [cells[place::width] for place in range(width)]

    def _parse(
        self, chunks: Iterable[str], line: int, count: int
    ) -> Iterator[tuple[Sequence[int], list[list[str]]]]:
        """`count` rows at a time, as the csv module gives them, with their line numbers."""
        reader = splitter(lines_of(map(self._checked, chunks)), self.separator, strict=True)
        while True:
            first = line + reader.line_num
            rows: list[list[str]] = []
            try:
                rows.extend(islice(reader, count))
            except csv.Error as error:
                problem = 'a quote is not closed at the end of its field; write 5" as "5"""'
                raise self.error(_first_lines(first, rows)[-1], problem) from error
            if not rows:
                return
            one_line_each = line + reader.line_num - first == len(rows)
            lines = range(first, first + len(rows))
            yield lines if one_line_each else _first_lines(first, rows)[:-1], rows

    def _checked(self, chunk: str) -> str:
        for line in chunk.split("\n") if len(chunk) > MAX_ROW_CELLS else ():
            if line.count(self.separator) >= MAX_ROW_CELLS:
                raise InputError(
                    f"{self.name}: the row that starts {line[:20]!r} runs past "
                    f"the limit of {MAX_ROW_CELLS:,} fields"
                )
        return chunk

    def _sample(self) -> list[str]:
        sample, size = [], 0
        for line in filter(str.strip, lines_of(self.lines.peek())):
            sample.append(line)
            size += len(line)
            if len(sample) == HEAD_ROWS or size > SAMPLE_CHARACTERS:
                break
        return sample


@contextmanager
def open_rows(
    path: PathLike,
    options: TableOptions,
    choose_separator: Callable[[Sequence[str]], str] = even_separator,
) -> Iterator[Rows]:
    """Open a file, compressed or not; `-` is standard input."""
    with long_cells(), open_text(path, options.encoding) as file:
        yield Rows(file, display_name(path), options, choose_separator)


def _given_separator(name: str | None) -> str | None:
    separator = SEPARATORS.get(name or "", name)
    if (
        separator is not None
        and separator != COLONS
        and (len(separator) != 1 or separator in '"\r\n')
    ):
        raise InputError(
            f"separator must be one character, :: or {', '.join(SEPARATORS)}; got {name!r}"
        )
    return separator


def _first_lines(first: int, rows: list[list[str]]) -> list[int]:
    """Where each row starts, and the next one; a quoted cell can span lines."""
    return list(accumulate((1 + "".join(row).count("\n") for row in rows), initial=first))


def _tidy(lines: Iterable[int], rows: list[list[str]]) -> Iterator[Row]:
    for line, row in zip(lines, rows, strict=True):
        cells = [cell.strip(" \t") for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(line, cells)
