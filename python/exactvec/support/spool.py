"""Arrays in temporary files. The files have no name, so not even SIGKILL leaves one behind."""

import errno
import mmap
import os
import tempfile
import weakref
from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike

from exactvec.support.types import Array, PathLike

BLOCK_ITEMS = 1 << 18


class Spool:
    """A one-dimensional array that grows at its end."""

    def __init__(self, dtype: DTypeLike, folder: PathLike | None) -> None:
        self.dtype = np.dtype(dtype)
        self._folder = tempfile.gettempdir() if folder is None else os.fspath(folder)
        self._file = tempfile.TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115
        self._length = 0
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self._length

    def append(self, items: Array) -> None:
        data = np.ascontiguousarray(items, self.dtype).data.cast("B")
        self._file.seek(0, os.SEEK_END)
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            advice = "no room for temporary files; free some, or choose another --temp-dir"
            raise OSError(error.errno, advice, self._folder) from error
        self._length += len(items)

    def read(self, start: int, stop: int) -> Array:
        self._file.seek(start * self.dtype.itemsize)
        return np.fromfile(self._file, self.dtype, min(stop, self._length) - start)

    def blocks(self) -> Iterator[Array]:
        return (self.read(at, at + BLOCK_ITEMS) for at in range(0, self._length, BLOCK_ITEMS))

    def mapped(self) -> Array:
        """The whole array, read-only. It keeps the file for as long as it lives."""
        if not self._length:
            return np.empty(0, self.dtype)
        return np.memmap(self._file, self.dtype, "r")


def release_pages(array: Array) -> None:
    """Stop what has been read of a mapped array from counting as this process's memory."""
    if isinstance(array, np.memmap) and array.mode == "r" and isinstance(array.base, mmap.mmap):
        array.base.madvise(mmap.MADV_DONTNEED)
