"""Tables whose columns have types: data frames, Parquet, JSON Lines, and rows in memory."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from exactvec.support.errors import InputError
from exactvec.support.imports import LazyModule
from exactvec.support.types import PathLike
from exactvec.support.unpack import MAX_INFLATION
from exactvec.tables.arrays import check_unpacked, naming_damage
from exactvec.tables.cells import LISTS, Cells, as_strings, from_python, is_list, pa, pc
from exactvec.tables.lines import lines_of
from exactvec.tables.rows import HEAD_ROWS, Batch, Row, Rows

BATCH_ROWS = 1 << 16
# A Parquet file, and the text of a batch of its rows, may always inflate to so many bytes.
ALWAYS_INFLATED_PARQUET = 1 << 27

parquet = LazyModule("pyarrow.parquet")


@dataclass(frozen=True)
class Frame:
    """Typed columns.

    Attributes:
        labels: The columns' own labels, which may be numbers, or empty.
        read: Gives the rows' numbers and the columns at some places, so many rows at a time.
        index, index_names: What pandas calls the rows, and the name of each level of that.
        with_index: Gives the same frame, with its index as its first columns.
    """

    name: str
    labels: list[Any]
    read: Callable[[Sequence[int], int], Iterator[Batch]]
    index: Any = None
    index_names: Sequence[Any] = ()
    with_index: Any = None
    unit: str = "row"

    @property
    def names_rows(self) -> bool:
        return hasattr(self.index, "dtype") and self.index.dtype.kind != "i"

    @cached_property
    def first(self) -> list[Cells]:
        """The first rows of each column."""
        for _, columns in self.read(range(len(self.labels)), HEAD_ROWS):
            return columns
        raise InputError(f"{self.name} has no rows")

    @cached_property
    def head(self) -> list[Row]:
        """The first rows as a file would have them, so that one set of rules judges both."""
        rows = zip(*map(as_strings, self.first), strict=True)
        return [Row(row, list(cells)) for row, cells in enumerate(rows)]

    def flattened(self) -> "Frame":
        """An index that repeats or has several levels names no rows, and is columns."""
        is_columns = len(self.index_names) > 1 or not getattr(self.index, "is_unique", True)
        return self.with_index() if is_columns and all(self.index_names) else self

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.name}, {self.unit} {row}: {message}")


def is_frame(source: object) -> bool:
    known = "iloc", "__arrow_c_stream__", "collect_schema"
    return hasattr(type(source), "columns") and any(hasattr(source, name) for name in known)


def is_array(source: Any) -> bool:
    """Whether it is a dense array or tensor of two dimensions, with no headings to lose."""
    is_dense = hasattr(source, "__array__") and not hasattr(source, "columns")
    return is_dense and len(getattr(source, "shape", ())) == 2


def frame_of(source: Any, lists: tuple[type, ...] = (*LISTS, tuple)) -> Frame:
    """A data frame, a 2-D array, or an iterable of rows. `lists` are a frame's cells of several."""
    if isinstance(source, Frame):
        return source
    if is_frame(source):
        return _data_frame(source, lists)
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


def _held(name: str, columns: Sequence[Any], labels: Any = None, lists: Any = LISTS) -> Frame:
    def read(places: Sequence[int], rows: int) -> Iterator[Batch]:
        for first in range(0, len(columns[0]), rows):
            numbers = np.arange(first, min(first + rows, len(columns[0])))
            yield numbers, [from_python(columns[at][first : first + rows], lists) for at in places]

    if not columns or not len(columns[0]):
        raise InputError(f"{name} has no rows")
    return Frame(name, labels or [""] * len(columns), read)


def _data_frame(native: Any, lists: tuple[type, ...]) -> Frame:
    name = "the DataFrame"
    if hasattr(native, "compute"):
        raise InputError(f"{name} is dask's; pass its .compute(), or write it as Parquet")
    if not hasattr(native, "iloc"):
        with naming_damage(name, "an Arrow table (cast any 128-bit integers to text)"):
            native = native.collect() if hasattr(native, "collect") else native
            table = native.to_arrow() if hasattr(native, "to_arrow") else pa.table(native)
        # Arrow's take and filter do not support string views.
        columns = [x.cast(pa.large_string()) if x.type == pa.string_view() else x for x in table]
        return _held(name, columns, table.column_names)
    columns = [
        column.array if column.dtype != object else column.to_numpy()
        for _, column in native.items()
    ]
    return replace(
        _held(name, columns, list(native.columns), lists),
        index=native.index,
        index_names=native.index.names,
        with_index=lambda: _data_frame(native.reset_index(allow_duplicates=True), lists),
    )


