"""Corpus files: finding them, reading them, and cutting them into pieces for workers."""

import csv
import io
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from exactvec.support.errors import InputError, option
from exactvec.support.files import (
    BYTE_ORDER_MARK,
    STANDARD_INPUT,
    as_text,
    display_name,
    is_uncompressed,
    named_suffix,
    numbered_lines,
    open_bytes,
)
from exactvec.support.types import PathLike
from exactvec.support.unpack import COMPRESSED, is_packed, locate, members
from exactvec.tables import read_field
from exactvec.text.corpus import stream
from exactvec.text.corpus.options import CorpusOptions
from exactvec.text.corpus.stream import Record

_JSON_LINES = (".jsonl", ".ndjson", ".json")
_SHEETS = (".csv", ".tsv")
_PARQUET = ".parquet"


@dataclass(frozen=True)
class Piece:
    """A whole file, or a span of its bytes that no window crosses."""

    path: str
    span: tuple[int, int] | None = None
    keep_empty: bool = False

    def records(self, options: CorpusOptions) -> Iterator[Record]:
        if self.span is not None:
            start, stop = self.span
            with Path(self.path).open("rb") as whole:
                whole.seek(start)
                data = io.BytesIO(whole.read(stop - start))
            yield Record(_from_plain(data, self.path, options, start == 0), self.path)
        elif is_packed(self.path):
            for path, file in members(self.path, self.keep_empty):
                check_field(path, options)
                yield from _records(file, path, options)
        else:
            with open_bytes(self.path) as file:
                yield from _records(file, self.path, options)


def find_files(paths: Iterable[PathLike], keep_empty: bool = False) -> list[str]:
    """Open folders, in order of name."""
    files = []
    for path in [os.fspath(path) for path in paths]:
        if path != STANDARD_INPUT and not os.path.exists(locate(path)[0]):  # noqa: PTH110 (any text)
            advice = "; to pass text itself, put it in a list" * (" " in path)
            raise InputError(f"{path:.200}: no such file or folder{advice}")
        found = list(_files_in(path, keep_empty)) if Path(path).is_dir() else [path]
        if not found:
            raise InputError(f"the folder {path} holds no files")
        files += found
    return files


def is_on_disk(path: str) -> bool:
    """Not standard input or a pipe."""
    return path != STANDARD_INPUT and Path(locate(path)[0]).is_file()


def check_field(path: str, options: CorpusOptions) -> None:
    """Records read as plain text would give their headings and ids as words."""
    suffix = named_suffix(path)
    if options.field is not None or suffix not in (*_SHEETS, *_JSON_LINES, _PARQUET):
        return
    may_be_rows = options.kind == "tokens" and suffix in _SHEETS
    if not (may_be_rows and options.separator):
        separator = option("separator", "tab" if suffix == ".tsv" else "comma")
        raise InputError(
            f"{path} holds records; name the one field to read, as in {option('field', 'text')}"
            + f"; if every row is a sequence, with no header, pass {separator}" * may_be_rows
        )


def total_bytes(files: list[str], options: CorpusOptions) -> int | None:
    """About how much `read` will give, where the files' sizes tell."""
    if not all(_is_plain(path, options) for path in files):
        return None
    return sum(Path(path).stat().st_size for path in files)


def cut_into_pieces(path: str, options: CorpusOptions, piece_bytes: int) -> list[Piece]:
    if not _is_plain(path, options) or (size := Path(path).stat().st_size) <= piece_bytes:
        return [Piece(path)]
    cuts = [0]
    with open_bytes(path) as file:
        if not is_uncompressed(file):  # Compressed, despite its name.
            return [Piece(path)]
        while cuts[-1] + 2 * piece_bytes < size:
            file.seek(cuts[-1] + piece_bytes)
            if not _skip_to_a_stop(file, options.boundary, piece_bytes):
                return [Piece(path)]
            cuts.append(file.tell())
    return [Piece(path, span) for span in zip(cuts, [*cuts[1:], size], strict=True)]


def _skip_to_a_stop(file: IO[bytes], boundary: str, most_bytes: int) -> bool:
    end = file.tell() + most_bytes
    whole_line = False
    while (line := file.readline(end - file.tell())).endswith(b"\n"):
        if boundary == "line" or (whole_line and line.isspace()):
            return True
        whole_line = True
    return False


def _is_plain(path: str, options: CorpusOptions) -> bool:
    return (
        options.field is None
        and options.encoding.lower().replace("-", "") == "utf8"
        and Path(path).is_file()
        and not path.lower().endswith((*COMPRESSED, *_SHEETS))
        and not is_packed(path)
    )


def _files_in(folder: str, keep_empty: bool) -> Iterator[str]:
    """Hidden files, and links to folders, are passed over."""
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith("."):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _files_in(entry.path, keep_empty)
        elif entry.is_file() and (keep_empty or entry.stat().st_size):
            yield entry.path


def _records(file: IO[bytes], path: str, options: CorpusOptions) -> Iterator[Record]:
    name, suffix = display_name(path), named_suffix(path)
    if options.field is None and not (suffix in _SHEETS and options.mark):
        yield Record(_from_plain(file, path, options), path)
    elif suffix == _PARQUET:
        if not is_uncompressed(file):
            raise InputError(f"{name}: Parquet is read from a plain file; unpack it first")
        for number, value in enumerate(read_field(path, str(options.field)), 1):
            yield stream.from_field(value, f"{name}, row {number}", options)
    else:
        with as_text(file, path, options.encoding, options.encoding_errors) as text:
            if options.field is None:
                yield from _sheet_rows(text, name, str(options.mark))
            elif suffix in _SHEETS:
                for number, cell in enumerate(read_field(text, options.field, name), 1):
                    yield stream.from_field(cell or None, f"{name}, row {number}", options)
            else:
                yield from stream.from_mappings(_json_objects(text, name), options)


def _from_plain(
    file: IO[bytes], path: str, options: CorpusOptions, at_start: bool = True
) -> Iterator[bytes]:
    with as_text(file, path, options.encoding, options.encoding_errors) as text:
        yield from stream.from_text(text, display_name(path), options.mark, at_start)


def _sheet_rows(text: IO[str], name: str, mark: str) -> Iterator[Record]:
    lines = (line.removeprefix(BYTE_ORDER_MARK) for _, line in numbered_lines(text, name))
    try:
        for row in csv.reader(lines, delimiter=mark, skipinitialspace=True, strict=True):
            yield Record(stream.from_tokens([cell.strip(" \t") for cell in row], name))
    except csv.Error as error:
        raise InputError(
            f"{name} has a quote that is not closed at the end of its field; "
            "to keep quotes as part of tokens, give the file the suffix .txt"
        ) from error


def _json_objects(text: IO[str], name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for number, line in numbered_lines(text, name):
        if line := line.removeprefix(BYTE_ORDER_MARK).strip():
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise InputError(
                    f"{name}, line {number} is not a JSON object; "
                    f"{option('field')} reads JSON Lines, or a file named .csv, .tsv or .parquet"
                )
            yield f"{name}, line {number}", record
