"""Arrays that may be larger than memory."""

import os
import tempfile
from typing import Any

import numpy as np

from exactvec.support.types import Array, PathLike


def file_backed_array(size: int, dtype: np.dtype[Any], folder: PathLike | None = None) -> Array:
    """An array on a nameless file, which the system pages out at need and removes after us."""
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
        return np.memmap(file, dtype, "w+", shape=(size,))
