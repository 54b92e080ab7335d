"""A file as rows of cells, each with its line number."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, islice, tee
from typing import IO, NamedTuple

import numpy as np

from exactvec.support.errors import InputError
from exactvec.support.files import display_name, open_text
from exactvec.support.types import Array, PathLike
from exactvec.tables.cells import Cells, from_texts
from exactvec.tables.lines import Lines, lines_of
from exactvec.tables.options import TableOptions
from exactvec.tables.separator import (
    COLONS,
    MARKS,
    SAMPLE_CHARACTERS,
    SEPARATORS,
    SPACES,
    csv,
    even_columns,
    even_separator,
    splitter,
)

# Enough to see past a title; the separator and the header are judged from these.
HEAD_ROWS = 64
BATCH_CELLS = 1 << 16
# A cell takes some 60 bytes of memory, however short it is.
MAX_ROW_CELLS = 4_000_000

Batch = tuple[Array, list[Cells]]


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
        self.sample: list[str] = []
        for line in islice(filter(str.strip, lines_of(self.lines.peek())), HEAD_ROWS):
            self.sample.append(line)
            if sum(map(len, self.sample)) > SAMPLE_CHARACTERS:
                break
        self.separator = _given_separator(options.separator) or choose_separator(self.sample)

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
        """The same rows, quicker: some lines' numbers, and `width` columns of their cells."""
        for line, _ in self.head[start : start + 1]:
            for chunk in (chunks := self.lines.read_from(line)):
                if columns := even_columns(self._checked(chunk), self.separator, width):
                    yield np.arange(line, line := line + len(columns[0])), columns
                    continue
                # A quoted cell may run on into the next chunk.
                rest = chain([chunk], chunks if '"' in chunk else ())
                yield from self._batched(self.parse(rest, line, width), width)
                line += chunk.count("\n")

    def parse(
        self, chunks: Iterable[str], line: int, width: int
    ) -> Iterator[tuple[int, list[str]]]:
        """Many TSV files quote nothing. From a row that shows it, a quote is a plain character."""
        texts, again = tee(lines_of(map(self._checked, chunks)))
        reader, first = splitter(texts, self.separator, strict=True), line
        try:
            for cells, text in zip(reader, again, strict=False):
                end = first + reader.line_num
                if (end > line + 1 or len(cells) != width) and '"' in text:
                    taken = [text, *islice(again, end - line - 1)]
                    if width > 1 and _are_tabbed_rows(taken, width, self.separator):
                        break
                if len(cells) > 1 or text.strip(" \n"):
                    yield line, cells
                line = end
            else:
                return
        except csv.Error as error:
            taken = list(islice(again, first + reader.line_num - line))
            if not _are_tabbed_rows(taken, width, self.separator):
                problem = 'a quote is not closed at the end of its field; write 5" as "5"""'
                raise self.error(line, problem) from error
        del texts, reader  # Or else `tee` would keep every line for them.
        rest = enumerate(chain(taken, again), line)
        yield from ((at, text[:-1].split("\t")) for at, text in rest if text.strip(" \n"))

    def fitted(self, line: int, cells: list[str], width: int) -> list[str]:
        """Exactly `width` cells, or none for a blank row."""
        if len(cells := _tidy(cells)) > width:
            problem = f"{len(cells)} fields, but the table's first row has {width}"
            raise self.error(line, problem + self.if_ragged)
        return cells and cells + [""] * (width - len(cells))

    def _rows(self, chunks: Iterable[str], line: int) -> Iterator[Row]:
        width = 1 + max((text.count("\t") for text in self.sample), default=0)
        rows = (Row(number, _tidy(cells)) for number, cells in self.parse(chunks, line, width))
        return (row for row in rows if row.cells)

    def _batched(self, rows: Iterator[tuple[int, list[str]]], width: int) -> Iterator[Batch]:
        while True:
            lines, cells = [], []
            for line, row in rows:
                if len(row) != width or not row[0].strip():
                    # It would pass for a row with an empty key, and be skipped.
                    if len(row) == 1 and any(mark in row[0].strip() for mark in (*MARKS, SPACES)):
                        advice = "give it their separator or, if it is a note, start it with '# '"
                        raise self.error(line, f"1 field, but the table has {width}; {advice}")
                    if not (row := self.fitted(line, row, width)):
                        continue
                lines.append(line)
                cells += row
                if len(cells) >= BATCH_CELLS:
                    break
            if not lines:
                return
            if " " in (text := "".join(cells)) or "\t" in text:
                cells = [cell.strip(" \t") for cell in cells]
            yield np.array(lines), [from_texts(cells[place::width]) for place in range(width)]

    def _checked(self, chunk: str) -> str:
        for line in chunk.split("\n") if len(chunk) > MAX_ROW_CELLS else ():
            if line.count(self.separator) >= MAX_ROW_CELLS:
                problem = f"runs past the limit of {MAX_ROW_CELLS:,} fields"
                raise InputError(f"{self.name}: the row that starts {line[:20]!r} {problem}")
        return chunk


@contextmanager
def open_rows(
    path: PathLike,
    options: TableOptions,
    choose_separator: Callable[[Sequence[str]], str] = even_separator,
) -> Iterator[Rows]:
    """Open a file, compressed or not; `-` is standard input."""
    with open_text(path, options.encoding) as file:
        yield Rows(file, display_name(path), options, choose_separator)


def _given_separator(name: str | None) -> str | None:
    separator = SEPARATORS.get(name or "", name)
    if separator is None or separator == COLONS or re.fullmatch(r'[^"\r\n]', separator):
        return separator
    known = ", ".join(SEPARATORS)
    raise InputError(f"separator must be one character, :: or {known}; got {name!r}")


def _tidy(row: list[str]) -> list[str]:
    cells = [cell.strip(" \t") for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _are_tabbed_rows(lines: list[str], width: int, separator: str) -> bool:
    """A later line that starts with a tab is likelier to be an indented line of a quoted cell."""
    filled = [line for line in lines if line.strip()]
    is_indented = any(line[0] == "\t" for line in filled[1:])
    return separator == "\t" and not is_indented and {f.count("\t") + 1 for f in filled} == {width}