def json_frame(rows: Rows) -> Frame:
    """A record on each line. The columns are the fields that the first records have."""

    def records(chunks: Iterable[str]) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, line in enumerate(lines_of(chunks), 1):
            try:
                yield from [(number, {**json.loads(line)})] if line.strip() else ()
            except (ValueError, TypeError, RecursionError) as error:
                raise rows.error(number, "this is not a JSON object on one line") from error

    def read(places: Sequence[int], size: int) -> Iterator[Batch]:
        # A pipe can be read only once, so the first rows are only peeked at.
        found = records(rows.lines.peek() if size == HEAD_ROWS else rows.lines.read_from(1))
        cut = ((line, *(record.get(labels[at]) for at in places)) for line, record in found)
        while batch := list(islice(cut, size)):
            lines, *columns = zip(*batch, strict=True)
            yield np.array(lines), list(map(from_python, columns))

    top = islice(records(rows.lines.peek()), HEAD_ROWS)
    labels = list(dict.fromkeys(name for _, record in top for name in record))
    return Frame(rows.name, labels, read, unit="line")


def parquet_frame(path: PathLike) -> Frame:
    """A file, or a folder of parts. Only the columns that are asked for are read, in batches."""
    parts = _parts(Path(path))
    check_unpacked(first := next(iter(parts)))
    with naming_damage(first, "Parquet"):
        schema = parquet.read_schema(first)
    # pandas stores its index last, or as a range. In a CSV file it comes first.
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    names = [*sorted(schema.names, key=lambda name: name not in index), *parts[first]]

    def read(places: Sequence[int], rows: int) -> Iterator[Batch]:
        wanted, done = [names[place] for place in places], 0
        for part, partition in parts.items():
            with naming_damage(part, "Parquet"):
                for batch in _batches(part, [x for x in wanted if x not in partition], rows):
                    for name, value in partition.items():
                        batch = batch.append_column(name, pa.repeat(value, len(batch)))
                    yield np.arange(done, done := done + len(batch)), [batch[x] for x in wanted]

    frame = Frame(str(path), [re.sub(r"^__index_level_.*", "", name) for name in names], read)
    if len(parts) > 1 or not index or not isinstance(ids := index[0], dict):
        return frame
    keys = range(ids["start"], ids["stop"], ids["step"])

    def read_with_index(places: Sequence[int], rows: int) -> Iterator[Batch]:
        for numbers, columns in read([max(place - 1, 0) for place in places], rows):
            own = pa.array(keys.start + keys.step * numbers)
            yield numbers, [x if at else own for at, x in zip(places, columns, strict=True)]

    indexed = Frame(frame.name, [ids["name"], *frame.labels], read_with_index)
    return replace(frame, index=keys, index_names=[ids["name"]], with_index=lambda: indexed)


def _parts(path: Path) -> dict[Path, dict[str, str]]:
    """Each file, with part 2 before part 10, and the columns that folders like `day=1` give it."""
    if not path.is_dir():
        return {path: {}}
    parts = {}
    for file in sorted(
        path.rglob("*"), key=lambda x: re.sub(r"\d+", lambda n: n[0].zfill(20), str(x))
    ):
        names = file.relative_to(path).parts
        if file.is_file() and not any(name.startswith(("_", ".")) for name in names):
            parts[file] = {a: unquote(b) for a, _, b in (x.partition("=") for x in names[:-1]) if b}
    if not parts:
        raise InputError(f"{path} is a folder with no Parquet files")
    return parts


def _batches(path: Path, names: list[str], rows: int) -> Iterator[Any]:
    """Text is read as a dictionary first, since a tiny file can repeat one huge string."""
    limit, stored = (
        max(MAX_INFLATION * path.stat().st_size, ALWAYS_INFLATED_PARQUET),
        parquet.read_metadata(path),
    )

    def check(size: int) -> None:
        if size > limit:
            raise InputError(f"{path} inflates past the limit of {limit:,} bytes at a time")

    for group in range(stored.num_row_groups):
        check(stored.row_group(group).total_byte_size)
    schema = stored.schema.to_arrow_schema()
    with parquet.ParquetFile(
        path, read_dictionary=[column.path for column in stored.schema]
    ) as file:
        for batch in file.iter_batches(rows, columns=names, use_threads=False):
            check(sum(map(_text_bytes, batch.columns)))
            yield batch.cast(pa.schema(map(schema.field, batch.schema.names)))


def _text_bytes(cells: Cells) -> int:
    while is_list(cells):
        cells = cells.flatten()
    if not pa.types.is_dictionary(cells.type):
        return 0
    return int(pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0)
