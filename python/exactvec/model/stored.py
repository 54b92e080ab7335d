"""The .npz file that holds a whole model, but for the users of a log."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

from exactvec.objective.definition import Definition
from exactvec.solve.readout import Readout
from exactvec.solve.report import Report
from exactvec.storage.archive import Format, pack_json, read_archive, unpack_keys, write_archive
from exactvec.storage.parts import pack_parts, unpack_parts
from exactvec.storage.users import read_users, replacing_users
from exactvec.support.types import Array, PathLike

MODEL_FORMAT = Format("model", 6)
_Model = TypeVar("_Model")
_KEYS = ("keys", "context_keys")
# The fields of these are members or, if they are not arrays, in the header under this name.
_RECORDS = {"report": Report, "definition": Definition, "readout": Readout}
_ARRAYS = ("vectors", "word_vectors", "context_vectors", "bias", "replicates")


def write_model(path: PathLike, kind: str, model: Mapping[str, Any]) -> None:
    """Arrays become members, and all else goes in the JSON header. None is left out."""
    header: dict[str, Any] = {"kind": kind, "provenance": model["provenance"]}
    arrays = {name: pack_json(keys) for name, keys in _present(model, _KEYS).items()}
    arrays |= _present(model, _ARRAYS)
    for title, record in _present(model, tuple(_RECORDS)).items():
        parts = _present(vars(record), _names(type(record)))
        arrays |= {name: part for name, part in parts.items() if isinstance(part, np.ndarray)}
        header[title] = {name: part for name, part in parts.items() if name not in arrays}
    users = model.get("histories") or model.get("absent_users")
    header["parts"], part_arrays = pack_parts(x for x in model.values() if x is not users)
    summary = model["provenance"].get("input", {}).get("summary")
    if "histories" in model:
        header["provenance"] = without_notes(model["provenance"])
    with replacing_users(path, users, summary) as digest:
        header |= {"users": digest} if digest else {}
        write_archive(path, MODEL_FORMAT, header, arrays | part_arrays)


def without_notes(provenance: dict[str, Any]) -> dict[str, Any]:
    """A note in the input's summary may quote any cell of a log, so only its numbers are kept."""
    if not (source := provenance.get("input")):
        return provenance
    numbers = {name: x for name, x in source["summary"].items() if isinstance(x, int | float)}
    return provenance | {"input": source | {"summary": numbers}}


def read_model(path: PathLike, class_of: Callable[[str], type[_Model]]) -> _Model:
    """`class_of` is given the stored kind."""
    with read_archive(path, MODEL_FORMAT) as (header, arrays):
        found: dict[str, Any] = _among(arrays, _ARRAYS)
        found |= {name: unpack_keys(packed) for name, packed in _among(arrays, _KEYS).items()}
        for title, record in _RECORDS.items():
            if title in header:
                found[title] = record(**header[title], **_among(arrays, _names(record)))
        found |= unpack_parts(header, arrays) | {"provenance": dict(header["provenance"])}
        if "users" in header:
            users, summary = read_users(path, header["users"])
            found |= users
            if summary:
                found["provenance"]["input"]["summary"] = summary
        try:
            return class_of(header["kind"])(**found)
        except ValueError as error:  # As a plain ValueError it is reported with the file's name.
            raise ValueError(error) from error


def _names(record: type) -> tuple[str, ...]:
    return tuple(field.name for field in fields(record))


def _present(record: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := record[name]) is not None}


def _among(arrays: dict[str, Array], names: tuple[str, ...]) -> dict[str, Array]:
    return {name: arrays[name] for name in names if name in arrays}
