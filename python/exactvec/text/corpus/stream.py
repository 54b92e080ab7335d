"""The one form that every input takes: UTF-8, with a marker after each token and each line."""

import ast
import io
import json
import re
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Mapping, Set
from contextlib import suppress
from itertools import islice
from numbers import Integral
from typing import IO, Any, NamedTuple

import numpy as np

from exactvec.support.errors import InputError, option
from exactvec.support.files import BYTE_ORDER_MARK
from exactvec.text.corpus.options import CorpusOptions

# UTF-8 never uses these bytes, so a token from a list may hold any character.
TOKEN_END = b"\xff"
LINE_END = b"\xfe"
# A blank line, so that windows stop here whatever the boundary.
DOCUMENT_END = 2 * LINE_END
# Among the words of prose, none of which holds white space.
SENTENCE_END = "\n"
MAX_TOKEN_CHARACTERS = 1_000_000
BLOCK_BYTES = 1 << 22
TOKENS_AT_ONCE = 1 << 16
MISSING = "missing records"
_ENDS = TOKEN_END + LINE_END
_MARK_SPACES = bytes.maketrans(b" \t\v\f\n", 4 * TOKEN_END + LINE_END)
_ITEM = re.compile(
    r"""(?<![^\[,\s])(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\d+)(?=[\],\s])""", re.ASCII
)
_OPENS_A_LIST = re.compile(r"""\[[\[\s]*(['"]|-?[\d.]+(,|\s+[-\d]))""")


class Record(NamedTuple):
    """A plain file, a record of one, or an item of an iterable. Read each before the next.

    Attributes:
        fragments: None for a missing value, such as a null.
        file: The name of a plain file.
        is_split: Whether it came as a list of tokens.
    """

    fragments: Iterator[bytes] | None
    file: str | None = None
    is_split: bool = False


def in_blocks(fragments: Iterable[bytes]) -> Generator[bytes, None, None]:
    """Join fragments until there is enough for the threads to share."""
    block, size = [], 0
    for fragment in fragments:
        block.append(fragment)
        size += len(fragment)
        if size >= BLOCK_BYTES:
            yield b"".join(block)
            block, size = [], 0
    yield b"".join(block)


def from_records(records: Iterable[Record], missing: Counter[str] | None = None) -> Iterator[bytes]:
    for record in records:
        if record.fragments is not None:
            yield from record.fragments
        elif missing is not None:
            missing[MISSING] += 1


def from_text(
    file: IO[str], name: str, separator: str | None = None, at_start: bool = True
) -> Iterator[bytes]:
    """Split on ASCII white space, or on `separator`. No fragment ends inside a token."""
    unfinished = b""
    marks = bytes.maketrans(f"{separator}\n".encode(), _ENDS) if separator else _MARK_SPACES
    tidy = _strip_tokens if separator else bytes
    # No read is longer than the limit, so only a token that spans two can break it.
    while text := file.read(MAX_TOKEN_CHARACTERS):
        if at_start:
            _check_is_text(text, name)
            text, at_start = text.removeprefix(BYTE_ORDER_MARK), False
        data = unfinished + text.encode().translate(marks)
        if unfinished:
            _check_length(data.partition(TOKEN_END)[0].partition(LINE_END)[0].decode(), name)
        cut = max(data.rfind(TOKEN_END), data.rfind(LINE_END)) + 1
        yield tidy(data[:cut])
        unfinished = data[cut:]
    yield tidy(unfinished)
    yield DOCUMENT_END


def from_string(document: str, name: str, separator: str | None = None) -> Iterator[bytes]:
    file = io.StringIO(document.removeprefix(BYTE_ORDER_MARK), newline=None)
    try:
        yield from from_text(file, name, separator, at_start=False)
    except UnicodeEncodeError as error:
        raise InputError(f"{name} holds half a surrogate pair, which is not Unicode") from error


