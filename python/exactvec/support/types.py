"""The types that every stage uses."""

import os
from dataclasses import is_dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# NumPy has no bfloat16, so the core takes this type for it.
BFLOAT16 = np.dtype(np.uint16)
PathLike = str | os.PathLike[str]


class AlignedOnArrival:
    """dask unpickles arrays where they lie in a message, and the core reads only aligned ones."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(aligned(state))


def aligned(value: Any) -> Any:
    """With a copy for each unaligned array in it. Dictionaries and dataclasses change in place."""
    if isinstance(value, np.ndarray):
        return value if value.flags.aligned else value.copy("K")
    if isinstance(value, dict):
        value.update({name: aligned(part) for name, part in value.items()})
    elif is_dataclass(value) and not isinstance(value, type):
        aligned(vars(value))
    elif isinstance(value, list | tuple) and value and not isinstance(value[0], str):
        return getattr(value, "_make", type(value))(map(aligned, value))
    return value
