"""The .npz file that holds a whole model."""

from collections.abc import Callable
from dataclasses import asdict, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from exactvec.solve.report import Definition, Report
from exactvec.support.archive import Format, pack_keys, read_archive, unpack_keys, write_archive
from exactvec.support.types import Array, PathLike

if TYPE_CHECKING:
    from exactvec.model.embedding import Embedding

MODEL_FORMAT = Format("model", 2)
_KEYS = ("keys", "context_keys")
_ARRAYS = ("vectors", "word_vectors", "context_vectors", "bias", "replicates")


def write_model(path: PathLike, model: "Embedding") -> None:
    """Arrays become members, and all else goes in the JSON header. None is left out."""
    header: dict[str, Any] = {"provenance": model.provenance}
    arrays = {name: pack_keys(keys) for name, keys in _present(model, _KEYS).items()}
    arrays |= _present(model, _ARRAYS)
    if model.report:
        header["report"] = asdict(model.report)
    if model.definition:
        parts = _present(model.definition, _names(Definition))
        arrays |= {name: part for name, part in parts.items() if isinstance(part, np.ndarray)}
        header["definition"] = {name: part for name, part in parts.items() if name not in arrays}
    write_archive(path, MODEL_FORMAT, header, arrays)


def read_model(path: PathLike, build: Callable[..., "Embedding"]) -> "Embedding":
    with read_archive(path, MODEL_FORMAT) as (header, arrays):
        parts: dict[str, Any] = _among(arrays, _ARRAYS)
        parts |= {name: unpack_keys(packed) for name, packed in _among(arrays, _KEYS).items()}
        if "report" in header:
            parts["report"] = Report(**header["report"])
        if "definition" in header:
            members: dict[str, Any] = _among(arrays, _names(Definition))
            parts["definition"] = Definition(**header["definition"], **members)
        try:
            return build(**parts, provenance=dict(header["provenance"]))
        except ValueError as error:  # As a plain ValueError it is reported with the file's name.
            raise ValueError(error) from error


def _names(record: type) -> tuple[str, ...]:
    return tuple(field.name for field in fields(record))


def _present(record: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(record, name)) is not None}


def _among(arrays: dict[str, Array], names: tuple[str, ...]) -> dict[str, Array]:
    return {name: arrays[name] for name in names if name in arrays}
