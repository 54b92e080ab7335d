"""The options of `text_pairs` and `token_pairs`."""

import os
from dataclasses import dataclass
from pathlib import Path

from exactvec.pairs.pairs import MAX_WINDOW
from exactvec.support.errors import InputError, check_choice, check_non_negative, check_whole
from exactvec.support.files import DEFAULT_ENCODING
from exactvec.support.memory import resolve_memory
from exactvec.support.threads import resolve_threads
from exactvec.support.types import PathLike

DEFAULT_MIN_COUNT = 5
BOUNDARIES = ("line", "paragraph", "sentence")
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
    field: str | None = None
    encoding: str = DEFAULT_ENCODING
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
        for name in ("min_count", "max_vocab"):
            if getattr(self, name) is not None:
                check_whole(name, getattr(self, name), 1)
        if self.sample is not None:
            check_non_negative("sample", self.sample)
            if self.sample > 1:
                raise InputError(f"sample is a frequency, such as 1e-4; got {self.sample!r}")


@dataclass(frozen=True)
class Resources:
    """What counting may use on this machine. None of it changes a count."""

    threads: int
    memory: int
    temp_dir: PathLike | None

    @classmethod
    def resolve(
        cls, threads: int | None, memory: int | str | None, temp_dir: PathLike | None
    ) -> "Resources":
        if temp_dir is not None and not (Path(temp_dir).is_dir() and os.access(temp_dir, os.W_OK)):
            raise InputError(f"the temporary folder {temp_dir} does not exist or is read-only")
        return cls(resolve_threads(threads), resolve_memory(memory), temp_dir)

    @classmethod
    def of(cls, options: CorpusOptions) -> "Resources":
        return cls.resolve(options.threads, options.memory, options.temp_dir)
