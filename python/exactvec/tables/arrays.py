"""Matrices in the formats of NumPy, SciPy and Matrix Market."""

import io
import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from exactvec.support.errors import InputError
from exactvec.support.files import inner_suffix
from exactvec.support.memory import check_fits
from exactvec.support.types import PathLike
from exactvec.tables.market import read_market

# Each row costs memory even when empty, so a header may claim only so many beyond the entries.
MAX_ROWS_WITHOUT_ENTRIES = 1_000_000
# Deflate's greatest possible ratio of compression.
_MAX_INFLATION = 1032
# NumPy would read as much as a header says of its own length, and only then refuse it.
_MAX_HEADER_BYTES = 1 << 16


def is_array_file(path: PathLike) -> bool:
    return Path(path).suffix.lower() in (".npy", ".npz") or inner_suffix(path) == ".mtx"


def read_array(path: PathLike) -> Any:
    """A NumPy array or a SciPy sparse matrix. Its entries and indices are not checked here."""
    read = {".npy": _read_npy, ".npz": _read_npz}.get(Path(path).suffix.lower(), read_market)
    with naming_damage(path, "a matrix"):
        matrix = read(path)
    if max(matrix.shape, default=0) > MAX_ROWS_WITHOUT_ENTRIES + 2 * matrix.size:
        raise InputError(f"{path} claims shape {matrix.shape} but has only {matrix.size:,} entries")
    return matrix


@contextmanager
def naming_damage(path: PathLike, expected: str) -> Iterator[None]:
    try:
        yield
    except (InputError, FileNotFoundError, PermissionError, MemoryError):
        raise
    except Exception as error:  # Damage shows as anything from a TokenError to an OSError.
        raise InputError(f"{path} cannot be read as {expected}: {error}") from error


def checked_members(path: PathLike) -> list[str]:
    """The names of the arrays in anyone's .npz, once it is sure that it can hold them."""
    size = Path(path).stat().st_size
    with zipfile.ZipFile(path) as archive:
        for info in archive.infolist():
            inflation = 1 if info.compress_type == zipfile.ZIP_STORED else _MAX_INFLATION
            with archive.open(info) as member:
                _check_claim(member, min(info.file_size, inflation * size))
        check_fits(sum(info.file_size for info in archive.infolist()), f"{path}, unpacked,")
        return [name.removesuffix(".npy") for name in archive.namelist()]


def _read_npy(path: PathLike) -> Any:
    with Path(path).open("rb") as file:
        _check_claim(file, Path(path).stat().st_size)
    return np.lib.format.open_memmap(path, "r")


def _read_npz(path: PathLike) -> Any:
    from scipy import sparse

    names = checked_members(path)
    if "format" in names:
        return sparse.load_npz(path)
    if len(names) != 1:
        own = "; if `exactvec count` wrote it, its kind is `pairs`" * ("header" in names)
        raise InputError(f"{path} must hold one array, but holds: {', '.join(names)}{own}")
    with np.load(path) as arrays:
        return arrays[names[0]]


def _check_claim(array_file: IO[bytes], most_bytes: int) -> None:
    npy, top = np.lib.format, io.BytesIO(array_file.read(_MAX_HEADER_BYTES))
    is_first = npy.read_magic(top) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(top)
    if math.prod(shape) * max(dtype.itemsize, 1) > most_bytes:
        raise ValueError(f"it claims shape {shape}, which its size cannot hold")