def from_tokens(line: Any, name: str) -> Iterator[bytes]:
    """One line whose tokens are given, and kept as they are. An integer becomes its digits."""
    if hasattr(line, "tolist"):  # The items of an array or a tensor are of its own types.
        line = line.tolist()
    if isinstance(line, str | bytes | Mapping | Set) or not isinstance(line, Iterable):
        raise InputError(
            f'{name} is {line!r:.60}, not a list of tokens; pass [["a", "b", "c"], ...], '
            'or for files, one path or [Path("a.txt"), ...]'
        )
    remaining = iter(line)
    while tokens := list(islice(remaining, TOKENS_AT_ONCE)):
        try:
            try:
                data = TOKEN_END.join(map(str.encode, tokens))
            except TypeError:
                tokens = [_as_token(token, name) for token in tokens]
                data = TOKEN_END.join(map(str.encode, tokens))
        except UnicodeEncodeError as error:
            raise InputError(f"{name} holds half a surrogate pair, which is not Unicode") from error
        if len(data) > MAX_TOKEN_CHARACTERS:
            _check_length(max(tokens, key=len), name)
        yield data + TOKEN_END
    yield LINE_END


def from_mappings(records: Iterable[tuple[str, Any]], options: CorpusOptions) -> Iterator[Record]:
    """Of named records. One that lacks the field is missing, but if all do, it is misnamed."""
    refusal, is_found = None, False
    for name, record in records:
        if not isinstance(record, Mapping):
            raise InputError(
                f"field applies to records and files only, but {name} is {record!r:.60}"
            )
        is_found = is_found or options.field in record
        if not is_found and refusal is None:
            fields = ", ".join(map(str, record))
            refusal = (
                f'{name} has no field "{options.field}", nor has any other; it has {fields:.200}'
            )
        yield from_field(record.get(options.field), name, options)
    if refusal and not is_found:
        raise InputError(refusal)


def from_field(value: Any, name: str, options: CorpusOptions) -> Record:
    """The value of a record's field: text, nothing or, for tokens, a list in any spelling."""
    if is_missing(value):
        return Record(None)
    if options.kind == "tokens" and isinstance(value, str):
        value = _listed(value, name)
    if isinstance(value, str):
        return Record(from_string(value, name, options.mark))
    if options.kind == "tokens" and isinstance(value, Iterable):
        return Record(from_tokens(value, name), is_split=True)
    advice = "; read a list of tokens as tokens, not as text" * isinstance(value, list)
    raise InputError(f'{name}: the field "{options.field}" holds {value!r:.60}, not text{advice}')


def is_missing(value: Any) -> bool:
    """None, NaN, or pandas' NA."""
    is_nan = isinstance(value, float | np.floating) and value != value
    return value is None or bool(is_nan) or type(value).__name__ == "NAType"


def _as_token(token: Any, name: str) -> str:
    if isinstance(token, str | Integral) and not isinstance(token, bool):
        return str(token)
    if is_missing(token):
        return ""
    raise InputError(f"{name} has the token {token!r:.60}; a token is a str or an integer")


def _listed(cell: str, name: str) -> str | list[str]:
    """The tokens of a list that was written out by Python, NumPy or JSON; or else the cell."""
    text = cell.strip()
    if not (text.startswith("[") and text.endswith("]")):
        return cell
    items = _ITEM.findall(text)
    if not _ITEM.sub("", text)[1:-1].strip(", \n"):
        with suppress(ValueError, SyntaxError):
            return list(map(_unquoted, items))
    if _OPENS_A_LIST.match(text):
        raise InputError(
            f"{name} holds {text!r:.60}, which is not a whole, flat list of strings or integers"
        )
    return cell


def _unquoted(item: str) -> str:
    if "\\" not in item:
        return item[1:-1] if item[0] in "'\"" else item
    with suppress(ValueError):  # Only JSON writes a character as two surrogates.
        return str(json.loads(item))
    return str(ast.literal_eval(item))


def _strip_tokens(data: bytes) -> bytes:
    lines = (line.split(TOKEN_END) for line in data.split(LINE_END))
    return LINE_END.join(TOKEN_END.join(map(bytes.strip, line)) for line in lines)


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
