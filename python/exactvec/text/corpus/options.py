"""The options of `text_pairs` and `token_pairs`."""

import string
from dataclasses import dataclass

from exactvec.pairs import MAX_WINDOW
from exactvec.support.errors import InputError, check_choice, check_non_negative, check_whole
from exactvec.support.files import DEFAULT_ENCODING
from exactvec.support.resources import Resources
from exactvec.support.types import PathLike
from exactvec.tables.separator import SEPARATORS

DEFAULT_MIN_COUNT = 5
BOUNDARIES = ("line", "paragraph", "sentence")
ENCODING_ERRORS = ("strict", "replace", "ignore", "backslashreplace")
SIDES = ("both", "left", "right")


@dataclass(frozen=True)
class CorpusOptions:
    """How a corpus is read and counted. `text_pairs` describes each option."""

    kind: str
    window: int = 5
    min_count: int | None = None
    sample: float | None = None
    max_vocab: int | None = None
    flat: bool = False
    side: str = SIDES[0]
    boundary: str = BOUNDARIES[0]
    phrases: bool | None = None
    field: str | None = None
    encoding: str = DEFAULT_ENCODING
    encoding_errors: str = ENCODING_ERRORS[0]
    separator: str | None = None
    vocabulary: PathLike | None = None
    threads: int | None = None
    memory: int | str | None = None
    temp_dir: PathLike | None = None

    def __post_init__(self) -> None:
        check_whole("window", self.window, 1, MAX_WINDOW)
        check_choice("side", self.side, SIDES)
        check_choice("boundary", self.boundary, BOUNDARIES)
        if self.kind == "tokens" and self.boundary != "line":
            raise InputError("boundary applies to text only; in tokens, a window stops at a line")
        check_choice("encoding_errors", self.encoding_errors, ENCODING_ERRORS)
        if self.phrases not in (None, True, False):
            raise InputError(f"phrases must be True or False; got {self.phrases!r}")
        if self.kind == "text" and self.separator is not None:
            raise InputError("separator applies to tokens only; text is split into words")
        if self.mark is not None and self.mark not in [*string.punctuation, "\t"]:
            raise InputError(
                f"separator must be one ASCII sign or {', '.join(SEPARATORS)}; "
                f"got {self.separator!r}"
            )
        for name in ("min_count", "max_vocab"):
            if getattr(self, name) is not None:
                check_whole(name, getattr(self, name), 1)
        if self.sample is not None:
            check_non_negative("sample", self.sample)
            if self.sample > 1:
                raise InputError(f"sample is a frequency, such as 1e-4; got {self.sample!r}")

    @property
    def mark(self) -> str | None:
        """The character between tokens; None for white space."""
        mark = SEPARATORS.get(self.separator or "", self.separator)
        return None if mark == " " else mark

    def resources(self) -> Resources:
        return Resources.resolve(self.threads, self.memory, self.temp_dir)
