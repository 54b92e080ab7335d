"""What a user passes as a corpus: files, or an iterable that may be read only once."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from exactvec.pairs.corpus import stream
from exactvec.pairs.corpus.files import Piece, find_files, total_bytes
from exactvec.pairs.corpus.options import CorpusOptions
from exactvec.support.errors import InputError
from exactvec.support.files import display_name

# So many items tell paths from text.
HEAD_ITEMS = 16
_FORMS = {"text": '["Some text.", ...]', "tokens": '[["a", "b", "c"], ...]'}


@dataclass(frozen=True)
class Source:
    """A corpus that is ready to be read, once.

    Attributes:
        files: None for an iterable.
        size: In bytes, where it is known.
    """

    name: str
    fragments: Iterator[bytes]
    files: list[str] | None = None
    size: int | None = None


def open_source(source: Any, options: CorpusOptions) -> Source:
    items = [source] if isinstance(source, str | os.PathLike) else source
    is_table = hasattr(items, "columns")  # A DataFrame would give its headings.
    if isinstance(items, bytes | Mapping) or is_table or not isinstance(items, Iterable):
        raise InputError(
            f"a corpus cannot be a {type(source).__name__}; pass one path, a list of Path objects, "
            f"or an iterable such as {_FORMS[options.kind]}"
        )
    remaining = iter(items)
    # Only the first item is looked at unless it is a string: a generator may reuse one list.
    head = list(islice(remaining, 1))
    if isinstance(source, str) or (head and isinstance(head[0], os.PathLike)):
        return _from_files([*head, *remaining], options)
    if head and isinstance(head[0], str):
        head += islice(remaining, HEAD_ITEMS - 1)
        _refuse_file_names(head)
    if options.field is not None or options.encoding != CorpusOptions.encoding:
        raise InputError("field and encoding apply to files only, and this corpus is an iterable")
    return Source("the corpus", _from_items(chain(head, remaining), options.kind))


def from_pieces(pieces: Iterable[Piece], options: CorpusOptions) -> Iterator[bytes]:
    return chain.from_iterable(piece.read(options) for piece in pieces)


def _from_files(paths: list[Any], options: CorpusOptions) -> Source:
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError("the corpus mixes paths with other things; pass only paths, or none")
    files = find_files(paths, options.field)
    name = display_name(paths[0]) if len(paths) == 1 else "the corpus"
    fragments = from_pieces(map(Piece, files), options)
    return Source(name, fragments, files, total_bytes(files, options))


def _refuse_file_names(head: list[Any]) -> None:
    names = [
        item
        for item in head
        if isinstance(item, str) and item.strip("./") and os.path.exists(item)  # noqa: PTH110
    ]
    if 2 * len(names) >= len(head):
        raise InputError(
            f"{names[0]!r} names a file, but strings in a list are taken as the corpus itself; "
            f"to read files, pass [Path({names[0]!r}), ...]"
        )


def _from_items(items: Iterable[Any], kind: str) -> Iterator[bytes]:
    for number, item in enumerate(items):
        name = f"item {number} of the corpus"
        if kind == "tokens":
            yield from stream.from_tokens(item, name)
        elif isinstance(item, str):
            yield from stream.from_string(item, name)
        else:
            raise InputError(
                f"{name} is {item!r:.60}, not a str; pass {_FORMS[kind]}, "
                "or use token_pairs for lists of tokens"
            )
