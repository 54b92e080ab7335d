"""Records that only some pairs and models have, such as a log's histories or a text's subwords."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar, TypeVar

import numpy as np

from exactvec.support.archive import pack_json, unpack_keys
from exactvec.support.errors import InputError
from exactvec.support.types import Array

# By the name of each part, its fields: JSON values, arrays, and lists of keys.
Parts = Mapping[str, Mapping[str, Any]]
_Part = TypeVar("_Part", bound="Part")
_KEYS = ".keys"


@dataclass(frozen=True, eq=False)
class Part:
    """A subclass names itself, and raises a ValueError from `__post_init__` if its fields clash."""

    name: ClassVar[str]

    def as_parts(self) -> dict[str, Mapping[str, Any]]:
        return {self.name: {each.name: getattr(self, each.name) for each in fields(self)}}

    @staticmethod
    def expect(array: Array, dtype: type, *shape: int | None) -> None:
        """None stands for any length."""
        if not isinstance(array, np.ndarray) or array.dtype != dtype:
            raise ValueError(f"one of its arrays is not of {np.dtype(dtype)}")
        if array.ndim != len(shape) or any(
            size not in (None, own) for size, own in zip(shape, array.shape, strict=True)
        ):
            raise ValueError(f"an array of shape {array.shape} does not match the others")

    @classmethod
    def of(cls: type[_Part], parts: Parts) -> _Part | None:
        try:
            return cls(**parts[cls.name]) if cls.name in parts else None
        except (TypeError, ValueError, LookupError) as error:
            raise InputError(f"the stored {cls.name} part is damaged: {error}") from error


def pack_parts(parts: Parts) -> tuple[dict[str, Any], dict[str, Array]]:
    """For an archive's header, and its members, which are named `part.field`."""
    header: dict[str, Any] = {name: {} for name in sorted(parts)}
    arrays = {}
    for name in header:
        for field, value in sorted(parts[name].items()):
            if isinstance(value, np.ndarray):
                arrays[f"{name}.{field}"] = value
            elif isinstance(value, list) and value and all(isinstance(key, str) for key in value):
                arrays[f"{name}.{field}{_KEYS}"] = pack_json(value)
            else:
                header[name][field] = value
    return header, arrays


def unpack_parts(header: Mapping[str, Any], arrays: Mapping[str, Array]) -> Parts:
    parts = {name: dict(values) for name, values in header.get("parts", {}).items()}
    for member, array in arrays.items():
        name, _, field = member.partition(".")
        if field:
            is_keys = field.endswith(_KEYS)
            parts[name][field.removesuffix(_KEYS)] = unpack_keys(array) if is_keys else array
    return parts
