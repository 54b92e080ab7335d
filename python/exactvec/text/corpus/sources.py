"""What a user passes as a corpus: files, or an iterable that may be read only once."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

from exactvec.support.errors import InputError, option
from exactvec.support.files import display_name
from exactvec.support.threads import read_ahead
from exactvec.tables import read_field
from exactvec.tables.frames import frame_of, is_frame
from exactvec.text.corpus import stream
from exactvec.text.corpus.files import Piece, check_field, find_files, is_on_disk, total_bytes
from exactvec.text.corpus.options import CorpusOptions
from exactvec.text.corpus.stream import Record

# So many items tell paths from text.
HEAD_ITEMS = 16
CELLS_AT_ONCE = 4096
# Files that wait their turn may hold this fraction of the memory budget, and each so many bytes.
READ_AHEAD_FRACTION = 1 / 16
MOST_BYTES_AHEAD = 1 << 27
_FORMS = {"text": '["Some text.", ...]', "tokens": '[["a", "b", "c"], ...]'}


@dataclass(frozen=True)
class Source:
    """A corpus that is ready to be read, once.

    Attributes:
        files: None for an iterable.
        size: In bytes, where it is known.
        skipped: What was passed over so far, for the summary.
    """

    name: str
    records: Iterator[Record]
    files: list[str] | None = None
    size: int | None = None
    skipped: Counter[str] = field(default_factory=Counter)

    def fragments(self, options: CorpusOptions) -> Iterator[bytes]:
        """Files are read by other threads. An iterable may not allow that, and a pipe may block."""
        resources, files = options.resources(), self.files or []
        if resources.threads == 1 or not files or not all(map(is_on_disk, files)):
            yield from stream.from_records(self.records, self.skipped)
            return
        skipped = [Counter[str]() for _ in files]
        streams = (
            stream.in_blocks(stream.from_records(Piece(path).records(options), counter))
            for path, counter in zip(files, skipped, strict=True)
        )
        # A plain file is read faster than it is split, so more readers would only hold more of it.
        readers = resources.threads if self.size is None and len(files) > 1 else 1
        room = min(READ_AHEAD_FRACTION * resources.memory / readers, MOST_BYTES_AHEAD)
        yield from read_ahead(streams, readers, int(room) // stream.BLOCK_BYTES * (readers > 1))
        for counter in skipped:
            self.skipped.update(counter)


def open_source(
    source: Any, options: CorpusOptions, documents: bool = False, keep_empty: bool = False
) -> Source:
    """Among `documents`, each item may be a string or a list of tokens, whatever the kind."""
    items = [source] if isinstance(source, str | os.PathLike) else _column_of(source, options)
    is_foreign = type(items).__module__.startswith(("scipy.", "networkx.", "polars."))
    if isinstance(items, bytes | Mapping) or is_foreign or not isinstance(items, Iterable):
        raise InputError(
            f"a corpus cannot be a {type(source).__name__}; pass one path, a list of Path objects, "
            f"a data frame, or an iterable such as {_FORMS[options.kind]}"
        )
    remaining = iter(items)
    # Only the first item is looked at unless it is a string: a generator may reuse one list.
    head = list(islice(remaining, 1))
    if isinstance(source, str) or (head and isinstance(head[0], os.PathLike)):
        return _from_files([*head, *remaining], options, keep_empty)
    if head and isinstance(head[0], str):
        head += islice(remaining, HEAD_ITEMS - 1)
        # A document of one word may well be the name of a folder.
        _refuse_file_names([item if "." in str(item) or not documents else "" for item in head])
    for name in ("encoding", "encoding_errors"):
        if getattr(options, name) != getattr(CorpusOptions, name):
            raise InputError(f"{name} applies to files only, and this corpus is an iterable")
    return Source("the corpus", _from_items(chain(head, remaining), options, documents))


def from_pieces(pieces: Sequence[Piece], options: CorpusOptions) -> Source:
    return Source(pieces[0].path, chain.from_iterable(piece.records(options) for piece in pieces))


def _column_of(source: Any, options: CorpusOptions) -> Any:
    """The cells of a series, or those of a data frame as records. Anything else is left."""
    if not is_frame(source):
        is_series = hasattr(source, "to_list") or hasattr(source, "to_pylist")
        return _cells(source) if is_series else source
    if options.field is None:
        raise InputError(
            f"name the column of the data frame to read, as in {option('field', 'text')}; "
            f"it has {', '.join(map(str, frame_of(source).labels)):.200}"
        )
    return ({options.field: cell} for cell in read_field(source, options.field))


def _cells(series: Any) -> Iterator[Any]:
    """A column of pandas, Polars or Arrow, as Python's own values."""
    for first in range(0, len(series), CELLS_AT_ONCE):
        part = getattr(series, "iloc", series)[first : first + CELLS_AT_ONCE]
        yield from part.to_pylist() if hasattr(part, "to_pylist") else part.to_list()


def _from_files(paths: list[Any], options: CorpusOptions, keep_empty: bool) -> Source:
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError("the corpus mixes paths with other things; pass only paths, or none")
    files = find_files(paths, keep_empty)
    for path in files:  # Before anything is read.
        check_field(path, options)
    name = display_name(paths[0]) if len(paths) == 1 else "the corpus"
    records = from_pieces([Piece(path, None, keep_empty) for path in files], options).records
    return Source(name, records, files, total_bytes(files, options))


def _refuse_file_names(head: list[Any]) -> None:
    texts = (item for item in head if isinstance(item, str) and item.strip("./"))
    names = list(filter(os.path.exists, texts))
    if 2 * len(names) >= len(head):
        raise InputError(
            f"{names[0]!r} names a file, but strings in a list are taken as the corpus itself; "
            f"to read files, pass [Path({names[0]!r}), ...]"
        )


def _from_items(items: Iterable[Any], options: CorpusOptions, documents: bool) -> Iterator[Record]:
    takes_strings = documents or options.kind == "text" or options.separator is not None
    whole = "documents" if documents else "corpus"
    named = ((f"item {number} of the {whole}", item) for number, item in enumerate(items))
    if options.field is not None:
        yield from stream.from_mappings(named, options)
        return
    for name, item in named:
        if isinstance(item, str) and takes_strings:
            yield Record(stream.from_string(item, name, options.mark))
        elif stream.is_missing(item):
            yield Record(None)
        elif documents or options.kind == "tokens":
            yield Record(stream.from_tokens(item, name), is_split=True)
        else:
            raise InputError(
                f"{name} is {item!r:.60}, not a str; pass {_FORMS['text']}, "
                f"name the {option('field')} of records, or use token_pairs for lists of tokens"
            )
