"""The typed records that only one job's pairs or models have, and how an archive holds them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np

from exactvec.storage.archive import pack_json, unpack_keys
from exactvec.support.csr import Csr
from exactvec.support.types import Array

_KEYS = ".keys"
_CLASSES: dict[str, type["Part"]] = {}


@dataclass(frozen=True, eq=False)
class Part:
    """A record of JSON values, arrays, lists of keys, and perhaps a `Csr` in the field `rows`.

    Attributes:
        name: That of the field which holds it, and its prefix in an archive.
        csr_names: What an archive calls the three arrays of `rows`.
    """

    name: ClassVar[str]
    csr_names: ClassVar[tuple[str, ...]] = ("starts", "columns", "values")

    def __init_subclass__(cls) -> None:
        _CLASSES[cls.name] = cls

    def check(self) -> None:
        """Raise a ValueError if the fields that were read from a file do not agree."""


def expect(array: Array, dtype: type, *shape: int | None) -> None:
    """None stands for any length."""
    if not isinstance(array, np.ndarray) or array.dtype != dtype:
        raise ValueError(f"one of its arrays is not of {np.dtype(dtype)}")
    sizes = zip(shape, array.shape, strict=False)
    if array.ndim != len(shape) or any(size not in (None, own) for size, own in sizes):
        raise ValueError(f"an array of shape {array.shape} does not match the others")


def pack_parts(values: Iterable[object]) -> tuple[dict[str, Any], dict[str, Array]]:
    """Of the parts among `values`: the header's entry, and members that are named `part.field`."""
    header: dict[str, Any] = {}
    arrays = {}
    for part in sorted((x for x in values if isinstance(x, Part)), key=lambda part: part.name):
        own = {field.name: getattr(part, field.name) for field in fields(part)}
        own |= zip(part.csr_names, own.pop("rows", ()), strict=False)
        header[part.name] = {}
        for field, value in sorted(own.items()):
            if isinstance(value, np.ndarray):
                arrays[f"{part.name}.{field}"] = value
            elif isinstance(value, list) and value and all(isinstance(key, str) for key in value):
                arrays[f"{part.name}.{field}{_KEYS}"] = pack_json(value)
            else:
                header[part.name][field] = value
    return header, arrays


def unpack_parts(header: Mapping[str, Any], arrays: Mapping[str, Array]) -> dict[str, Any]:
    """Each part, checked, by its name."""
    parts = {name: dict(values) for name, values in header["parts"].items()}
    for member, array in arrays.items():
        name, _, field = member.partition(".")
        if field:
            is_keys = field.endswith(_KEYS)
            parts[name][field.removesuffix(_KEYS)] = unpack_keys(array) if is_keys else array
    found = {}
    for name, own in parts.items():
        try:
            if _CLASSES[name].csr_names[0] in own:
                own["rows"] = Csr(*map(own.pop, _CLASSES[name].csr_names))
            found[name] = _CLASSES[name](**own)
            found[name].check()
        except (TypeError, ValueError) as error:
            raise ValueError(f"in its {name}, {error}") from error
    return found
