"""`Pairs`: what co-occurs with what, and how that was counted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from exactvec.matrices.dense import DenseWeights
from exactvec.matrices.walks import WalkWeights
from exactvec.matrices.weights import Size, SparseWeights, Weights
from exactvec.storage.archive import Format, pack_json, read_archive, unpack_keys, write_archive
from exactvec.storage.parts import pack_parts, unpack_parts
from exactvec.support.display import KEYS_SHOWN, flat_rows, html_table
from exactvec.support.errors import InputError, check_type
from exactvec.support.types import Array, PathLike

PAIRS_FORMAT = Format("pairs", 3)
# In tokens or in steps of a walk. The time grows with it, and with subsampling as its square.
MAX_WINDOW = 1000
_READERS = {form.storage: form.from_arrays for form in (SparseWeights, DenseWeights, WalkWeights)}
_DESCRIPTION = ("kind", "settings", "summary")


@dataclass(frozen=True, eq=False, repr=False)
class Pairs:
    """A non-negative matrix with a key for each row and each column.

    A job that needs more than the matrix has a subclass, whose other fields are each a `Part`.

    Attributes:
        keys: One for each row.
        context_keys: One for each column.
        weights: The matrix, as `fit` uses it. `matrix` is the same for NumPy and SciPy.
        kind: text, tokens, graph, baskets, interactions, sessions, points or matrix.
        settings: The builder's options, with every default resolved. JSON values.
        summary: What the builder saw, such as ``{"tokens read": 120}``. JSON values.
        recount: If the documents were kept: takes a seed, and counts them under random weights.
    """

    keys: list[str]
    context_keys: list[str]
    weights: Weights
    kind: str
    settings: dict[str, Any] = field(default_factory=dict)
    summary: dict[str, Any] = field(default_factory=dict)
    recount: Callable[[Sequence[int]], "Pairs"] | None = None

    def __post_init__(self) -> None:
        if (len(self.keys), len(self.context_keys)) != self.shape:
            raise InputError(
                f"{len(self.keys)} keys and {len(self.context_keys)} context keys "
                f"do not fit a matrix of shape {self.shape}"
            )

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of keys and of contexts."""
        return self.weights.shape

    @property
    def matrix(self) -> Any:
        """A SciPy sparse array, a NumPy array, or a LinearOperator for a graph."""
        return self.weights.matrix

    @property
    def model_keys(self) -> list[str]:
        """Those that a fit gives vectors to."""
        return self.keys

    @property
    def size(self) -> Size:
        return self.weights.size

    @property
    def on_by_default(self) -> tuple[str, ...]:
        """Which of the settings `tune` and `subwords` are True unless they are given."""
        return ()

    def save(self, path: PathLike) -> None:
        """Write a file that `load_pairs` opens.

        Args:
            path: It must end in .npz. An existing file is replaced only by a whole new one.
        """
        check_pairs_suffix(path)
        fields, arrays = self.weights.to_arrays()
        parts, part_arrays = pack_parts(vars(self).values())
        header = {name: getattr(self, name) for name in _DESCRIPTION}
        header |= {"storage": self.weights.storage, "weights": fields, "parts": parts}
        keys = {"keys": pack_json(self.keys), "context_keys": pack_json(self.context_keys)}
        write_archive(path, PAIRS_FORMAT, header, keys | arrays | part_arrays)

    def describe(self) -> dict[str, Any]:
        """Describe these pairs, as `exactvec info` does.

        Returns:
            JSON values: the kind, the sizes, the first keys, the settings and the summary.
        """
        sizes = {"kind": self.kind, "keys": self.shape[0], "contexts": self.shape[1]}
        others = {"first_keys": self.keys[:KEYS_SHOWN], "storage": self.weights.storage}
        return sizes | others | {"settings": self.settings, "summary": self.summary}

    @classmethod
    def _read_weights(
        cls, header: dict[str, Any], arrays: dict[str, Array], parts: dict[str, Any]
    ) -> Weights:
        return _READERS[header["storage"]](header["weights"], arrays)

    def _repr_html_(self) -> str:
        return html_table("Pairs", flat_rows(self.describe()))

    def __repr__(self) -> str:
        return f"<Pairs of {self.kind}: {self.shape[0]:,} keys × {self.shape[1]:,} contexts>"


def check_pairs(user: str, pairs: object) -> None:
    cure = "make them with text_pairs, token_pairs, graph_pairs or matrix_pairs"
    check_type(user, pairs, Pairs, cure)


def check_pairs_suffix(path: PathLike) -> None:
    if Path(path).suffix.lower() != ".npz":
        raise InputError(f"{path}: pairs are saved as .npz")


def read_pairs(path: PathLike, class_of: Callable[[str], type[Pairs]]) -> Pairs:
    """`class_of` is given the stored kind."""
    with read_archive(path, PAIRS_FORMAT, mapped=True) as (header, arrays):
        keys, context_keys = unpack_keys(arrays["keys"]), unpack_keys(arrays["context_keys"])
        # These two fields size arrays that the file does not hold.
        fields, shape = dict(header["weights"]), [len(keys), len(context_keys)]
        if fields.get("shape", shape) != shape:
            raise ValueError(f"it claims shape {fields['shape']}, but has keys for {shape}")
        if fields.get("window", 1) not in range(1, MAX_WINDOW + 1):
            raise ValueError(f"it claims a window of {fields['window']}")
        cls, parts = class_of(header["kind"]), unpack_parts(header, arrays)
        described = header["kind"], dict(header["settings"]), dict(header["summary"])
        return cls(
            keys, context_keys, cls._read_weights(header, arrays, parts), *described, **parts
        )
