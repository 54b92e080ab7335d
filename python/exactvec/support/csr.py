"""The one type of compressed sparse rows. The core takes and returns it."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from exactvec.support.types import Array


class Csr(NamedTuple):
    """SciPy's three arrays. A SciPy array would copy a mapped file, and is slow to make.

    Attributes:
        indptr: int64. Row i is the entries from `indptr[i]` to `indptr[i + 1]`.
        indices: int32. In a matrix they ascend within a row; in a list of items they need not.
        data: A number for each entry. A list of items may have None.
    """

    indptr: Array
    indices: Array
    data: Any = None

    @classmethod
    def of_lengths(cls, lengths: Array, indices: Array, data: Any = None) -> "Csr":
        return cls(offsets(lengths), indices.astype(np.int32, copy=False), data)

    @classmethod
    def empty(cls, rows: int, dtype: Any) -> "Csr":
        return cls(np.zeros(rows + 1, np.int64), np.empty(0, np.int32), np.empty(0, dtype))

    @classmethod
    def from_scipy(cls, matrix: Any) -> "Csr":
        indices = matrix.indices.astype(np.int32, copy=False)
        return cls(matrix.indptr.astype(np.int64, copy=False), indices, matrix.data)

    @classmethod
    def stacked(cls, pieces: Iterable["Csr"], allocate: Any = np.empty) -> "Csr":
        """The rows of each piece, one below another."""
        lengths, *entries = zip(*((x.lengths, x.indices, x.data) for x in pieces), strict=True)
        size = sum(map(len, entries[0]))
        joined = (np.concatenate(x, out=allocate(size, x[0].dtype)) for x in entries)
        return cls.of_lengths(np.concatenate(lengths), *joined)

    @property
    def lengths(self) -> Array:
        return self.indptr[1:] - self.indptr[:-1]

    @property
    def row_ids(self) -> Array:
        """The row of each entry."""
        return np.arange(len(self.indptr) - 1, dtype=np.int32).repeat(self.lengths)

    def to_scipy(self, columns: int) -> Any:
        from scipy import sparse

        return sparse.csr_array(self[::-1], (len(self.indptr) - 1, columns))

    def with_data(self, data: Any) -> "Csr":
        return Csr(self.indptr, self.indices, data)

    def scaled(self, by_row: Array) -> "Csr":
        """With each row times its factor, in float32."""
        return self.with_data((self.data * by_row.repeat(self.lengths)).astype(np.float32))

    def take(self, rows: slice) -> "Csr":
        """A view that holds these rows alone, so that it can be sent to a worker."""
        indptr = self.indptr[rows.start : rows.stop + 1]
        return self._select(indptr - indptr[0], slice(indptr[0], indptr[-1]))

    def pieces(self, entries: int) -> Iterator[tuple[slice, "Csr"]]:
        """Runs of rows that have about so many entries each."""
        marks = self.indptr.searchsorted(np.arange(entries, len(self.indices), entries))
        cuts = np.unique([0, *marks, len(self.indptr) - 1]).tolist()
        return ((rows, self.take(rows)) for rows in map(slice, cuts, cuts[1:]))

    def runs(self, firsts: Array, stops: Array) -> "Csr":
        """A row for each of these runs of the entries."""
        indptr = offsets(lengths := stops - firsts)
        return self._select(indptr, (firsts - indptr[:-1]).repeat(lengths) + np.arange(indptr[-1]))

    def where(self, is_kept: Array) -> "Csr":
        """The same rows, with these entries only."""
        return self._select(offsets(is_kept)[self.indptr], is_kept)

    def _select(self, indptr: Array, entries: Any) -> "Csr":
        return Csr(indptr, self.indices[entries], None if self.data is None else self.data[entries])


def offsets(lengths: Array) -> Array:
    """Zero, and then the running sums."""
    sums = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=sums[1:])
    return sums


def pair_codes(rows: Array, columns: Array) -> Array:
    """One number for each pair of 32-bit numbers. They sort by row, and then by column."""
    return rows.astype(np.int64) << 32 | columns
