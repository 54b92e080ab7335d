"""Tables that are not text: data frames, Parquet files, and rows in memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np

from exactvec.support.errors import InputError, import_extra
from exactvec.support.types import PathLike
from exactvec.tables.arrays import check_unpacked, naming_damage
from exactvec.tables.columns import Cells
from exactvec.tables.rows import HEAD_ROWS, Row

BATCH_ROWS = 1 << 16


@dataclass(frozen=True)
class Frame:
    """Typed columns.

    Attributes:
        labels: The columns' own labels, which may be numbers, or empty.
        read: Gives the columns at some places, so many rows at a time, as arrays or lists.
        index: What pandas calls the rows.
        with_index: Gives the same frame, with its index as its first columns.
    """

    name: str
    labels: list[Any]
    read: Callable[[Sequence[int], int], Iterator[list[Cells]]]
    index: Any = None
    with_index: Any = None
    unit = "row"

    @property
    def names_rows(self) -> bool:
        return self.index is not None and self.index.dtype.kind != "i"

    @cached_property
    def head(self) -> list[Row]:
        """The first rows as a file would have them, so that one set of rules judges both."""
        columns = map(as_texts, next(self.read(range(len(self.labels)), HEAD_ROWS), []))
        return [Row(row, list(cells)) for row, cells in enumerate(zip(*columns, strict=True))]

    def flattened(self) -> "Frame":
        """An index that repeats or has several levels names no rows, and is columns."""
        is_columns = self.index is not None and (self.index.nlevels > 1 or not self.index.is_unique)
        return self.with_index() if is_columns and all(self.index.names) else self

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.name}, row {row}: {message}")


def is_frame(source: object) -> bool:
    if not hasattr(type(source), "columns"):
        return False
    import narwhals

    kinds = narwhals.DataFrame | narwhals.LazyFrame
    is_known = hasattr(source, "iloc") or hasattr(source, "__arrow_c_array__")
    return is_known or isinstance(narwhals.from_native(source, pass_through=True), kinds)


def is_array(source: Any) -> bool:
    """Whether it is a dense array or tensor of two dimensions, with no headings to lose."""
    is_dense = hasattr(source, "__array__") and not hasattr(source, "columns")
    return is_dense and len(getattr(source, "shape", ())) == 2


def frame_of(source: Any) -> Frame:
    """A data frame, a two-dimensional array, or an iterable of rows."""
    if is_frame(source):
        return _data_frame(source)
    if is_array(source):
        return _held("the array", list(np.asarray(source).T))
    check_iterable(source, "a path, a data frame or a list of tuples")
    rows = list(source)
    for index, row in enumerate(rows):
        if not isinstance(row, tuple | list | np.ndarray) or len(row) != len(rows[0]):
            raise InputError(f"the list, row {index}: expected tuples alike; got {row!r:.80}")
    return _held("the list", list(zip(*rows, strict=True)))


def check_iterable(source: object, expected: str) -> None:
    """A mapping, a graph or an unknown kind of table could be iterated, but not by its rows."""
    is_table = any(hasattr(source, name) for name in ("columns", "column_names", "nnz", "adj"))
    is_table |= getattr(source, "ndim", 0) > 2
    if is_table or isinstance(source, Mapping | bytes) or not isinstance(source, Iterable):
        raise InputError(f"expected {expected}; got {type(source).__name__}")


def _held(name: str, columns: Sequence[Any], labels: Any = None, *index: Any) -> Frame:
    def read(places: Sequence[int], rows: int) -> Iterator[list[Cells]]:
        for first in range(0, len(columns[0]), rows):
            yield [_cells(columns[place][first : first + rows]) for place in places]

    if not columns or not len(columns[0]):
        raise InputError(f"{name} has no rows")
    return Frame(name, labels or [""] * len(columns), read, *index)


def _data_frame(native: Any) -> Frame:
    if not hasattr(native, "iloc"):
        return _held("the DataFrame", columns := _columns(native), [c.name for c in columns])
    renamed = native.copy(deep=False)  # Its labels may be numbers, or repeat.
    renamed.columns = list(map(str, range(native.shape[1])))
    index = native.index, lambda: _data_frame(native.reset_index(allow_duplicates=True))
    return _held("the DataFrame", _columns(renamed), list(native.columns), *index)


def _columns(native: Any) -> list[Any]:
    import narwhals

    if hasattr(native, "__arrow_c_array__"):  # A batch of Arrow's rows.
        native = import_extra("pyarrow", "parquet").table(native)
    frame = narwhals.from_native(native)
    return list((frame.collect() if hasattr(frame, "collect") else frame).iter_columns())


def parquet_frame(path: PathLike) -> Frame:
    """Only the columns that are asked for are read, a batch at a time."""
    parquet = import_extra("pyarrow.parquet", "parquet")
    check_unpacked(path)
    with naming_damage(path, "Parquet"):
        schema = parquet.read_schema(path)
    # pandas stores its index last. In a CSV file it comes first, and may have no heading.
    index = (schema.pandas_metadata or {}).get("index_columns", ())
    names = sorted(schema.names, key=lambda name: name not in index)

    def read(places: Sequence[int], rows: int) -> Iterator[list[Cells]]:
        wanted = [names[place] for place in places]
        with naming_damage(path, "Parquet"), parquet.ParquetFile(path) as file:
            for batch in file.iter_batches(rows, columns=wanted):
                columns = {column.name: column for column in _columns(batch)}
                yield [_cells(columns[name]) for name in wanted]

    return Frame(str(path), ["" if n.startswith("__index_level_") else n for n in names], read)


def _cells(column: Any) -> Cells:
    """Numbers and times stay in an array, but not integers with gaps: floats would round them."""
    if isinstance(column, tuple | np.ndarray):
        is_typed = isinstance(column, np.ndarray) and column.dtype.kind in "iufmM"
        return np.asarray(column) if is_typed else list(column)
    kind = column.dtype
    is_whole = kind.is_integer() and not column.null_count()
    is_typed = is_whole or kind.is_float() or kind.is_temporal()
    return _cells(column.to_numpy()) if is_typed else column.to_list()


def key_text(value: object) -> str | None:
    """A Python value as a key, or None if it is a missing one.

    A whole float loses its ".0", because pandas turns integer ids into floats at any excuse.
    """
    if isinstance(value, str | int | Integral):
        return str(value) or None
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace") or None
    if isinstance(value, Real):
        number = float(value)
        return None if number != number else str(int(number) if number.is_integer() else value)
    if getattr(value, "shape", None) == () and not isinstance(value, np.generic):
        return key_text(value.item())  # type: ignore[attr-defined]  # One element of a tensor.
    is_missing = type(value).__name__ == "NAType" or str(value) == "NaT"
    return None if value is None or is_missing else str(value)


def as_texts(cells: Cells) -> list[str]:
    """A missing value is an empty text, as it is in a file."""
    if isinstance(cells, list) and set(map(type, cells)) <= {str, int}:
        return list(map(str, cells))
    return [key_text(value) or "" for value in cells]


def as_keys(cells: Cells) -> Cells:
    """Texts, or an array if all are whole numbers, 0 or more."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iuf":
        if 0 <= cells.min() <= cells.max() < 2**63 and (cells == cells // 1).all():
            return cells.astype(np.int64)
        cells = cells.tolist()
    return as_texts(cells)


def as_numbers(cells: Cells) -> Cells:
    """An array if they are numbers or times already, and else texts."""
    if isinstance(cells, np.ndarray):
        return cells.astype(float) if cells.dtype.kind in "iuf" else cells
    are_real = all(issubclass(kind, Real | np.bool_) for kind in set(map(type, cells)))
    return np.array(cells, float) if are_real else as_texts(cells)
