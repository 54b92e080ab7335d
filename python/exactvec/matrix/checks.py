"""Checks on the matrices and keys that users hand over."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from exactvec.matrices.weights import SparseWeights
from exactvec.support.errors import InputError
from exactvec.support.files import inner_suffix
from exactvec.support.resources import check_fits
from exactvec.support.types import Array
from exactvec.tables.cells import key_text
from exactvec.tables.options import TableOptions, is_path
from exactvec.tables.rows import open_rows
from exactvec.tables.separator import commonest_separator

# Columns are stored as int32.
MAX_KEYS = 2**31 - 1

Place = Callable[[int, int], str]
"""Names the entry at a row and a column, for an error."""


def check_shape(shape: tuple[int, ...], name: str) -> None:
    if len(shape) != 2:
        raise InputError(f"{name} must have two dimensions; its shape is {shape}")
    if not all(shape):
        raise InputError(f"{name} is empty: its shape is {shape}")
    if max(shape) > MAX_KEYS:
        raise InputError(f"{name} has shape {shape}; the limit is {MAX_KEYS:,} a side")


def real_array(values: Any, name: str) -> Array:
    """As float64. Masked entries become NaN."""
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    try:
        array = np.asarray(values.detach() if hasattr(values, "requires_grad") else values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its type is {array.dtype}")
        if array.dtype != np.float64:
            check_fits(8 * array.size, f"{name}, as float64,")
        return array.astype(np.float64, copy=False)
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be a rectangular array of real numbers: {error}") from error


def sparse_weights(matrix: Any, name: str, place: Place) -> SparseWeights:
    check_shape(matrix.shape, name)
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers; its type is {matrix.dtype}")
    check_fits(32 * matrix.nnz, name)
    weights = SparseWeights.from_scipy(well_formed(matrix, name))
    rows = weights.rows
    check_entries(rows.data, lambda at: place(rows.row_ids[at], rows.indices[at]))
    return weights


def well_formed(matrix: Any, name: str) -> Any:
    """SciPy's own conversions trust the indices, and crash on bad ones."""
    from scipy import sparse

    try:
        if matrix.format == "coo":  # Its repeats would add up in its own type, and wrap.
            return sparse.coo_array(
                (matrix.data.astype(float), (matrix.row, matrix.col)), matrix.shape
            )
        if matrix.format not in ("csr", "csc", "bsr"):
            matrix = matrix.tocsr()
        if (np.diff(matrix.indptr) < 0).any():
            raise ValueError("indptr must not decrease")
        twin = type(matrix)((matrix.data, matrix.indices, matrix.indptr), matrix.shape)
        twin.check_format(full_check=True)
        return twin
    except ValueError as error:
        raise InputError(f"{name} is a malformed sparse matrix: {error}") from error


def check_entries(values: Array, place: Callable[[int], str]) -> None:
    """`place` names the entry at a flat index."""
    if values.size and not (values.min() >= 0 and values.max() < np.inf):
        at = int(np.argmin((values >= 0) & (values < np.inf)))
        value = float(values.flat[at])
        problem = "NaN" if value != value else f"negative ({value:g})" if value < 0 else "infinite"
        raise InputError(f"{place(at)} is {problem}; weights must be finite, and zero or more")


def checked_keys(keys: Any, count: int, name: str) -> list[str]:
    """`count` distinct strings: from an iterable, from a file with one a line, or 0, 1, 2 …"""
    if keys is None:
        return list(map(str, range(count)))
    texts: list[Any] = list(map(key_text, listed_keys(keys) if is_path(keys) else keys))
    if len(texts) != count:
        advice = "; a file of keys has no header" * (is_path(keys) and len(texts) == count + 1)
        raise InputError(f"{name}: {len(texts):,} were given, but {count:,} are needed{advice}")
    if None in texts:
        raise InputError(f"{name}: the one at index {texts.index(None)} is missing")
    if len(set(texts)) < count:
        key, times = Counter(texts).most_common(1)[0]
        raise InputError(f'{name}: "{key}" occurs {times} times; each must be different')
    return texts


def listed_keys(path: Any) -> Iterator[str]:
    def choose_separator(lines: Sequence[str]) -> str:
        return commonest_separator(lines, "\t") if inner_suffix(path) == ".csv" else "\t"

    with open_rows(path, TableOptions(comments=False), choose_separator) as rows:
        for line, cells in rows.each():
            if len(cells) > 1 and rows.separator != "\t":
                raise rows.error(line, f"{len(cells)} fields; give the keys alone, one a line")
            yield cells[0]
