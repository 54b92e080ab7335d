"""`Pairs`: what co-occurs with what, and how that was counted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from exactvec.matrices.dense import DenseWeights
from exactvec.matrices.features import FeatureWeights
from exactvec.matrices.walks import WalkWeights
from exactvec.matrices.weights import Size, SparseWeights, Weights
from exactvec.support.archive import Format, pack_json, read_archive, unpack_keys, write_archive
from exactvec.support.display import KEYS_SHOWN, flat_rows, html_table
from exactvec.support.errors import InputError, check_type
from exactvec.support.parts import Parts, pack_parts, unpack_parts
from exactvec.support.types import PathLike

PAIRS_FORMAT = Format("pairs", 2)
# In tokens or in steps of a walk. The time grows with it, and with subsampling as its square.
MAX_WINDOW = 1000
LOG_KINDS = ("interactions", "sessions")
# In these, keys that meet are alike, though no key can meet itself.
SET_KINDS = ("baskets", *LOG_KINDS)
_READERS = {
    form.storage: form.from_arrays
    for form in (SparseWeights, DenseWeights, WalkWeights, FeatureWeights)
}


@dataclass(frozen=True, eq=False, repr=False)
class Pairs:
    """A non-negative matrix with a key for each row and each column.

    Attributes:
        keys: One for each row.
        context_keys: One for each column.
        weights: The matrix, as `fit` uses it. `matrix` is the same for NumPy and SciPy.
        kind: text, tokens, graph, baskets, interactions, sessions, points or matrix.
        settings: The builder's options, with every default resolved. JSON values.
        summary: What the builder saw, such as ``{"tokens read": 120}``. JSON values.
        recount: If the documents were kept: takes a seed, and counts them under random weights.
        parts: What else the builder found. A fit hands them on to the model.
    """

    keys: list[str]
    context_keys: list[str]
    weights: Weights
    kind: str
    settings: dict[str, Any] = field(default_factory=dict)
    summary: dict[str, Any] = field(default_factory=dict)
    recount: Callable[[Sequence[int]], "Pairs"] | None = None
    parts: Parts = field(default_factory=dict)

    def __post_init__(self) -> None:
        if (len(self.keys), len(self.context_keys)) != self.shape:
            raise InputError(
                f"{len(self.keys)} keys and {len(self.context_keys)} context keys "
                f"do not fit a matrix of shape {self.shape}"
            )

    @property
    def shape(self) -> tuple[int, int]:
        return self.weights.shape

    @property
    def model_keys(self) -> list[str]:
        """Those that a fit gives vectors to. The rows of interactions are users."""
        return self.context_keys if self.kind == "interactions" else self.keys

    @property
    def size(self) -> Size:
        size, kind = self.weights.size, self.kind
        return replace(
            size, alike=kind in SET_KINDS, spelled=kind == "text", of_log=kind in LOG_KINDS
        )

    @property
    def matrix(self) -> Any:
        """A SciPy sparse array, a NumPy array, or a LinearOperator for a graph."""
        return self.weights.matrix

    def save(self, path: PathLike) -> None:
        """Write an .npz file for `load_pairs`."""
        check_pairs_suffix(path)
        fields, arrays = self.weights.to_arrays()
        parts, of_parts = pack_parts(self.parts)
        header = {
            "kind": self.kind,
            "settings": self.settings,
            "summary": self.summary,
            "storage": self.weights.storage,
            "weights": fields,
            "parts": parts,
        }
        keys = {"keys": pack_json(self.keys), "context_keys": pack_json(self.context_keys)}
        write_archive(path, PAIRS_FORMAT, header, keys | arrays | of_parts)

    def describe(self) -> dict[str, Any]:
        """JSON values, for `exactvec info` and for notebooks."""
        return {
            "kind": self.kind,
            "keys": self.shape[0],
            "contexts": self.shape[1],
            "first_keys": self.keys[:KEYS_SHOWN],
            "storage": self.weights.storage,
            "settings": self.settings,
            "summary": self.summary,
        }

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


def load_pairs(path: PathLike) -> Pairs:
    """Open a file from `Pairs.save`. Its arrays are memory-mapped, not read into memory."""
    with read_archive(path, PAIRS_FORMAT, mapped=True) as (header, arrays):
        keys, context_keys = unpack_keys(arrays["keys"]), unpack_keys(arrays["context_keys"])
        _check_claims(dict(header["weights"]), [len(keys), len(context_keys)])
        return Pairs(
            keys,
            context_keys,
            _READERS[header["storage"]](header["weights"], arrays),
            header["kind"],
            dict(header["settings"]),
            dict(header["summary"]),
            parts=unpack_parts(header, arrays),
        )


def _check_claims(fields: dict[str, Any], shape: list[int]) -> None:
    """These two fields size arrays that the file does not hold."""
    if fields.get("shape", shape) != shape:
        raise ValueError(f"it claims shape {fields['shape']}, but has keys for {shape}")
    if fields.get("window", 1) not in range(1, MAX_WINDOW + 1):
        raise ValueError(f"it claims a window of {fields['window']}")
