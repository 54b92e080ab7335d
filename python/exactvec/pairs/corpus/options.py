"""The options of `text_pairs` and `token_pairs`."""

from dataclasses import dataclass

from exactvec.pairs.pairs import MAX_WINDOW
from exactvec.support.errors import InputError, check_choice, check_non_negative, check_whole
from exactvec.support.files import DEFAULT_ENCODING
from exactvec.support.resources import Resources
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

    def resources(self) -> Resources:
        return Resources.resolve(self.threads, self.memory, self.temp_dir)
