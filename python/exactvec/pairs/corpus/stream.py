"""The one form that every input takes: UTF-8, with a marker after each token and each line."""

import io
from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import islice
from typing import IO, Any

from exactvec.support.errors import InputError, option

# UTF-8 never uses these bytes, so a token from a list may hold any character.
TOKEN_END = b"\xff"
LINE_END = b"\xfe"
# A blank line, so that windows stop here whatever the boundary.
DOCUMENT_END = 2 * LINE_END
MAX_TOKEN_CHARACTERS = 1_000_000
BLOCK_BYTES = 1 << 20
TOKENS_AT_ONCE = 1 << 16
_BYTE_ORDER_MARK = "\ufeff"
_MARK_SPACES = bytes.maketrans(b" \t\v\f\n", 4 * TOKEN_END + LINE_END)


def in_blocks(fragments: Iterable[bytes]) -> Iterator[bytes]:
    """Join fragments until there is enough for the threads to share."""
    block, size = [], 0
    for fragment in fragments:
        block.append(fragment)
        size += len(fragment)
        if size >= BLOCK_BYTES:
            yield b"".join(block)
            block, size = [], 0
    yield b"".join(block)


def from_text(file: IO[str], name: str, at_start: bool = True) -> Iterator[bytes]:
    """Split on ASCII white space. No fragment ends inside a token."""
    unfinished = b""
    # No read is longer than the limit, so only a token that spans two can break it.
    while text := file.read(MAX_TOKEN_CHARACTERS):
        if at_start:
            _check_is_text(text, name)
            text, at_start = text.removeprefix(_BYTE_ORDER_MARK), False
        data = unfinished + text.encode().translate(_MARK_SPACES)
        if unfinished:
            _check_length(data.partition(TOKEN_END)[0].partition(LINE_END)[0].decode(), name)
        cut = max(data.rfind(TOKEN_END), data.rfind(LINE_END)) + 1
        yield data[:cut]
        unfinished = data[cut:]
    yield unfinished + DOCUMENT_END


def from_string(document: str, name: str) -> Iterator[bytes]:
    file = io.StringIO(document.removeprefix(_BYTE_ORDER_MARK), newline=None)
    try:
        yield from from_text(file, name, at_start=False)
    except UnicodeEncodeError as error:
        raise InputError(f"{name} holds half a surrogate pair, which is not Unicode") from error


def from_tokens(line: Any, name: str) -> Iterator[bytes]:
    """One line whose tokens are given, and kept as they are."""
    if isinstance(line, str | bytes | Mapping | Set) or not isinstance(line, Iterable):
        raise InputError(
            f'{name} is {line!r:.60}, not a list of tokens; pass [["a", "b", "c"], ...], '
            'or for files, one path or [Path("a.txt"), ...]'
        )
    remaining = iter(line)
    while tokens := list(islice(remaining, TOKENS_AT_ONCE)):
        try:
            data = TOKEN_END.join(map(str.encode, tokens))
        except (TypeError, UnicodeEncodeError) as error:
            raise InputError(
                f'{name} has a token that is not a Unicode str, in {tokens!r:.60}; pass "7", not 7'
            ) from error
        if len(data) > MAX_TOKEN_CHARACTERS:
            _check_length(max(tokens, key=len), name)
        yield data + TOKEN_END
    yield LINE_END


def _check_is_text(opening: str, name: str) -> None:
    """Only the opening is judged: one stray byte far into a corpus should not end a long job."""
    if "\0" in opening:
        raise InputError(
            f"{name} holds zero bytes, so it is not plain text; "
            f"if it is UTF-16, pass {option('encoding', 'utf-16-le')}"
        )


def _check_length(token: str, name: str) -> None:
    if len(token) > MAX_TOKEN_CHARACTERS:
        raise InputError(
            f"{name} runs on without white space from {token[:20]!r}; "
            f"the limit for a token is {MAX_TOKEN_CHARACTERS:,} characters"
        )
