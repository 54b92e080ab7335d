"""Tables that are not text: data frames, Parquet files, and rows in memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from exactvec.support.errors import InputError, import_extra
from exactvec.support.types import Array, PathLike
from exactvec.tables.arrays import naming_damage
from exactvec.tables.columns import Cells

BATCH_ROWS = 1 << 16


@dataclass(frozen=True)
class Frame:
    """Typed columns.

    Attributes:
        labels: The columns' own labels, which may be numbers, or empty.
        read: Gives the columns at some places, so many rows at a time, as arrays or lists.
        index: What pandas calls the rows.
    """

    name: str
    labels: list[Any]
    read: Callable[[Sequence[int], int], Iterator[list[Cells]]]
    index: Any = None
    unit = "row"

    @property
    def names_rows(self) -> bool:
        return self.index is not None and self.index.dtype.kind != "i"

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.name}, row {row}: {message}")


def is_frame(source: object) -> bool:
    if not hasattr(type(source), "columns"):
        return False
    import narwhals

    kinds = narwhals.DataFrame | narwhals.LazyFrame
    return hasattr(source, "iloc") or isinstance(
        narwhals.from_native(source, pass_through=True), kinds
    )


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


def _held(name: str, columns: Sequence[Any], labels: Any = None, index: Any = None) -> Frame:
    def read(places: Sequence[int], rows: int) -> Iterator[list[Cells]]:
        for first in range(0, len(columns[0]), rows):
            yield [_cells(columns[place][first : first + rows]) for place in places]

    if not columns or not len(columns[0]):
        raise InputError(f"{name} has no rows")
    return Frame(name, labels or [""] * len(columns), read, index)


def _data_frame(native: Any) -> Frame:
    import narwhals

    labels = index = None
    if hasattr(native, "iloc"):  # Its labels may be numbers, or repeat.
        labels, index = list(native.columns), native.index
        native = native.copy(deep=False)
        native.columns = list(map(str, range(len(labels))))
    frame = narwhals.from_native(native)
    frame = frame.collect() if isinstance(frame, narwhals.LazyFrame) else frame
    return _held("the DataFrame", list(frame.iter_columns()), labels or frame.columns, index)


def parquet_frame(path: PathLike) -> Frame:
    """Only the columns that are asked for are read, a batch at a time."""
    import narwhals

    parquet = import_extra("pyarrow.parquet", "parquet")
    with naming_damage(path, "Parquet"):
        schema = parquet.read_schema(path)
    # pandas stores its index last. In a CSV file it comes first, and may have no heading.
    index = (schema.pandas_metadata or {}).get("index_columns", ())
    names = sorted(schema.names, key=lambda name: name not in index)

    def read(places: Sequence[int], rows: int) -> Iterator[list[Cells]]:
        wanted = [names[place] for place in places]
        with naming_damage(path, "Parquet"), parquet.ParquetFile(path) as file:
            for batch in file.iter_batches(rows, columns=wanted):
                table = narwhals.from_native(import_extra("pyarrow", "parquet").table(batch))
                yield [_cells(table[name]) for name in wanted]

    return Frame(str(path), ["" if n.startswith("__index_level_") else n for n in names], read)


def _cells(column: Any) -> Cells:
    """Numbers and times stay in an array. Missing integers are masked, as floats would round."""
    if isinstance(column, tuple | np.ndarray):
        is_typed = isinstance(column, np.ndarray) and column.dtype.kind in "iufmM"
        return np.asarray(column) if is_typed else list(column)
    kind = column.dtype
    if kind.is_integer() and column.null_count():
        return np.ma.array(column.fill_null(0).to_numpy(), mask=column.is_null().to_numpy())
    is_typed = kind.is_integer() or kind.is_float() or kind.is_temporal()
    return _cells(column.to_numpy()) if is_typed else column.to_list()


def key_text(value: object) -> str | None:
    """A Python value as a key, or None if it is a missing one.

    A whole float loses its ".0", because pandas turns integer ids into floats at any excuse.
    """
    if isinstance(value, str | int | Integral):
        return str(value) or None
    if isinstance(value, Real):
        number = float(value)
        return None if number != number else str(int(number) if number.is_integer() else value)
    if getattr(value, "shape", None) == () and not isinstance(value, np.generic):
        return key_text(value.item())  # type: ignore[attr-defined]  # One element of a tensor.
    is_missing = type(value).__name__ == "NAType" or str(value) == "NaT"
    return None if value is None or is_missing else str(value)


def as_texts(cells: Cells) -> list[str]:
    """A missing value is an empty text, as it is in a file."""
    values = cells if isinstance(cells, list) else cells.tolist()
    if set(map(type, values)) <= {str, int} and isinstance(cells, list):
        return list(map(str, values))
    is_time = isinstance(cells, np.ndarray) and cells.dtype.kind in "mM"
    return [key_text(value) or "" for value in (cells if is_time else values)]


def as_keys(cells: Cells) -> Cells:
    """Texts, or an array if all are whole numbers, 0 or more, or masked."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iuf":
        filled = np.nan_to_num(np.ma.filled(cells, 0), posinf=-1)
        if 0 <= filled.min() <= filled.max() < 2**63 and (filled == filled // 1).all():
            return np.ma.array(filled.astype(np.int64), mask=np.ma.filled(cells != cells, True))
    return as_texts(cells)


def as_numbers(cells: Cells) -> Cells:
    """An array if they are numbers or times already, and else texts."""
    if isinstance(cells, np.ndarray):
        return np.ma.filled(cells.astype(float), np.nan) if cells.dtype.kind in "iuf" else cells
    are_real = all(issubclass(kind, Real | np.bool_) for kind in set(map(type, cells)))
    return np.array(cells, float) if are_real else as_texts(cells)


def are_missing(keys: Cells) -> Array:
    return (
        np.ma.getmaskarray(keys) if isinstance(keys, np.ndarray) else np.array(keys, object) == ""
    )
