"""Arrays in temporary files. The files have no name, so not even SIGKILL leaves one behind."""

import errno
import mmap
import os
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from exactvec.support.errors import InputError, option
from exactvec.support.threads import ordered_map
from exactvec.support.types import Array, PathLike

BLOCK_ITEMS = 1 << 18
SECONDS_BETWEEN_RELEASES = 0.005
_maps: "weakref.WeakSet[Any]" = weakref.WeakSet()
_MAPS_LOCK = threading.Lock()


class NoRoomError(InputError, OSError):
    """The temporary folder is full."""


class Spool:
    """A one-dimensional array that grows at its end. Threads and forks may read it at once."""

    def __init__(self, dtype: DTypeLike, folder: PathLike | None) -> None:
        self.dtype = np.dtype(dtype)
        self._folder = tempfile.gettempdir() if folder is None else os.fspath(folder)
        self._file = tempfile.TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115
        self._length = 0
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self._length

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle appends the blocks, one at a time, to a spool in the default folder."""
        return Spool, (self.dtype, None), None, self.blocks()

    def extend(self, blocks: Iterable[Array]) -> None:
        """Each block is written while the next is made."""
        for _ in ordered_map(self.append, blocks, 1):
            pass

    def append(self, items: Array) -> None:
        data = np.ascontiguousarray(items, self.dtype).data.cast("B")
        self._file.seek(0, os.SEEK_END)
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise NoRoomError(
                f"{self._folder}: no room for temporary files; "
                f"free some, or choose another {option('temp_dir')}"
            ) from error
        self._length += len(items)

    def read(self, start: int, stop: int) -> Array:
        items = np.empty(min(stop, self._length) - start, self.dtype)
        data, at = items.view(np.uint8), start * self.dtype.itemsize
        while data.size:  # One call reads under 2 GiB. It does not use the file's shared offset.
            if not (size := os.preadv(self._file.fileno(), [data.data], at)):
                raise OSError(errno.EIO, "a temporary file was cut short", self._folder)
            data, at = data[size:], at + size
        return items

    def blocks(self) -> Iterator[Array]:
        return (self.read(at, at + BLOCK_ITEMS) for at in range(0, self._length, BLOCK_ITEMS))

    def mapped(self) -> Array:
        """The whole array, read-only. It keeps the file for as long as it lives."""
        if not self._length:
            return np.empty(0, self.dtype)
        return pageable(np.memmap(self._file, self.dtype, "r"))


def release_pages(array: Array) -> None:
    """Stop what has been read of a mapped array from counting as this process's memory."""
    if isinstance(array, np.memmap) and array.mode == "r" and isinstance(array.base, mmap.mmap):
        array.base.madvise(mmap.MADV_DONTNEED)


def file_backed_array(size: int, dtype: np.dtype[Any], folder: PathLike | None = None) -> Array:
    """An array in an unlinked file, which the system can page out, and removes once unused."""
    if size == 0:
        return np.empty(0, dtype)
    with tempfile.TemporaryFile(dir=folder) as file:
        if hasattr(os, "posix_fallocate"):
            try:
                # Claiming the space now makes a full disk an error, not a SIGBUS later.
                os.posix_fallocate(file.fileno(), 0, size * dtype.itemsize)
            except OSError as error:
                place = os.fspath(folder or tempfile.gettempdir())
                raise OSError(error.errno, error.strerror, place) from error
        return pageable(np.memmap(file, dtype, "w+", shape=(size,)))


def pageable(array: Array) -> Array:
    """A mapped array, made known to `paging_out`."""
    with _MAPS_LOCK:
        _maps.add(array.base)
    return array


@contextmanager
def paging_out(wanted: bool) -> Iterator[None]:
    """Keep mapped arrays out of the resident size. The system still caches them."""
    done = threading.Event()

    def release() -> None:
        while not done.wait(SECONDS_BETWEEN_RELEASES):
            with _MAPS_LOCK:
                for pages in _maps:
                    pages.madvise(mmap.MADV_DONTNEED)

    with ThreadPoolExecutor(1) as pool:
        if wanted:
            pool.submit(release)
        try:
            yield
        finally:
            done.set()
