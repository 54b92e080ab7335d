"""A file as rows of cells, each with its line number."""

import csv
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate, chain, islice
from operator import itemgetter
from typing import IO, Any, NamedTuple

from exactvec.support.errors import InputError
from exactvec.support.files import display_name, open_text
from exactvec.support.types import PathLike
from exactvec.tables.separator import SEPARATORS, even_separator, splitter

# Enough to see past a title; the separator and the header are judged from these.
HEAD_ROWS = 64
# Small batches stay in the cache and seldom wake the garbage collector.
BATCH_CELLS = 1024
CHUNK_CHARACTERS = 1 << 16
SAMPLE_CHARACTERS = 1 << 22
MAX_CELL_CHARACTERS = 1 << 26
# `# note` is a comment, and `#python` is an id.
_COMMENT = re.compile(r" *#+( |$)")
_OPENING_COMMENT = re.compile(r"%+( |$)|sep=.$")


@dataclass(frozen=True)
class TableOptions:
    """What a user can say about a table. None means: judge from the file.

    Attributes:
        columns: The columns to read, by name or by number from 1: a list, or "a,b".
        header: Whether the first row names the columns.
        separator: One character, or tab, comma, semicolon, pipe or space.
        comments: Whether lines that start with # are comments. By default `# note` is one.
    """

    columns: Sequence[str | int] | None = None
    header: bool | None = None
    separator: str | None = None
    comments: bool | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        if isinstance(self.columns, str):
            object.__setattr__(self, "columns", [name.strip() for name in self.columns.split(",")])


class Row(NamedTuple):
    """A row that is not blank, with its cells stripped and no empty cell at its end."""

    line: int
    cells: list[str]


class Rows:
    """The rows of an open file: `head` to judge its layout from, then one pass over them all."""

    def __init__(
        self,
        file: IO[str],
        name: str,
        options: TableOptions,
        choose_separator: Callable[[Sequence[str]], str],
    ) -> None:
        self.name = name
        self.comment_lines = 0
        self.last_opening_comment = ""
        self._comments = options.comments
        lines = self._lines(file)
        sample = self._sample(lines)
        self.separator = _given_separator(options.separator) or choose_separator(sample)
        self._reader = splitter(chain(sample, lines), self.separator, strict=True)
        self.head = list(islice(self._rest(), HEAD_ROWS))
        if not self.head:
            raise InputError(f"{name} has no rows")

    def error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.name}, line {line}: {message}")

    def each(self, start: int = 0) -> Iterator[Row]:
        """Every row from `head[start]` on."""
        return chain(self.head[start:], self._rest())

    def batches(self, start: int, width: int) -> Iterator[tuple[Sequence[int], list[list[str]]]]:
        """The same rows, quicker: their lines, and `width` cells each, not stripped."""
        if self.head[start:]:
            yield self._padded(self.head[start:], width)
        while (batch := self._read(max(BATCH_CELLS // width, 1)))[0]:
            lines, cells = batch
            if set(map(len, cells)) == {width} and all(map(str.strip, map(itemgetter(0), cells))):
                yield batch
            elif rows := list(_tidy(lines, cells)):
                yield self._padded(rows, width)

    def check_width(self, row: Row, width: int) -> None:
        if len(row.cells) > width:
            problem = f"{len(row.cells)} fields, but the table's first row has {width}"
            raise self.error(row.line, problem)

    def _padded(self, rows: list[Row], width: int) -> tuple[list[int], list[list[str]]]:
        for row in rows:
            self.check_width(row, width)
        return [row.line for row in rows], [
            row.cells + [""] * (width - len(row.cells)) for row in rows
        ]

    def _rest(self) -> Iterator[Row]:
        while (batch := self._read(1))[0]:
            yield from _tidy(*batch)

    def _read(self, count: int) -> tuple[Sequence[int], list[list[str]]]:
        first = self._reader.line_num + 1
        rows: list[list[str]] = []
        try:
            rows.extend(islice(self._reader, count))
        except csv.Error as error:
            problem = 'a quote is not closed at the end of its field; write 5" as "5"""'
            if "limit" in str(error):
                problem = f"a field runs past the limit of {MAX_CELL_CHARACTERS:,} characters"
            raise self.error(_first_lines(first, rows)[-1], problem) from error
        if self._reader.line_num + 1 - first == len(rows):
            return range(first, first + len(rows)), rows
        return _first_lines(first, rows)[:-1], rows

    def _lines(self, file: IO[str]) -> Iterator[str]:
        """Comments become blank lines, which keeps the count of lines."""
        opening = [file.readline().removeprefix("\ufeff")]
        while opening[-1] and (self._is_opening_comment(opening[-1]) or opening[-1].isspace()):
            if not opening[-1].isspace():
                self.comment_lines += 1
                self.last_opening_comment = opening[-1].lstrip("#% ")
            opening[-1:] = "\n", file.readline()
        chunks = chain([opening], iter(lambda: file.readlines(CHUNK_CHARACTERS), []))
        return chain.from_iterable(map(self._without_comments, chunks))

    def _is_opening_comment(self, line: str) -> bool:
        return self._comments is not False and bool(
            _OPENING_COMMENT.match(line) or self._is_comment(line)
        )

    def _is_comment(self, line: str) -> bool:
        return line.lstrip(" ").startswith("#") if self._comments else bool(_COMMENT.match(line))

    def _without_comments(self, lines: list[str]) -> list[str]:
        if self._comments is not False and "#" in "".join(lines):
            for index, line in enumerate(lines):
                if self._is_comment(line):
                    lines[index] = "\n"
                    self.comment_lines += 1
        return lines

    @staticmethod
    def _sample(lines: Iterator[str]) -> list[str]:
        sample, filled, size = [], 0, 0
        for line in lines:
            sample.append(line)
            filled += not line.isspace()
            size += len(line)
            if filled == HEAD_ROWS or size > SAMPLE_CHARACTERS:
                break
        return sample


@contextmanager
def open_rows(
    path: PathLike,
    options: TableOptions,
    choose_separator: Callable[[Sequence[str]], str] = even_separator,
) -> Iterator[Rows]:
    """Open a file, compressed or not; `-` is standard input."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    with open_text(path, options.encoding) as file:
        yield Rows(file, display_name(path), options, choose_separator)


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def refuse_options(options: dict[str, Any], source: str) -> None:
    """An option that `source` cannot use would be ignored."""
    for name, value in options.items():
        if value is not None:
            raise InputError(f"{name} does not apply to {source}")


def _given_separator(name: str | None) -> str | None:
    separator = SEPARATORS.get(name or "", name)
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise InputError(
            f"separator must be one character or {', '.join(SEPARATORS)}; got {name!r}"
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
