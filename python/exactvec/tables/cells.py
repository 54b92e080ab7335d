"""Cells as Arrow arrays, which is how every table is held while it is read.

`pyarrow.array` and `to_numpy` import pandas, which takes longer than reading a small file. So the
arrays of a text file are made and viewed through their buffers.
"""

from collections.abc import Sequence
from contextlib import suppress
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from exactvec.support.csr import offsets
from exactvec.support.imports import LazyModule
from exactvec.support.types import Array

pa, pc = LazyModule("pyarrow"), LazyModule("pyarrow.compute")

Cells: TypeAlias = Any
"""Some rows of a column, as a `pyarrow.Array`."""
LISTS: tuple[Any, ...] = (list, set, frozenset, np.ndarray)


def from_bytes(cells: Sequence[bytes]) -> Cells:
    buffers = map(pa.py_buffer, (offsets(np.fromiter(map(len, cells), np.int64)), b"".join(cells)))
    return pa.Array.from_buffers(pa.large_binary(), len(cells), [None, *buffers])


def from_texts(texts: Sequence[str]) -> Cells:
    return from_bytes(list(map(str.encode, texts))).view(pa.large_string())


def from_python(values: Any, lists: Any = LISTS) -> Cells:
    """From a sequence, or a column of NumPy, pandas or Arrow. Mixed types become text."""
    if isinstance(values, pa.ChunkedArray):
        return values.combine_chunks()
    if getattr(values, "dtype", np.dtype(object)) == np.dtype(object):
        values = [list(cell) if isinstance(cell, lists) else cell for cell in values]
    if not isinstance(values, list) or tuple not in set(map(type, values)):
        with suppress(pa.ArrowException, OverflowError, TypeError):
            cells = pa.array(values, from_pandas=not isinstance(values, list | np.ndarray))
            return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    if any(isinstance(cell, list) for cell in values):
        return pa.array([list(map(key_text, x if isinstance(x, list) else [x])) for x in values])
    return from_texts([key_text(cell) or "" for cell in values])


def view(cells: Cells, dtype: Any) -> Array:
    """The values of an array of that type that has no nulls."""
    return np.frombuffer(cells.buffers()[1], dtype)[cells.offset :][: len(cells)]


def take(cells: Cells, rows: Array) -> Cells:
    indices = pa.py_buffer(np.ascontiguousarray(rows, np.int64))
    return cells.take(pa.Array.from_buffers(pa.int64(), len(rows), [None, indices]))


def utf8(texts: Cells) -> tuple[Array, Array]:
    """The bytes of an array from `as_text`, and the offset of each cell in them, and of the end."""
    bounds = np.frombuffer(texts.buffers()[1], np.int64)[texts.offset :][: len(texts) + 1]
    return np.frombuffer(texts.buffers()[2], np.uint8)[bounds[0] : bounds[-1]], bounds - bounds[0]


def is_list(cells: Cells) -> bool:
    return hasattr(cells, "value_lengths")


def is_numeric(cells: Cells) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    return any(test(cells.type) for test in tests)


def decoded(cells: Cells) -> Cells:
    """A categorical column as its values."""
    return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells


def as_text(cells: Cells) -> Cells:
    """Each cell as `key_text` writes it. A missing one is empty, as it is in a file."""
    kind = (cells := decoded(cells)).type
    if pa.types.is_floating(kind):
        with suppress(pa.ArrowException):  # pandas turns integer ids into floats at any excuse.
            kind = (cells := cells.cast(pa.int64())).type
    if pa.types.is_timestamp(kind):  # In UTC, since writing a local time needs a zone database.
        cells = cells.cast(pa.timestamp(kind.unit))
    is_text = kind in (pa.string(), pa.large_string())
    if not (is_text or pa.types.is_integer(kind) or pa.types.is_temporal(kind)):
        return from_texts([key_text(value) or "" for value in cells.to_pylist()])
    texts = cells.cast(pa.large_string())
    return texts.fill_null("") if texts.null_count else texts


def as_strings(cells: Cells) -> list[str]:
    return list(as_text(cells).to_pylist())


def key_text(value: Any) -> str | None:
    """A Python value as a key, or None if it is a missing one. A whole number has no point."""
    if isinstance(value, str | int | Integral):
        return str(value) or None
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace") or None
    if isinstance(value, Real) or hasattr(value, "to_integral"):  # The second is a Decimal.
        is_whole = abs(value) < np.inf and value == int(value) if value == value else None
        return None if is_whole is None else str(int(value) if is_whole else value)
    if getattr(value, "shape", None) == () and not isinstance(value, np.generic):
        return key_text(value.item())  # One element of a tensor.
    is_missing = type(value).__name__ == "NAType" or str(value) == "NaT"
    return None if value is None or is_missing else str(value)
