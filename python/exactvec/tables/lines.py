"""A table's text in chunks of whole lines, with its comments blanked."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO

from exactvec.support.errors import InputError

# A chunk's cells stay in the cache.
CHUNK_CHARACTERS = 1 << 15
MAX_LINE_CHARACTERS = 1 << 26
# By the option `comments`. Unless the user says otherwise, `# note` is one and `#python` is a key.
_COMMENTS = {None: r" *#+(?: .*)?", True: r" *#.*", False: r"(?!)"}
_OPENING_COMMENT = r"%+(?: .*)?|sep=."


def lines_of(chunks: Iterable[str]) -> Iterator[str]:
    return chain.from_iterable(map(io.StringIO, chunks))


class Lines:
    """Looks at the top of a file, as often as needed, and then one pass over it.

    Every chunk ends in a line feed. A comment becomes a blank line, which keeps the count of lines.
    """

    def __init__(self, file: IO[str], name: str, comments: bool | None) -> None:
        self.comment_count = 0
        self.last_opening_comment = ""
        self._comments = comments
        self._seen: list[str] = []
        self._unseen = self._without_comments(_chunks(file, name))

    def peek(self) -> Iterator[str]:
        yield from self._seen
        for chunk in self._unseen:
            self._seen.append(chunk)
            yield chunk

    def read_from(self, line: int) -> Iterator[str]:
        """The line must have been peeked at."""
        top = "".join(self._seen).split("\n", line - 1)[-1]
        return chain([top], self._unseen)

    def _without_comments(self, chunks: Iterator[str]) -> Iterator[str]:
        comment = re.compile(f"^(?:{_COMMENTS[self._comments]})$", re.MULTILINE)
        at_top = self._comments is not False
        for chunk in chunks:
            if at_top:
                chunk = self._without_opening(chunk)
                at_top = chunk.isspace()
            if "#" in chunk:
                chunk, count = comment.subn("", chunk)
                self.comment_count += count
            yield chunk

    def _without_opening(self, chunk: str) -> str:
        lines = chunk.split("\n")
        for index, line in enumerate(lines):
            if re.fullmatch(f"{_OPENING_COMMENT}|{_COMMENTS[self._comments]}", line):
                self.comment_count += 1
                self.last_opening_comment, lines[index] = line.lstrip("#% "), ""
            elif line.strip():
                break
        return "\n".join(lines)


def _chunks(file: IO[str], name: str) -> Iterator[str]:
    line = 1
    while chunk := file.read(CHUNK_CHARACTERS):
        chunk += file.readline(MAX_LINE_CHARACTERS + 1)
        if len(chunk) - chunk.rfind("\n", 0, -1) - 1 > MAX_LINE_CHARACTERS:
            line += chunk.count("\n", 0, -1)
            raise InputError(
                f"{name}, line {line}: it runs past the limit of {MAX_LINE_CHARACTERS:,} characters"
            )
        if "\0" in chunk:
            raise UnicodeError("text holds no NUL, but UTF-16 and binary files do")
        chunk = chunk.removeprefix("\ufeff").removesuffix("\n") + "\n"
        line += chunk.count("\n")
        # Files that were joined end to end have a byte-order mark at each seam.
        yield chunk.replace("\n\ufeff", "\n")
