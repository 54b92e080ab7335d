"""A table's text in chunks of whole lines, with its comments blanked."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO

from exactvec.support.errors import InputError, option
from exactvec.support.files import BYTE_ORDER_MARK, MAX_LINE_CHARACTERS, line_too_long

# Enough for Arrow's overhead on each call not to count.
CHUNK_CHARACTERS = 1 << 18
# By the option `comments`. Unless the user says otherwise, `# note` is one and `#python` is a key.
_NOTES = {None: r" *#+(?: .*)?", True: r" *#.*"}
# Markdown and databases draw a rule under the header, and Markdown a fence around code.
_RULE = r"[|+: ]*---[-|+: ]*|```\w* *"
# The last is a Matrix Market banner whose line of sizes is a comment, which leaves plain edges.
_OPENING_NOTE = (
    r"%+(?: .*)?|%(?:bip|a?sym)\b.*|sep=.|%[\d ]+"
    r"|%+MatrixMarket.*(?=(?:\n%.*)*?\n% *\d+ \d+ \d+ *\n)"
)


def lines_of(chunks: Iterable[str]) -> Iterator[str]:
    return chain.from_iterable(map(io.StringIO, chunks))


class Lines:
    """Looks at the top of a file, as often as needed, and then one pass over it.

    Every chunk ends in a line feed. A comment becomes a blank line, which keeps the count of lines.
    """

    def __init__(self, file: IO[str], name: str, comments: bool | None) -> None:
        self.comment_count = 0
        self.opening_comments: list[str] = []
        self._seen: list[str] = []
        self._unseen = _chunks(file, name)
        if comments is not False:
            self._unseen = self._without_comments(self._unseen, _NOTES[comments])

    def peek(self) -> Iterator[str]:
        yield from self._seen
        for chunk in self._unseen:
            self._seen.append(chunk)
            yield chunk

    def read_from(self, line: int) -> Iterator[str]:
        """The line must have been peeked at."""
        top = "".join(self._seen).split("\n", line - 1)[-1]
        return chain([top], self._unseen)

    def _without_comments(self, chunks: Iterator[str], note: str) -> Iterator[str]:
        comment = re.compile(f"^(?:{note}|{_RULE})$", re.MULTILINE)
        opening, at_top = re.compile(f"(?:(?:{note}|{_OPENING_NOTE}|[ \t]*)\n)*"), True
        for chunk in chunks:
            if at_top and (top := opening.match(chunk)):
                notes = [line.lstrip("#% ") for line in top[0].split("\n") if line.strip()]
                self.opening_comments += notes
                self.comment_count += len(notes)
                chunk = "\n" * top[0].count("\n") + chunk[top.end() :]
                at_top = chunk.isspace()
            if "#" in chunk or ("-" in chunk and "---" in chunk) or "`" in chunk:
                chunk, count = comment.subn("", chunk)
                self.comment_count += count
            yield chunk


def _chunks(file: IO[str], name: str) -> Iterator[str]:
    line = 1
    while chunk := file.read(CHUNK_CHARACTERS):
        chunk += file.readline(MAX_LINE_CHARACTERS + 1)
        if len(chunk) - chunk.rfind("\n", 0, -1) - 1 > MAX_LINE_CHARACTERS:
            raise line_too_long(name, line + chunk.count("\n", 0, -1))
        if "\0" in chunk:
            line += chunk.count("\n", 0, chunk.index("\0"))
            raise InputError(
                f"{name}, line {line}: it holds a zero byte, so it is not plain text; "
                f"if it is UTF-16, pass {option('encoding', 'utf-16-le')}"
            )
        chunk = chunk.removeprefix(BYTE_ORDER_MARK).removesuffix("\n") + "\n"
        line += chunk.count("\n")
        # Files that were joined end to end have a byte-order mark at each seam.
        yield chunk.replace(f"\n{BYTE_ORDER_MARK}", "\n")
