"""Corpus files: finding them, reading them, and cutting them into pieces for workers."""

import io
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from exactvec.pairs.corpus import stream
from exactvec.pairs.corpus.options import CorpusOptions
from exactvec.support.errors import InputError, option
from exactvec.support.files import (
    BYTE_ORDER_MARK,
    COMPRESSED,
    STANDARD_INPUT,
    as_text,
    display_name,
    inner_suffix,
    is_sheet,
    is_uncompressed,
    numbered_lines,
    open_bytes,
    open_text,
)
from exactvec.support.types import PathLike
from exactvec.tables import read_field

_JSON_LINES = (".jsonl", ".ndjson", ".json")


@dataclass(frozen=True)
class Piece:
    """A whole file, or a span of its bytes that no window crosses."""

    path: str
    span: tuple[int, int] | None = None

    def read(self, options: CorpusOptions) -> Iterator[bytes]:
        name = display_name(self.path)
        if self.span is not None:
            start, stop = self.span
            with Path(self.path).open("rb") as file:
                file.seek(start)
                data = io.BytesIO(file.read(stop - start))
            with as_text(data, self.path, options.encoding) as text:
                yield from stream.from_text(text, name, at_start=start == 0)
        elif options.field is None:
            with open_text(self.path, options.encoding) as text:
                yield from stream.from_text(text, name)
        elif is_sheet(self.path):
            for cell in read_field(self.path, options.field, options.encoding):
                yield from stream.from_string(cell, name)
        else:
            with open_text(self.path, options.encoding) as text:
                for number, line in numbered_lines(text, name):
                    yield from _from_json(line, f"{name}, line {number}", options)


def find_files(paths: Iterable[PathLike], field: str | None) -> list[str]:
    """Open folders, in order of name, and refuse what cannot be read before reading anything."""
    files = []
    for path in [os.fspath(path) for path in paths]:
        if path != STANDARD_INPUT and not os.path.exists(path):  # noqa: PTH110 (text is too long)
            advice = "; to pass text itself, put it in a list" * (" " in path)
            raise InputError(f"{path:.200}: no such file or folder{advice}")
        found = list(_files_in(path)) if Path(path).is_dir() else [path]
        if not found:
            raise InputError(f"the folder {path} holds no files")
        files += found
    for path in files:
        if field is None and (is_sheet(path) or inner_suffix(path) in _JSON_LINES):
            raise InputError(
                f"{path} holds records; name the one field to read, as in {option('field', 'text')}"
            )
    return files


def total_bytes(files: list[str], options: CorpusOptions) -> int | None:
    """About how much `read` will give, where the files' sizes tell."""
    if not all(_is_plain(path, options) for path in files):
        return None
    return sum(Path(path).stat().st_size for path in files)


def cut_into_pieces(path: str, options: CorpusOptions, piece_bytes: int) -> list[Piece]:
    size = Path(path).stat().st_size
    if size <= piece_bytes or not _is_plain(path, options):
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
        and not path.lower().endswith(COMPRESSED)
    )


def _files_in(folder: str) -> Iterator[str]:
    """Hidden files, and links to folders, are passed over."""
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith("."):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _files_in(entry.path)
        elif entry.is_file() and entry.stat().st_size:
            yield entry.path


def _from_json(line: str, name: str, options: CorpusOptions) -> Iterator[bytes]:
    if not (line := line.removeprefix(BYTE_ORDER_MARK).strip()):
        return
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise InputError(
            f"{name} is not a JSON object; "
            f"{option('field')} reads JSON Lines, or a file named .csv or .tsv"
        )
    if options.field not in record:
        raise InputError(f'{name} has no field "{options.field}"; it has {", ".join(record):.200}')
    value = record[options.field]
    if isinstance(value, str):
        yield from stream.from_string(value, name)
    elif isinstance(value, list) and options.kind == "tokens":
        yield from stream.from_tokens(value, name)
    elif value is not None:
        raise InputError(f'{name}: the field "{options.field}" holds {value!r:.60}, not text')
