"""Matrices in the formats of NumPy, SciPy and Matrix Market."""

import io
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from exactvec.support.errors import InputError
from exactvec.support.files import open_bytes
from exactvec.support.types import PathLike

# Each row costs memory even when empty, so a header may claim only so many beyond the entries.
MAX_ROWS_WITHOUT_ENTRIES = 1_000_000
# Deflate's greatest possible ratio of compression.
_MAX_INFLATION = 1032


def is_array_file(path: PathLike) -> bool:
    suffixes = [suffix.lower() for suffix in Path(path).suffixes]
    return suffixes[-1:] in ([".npy"], [".npz"]) or ".mtx" in suffixes[-2:]


def read_array(path: PathLike) -> Any:
    """A NumPy array or a SciPy sparse matrix. Its entries and indices are not checked here."""
    read = {".npy": _read_npy, ".npz": _read_npz}.get(Path(path).suffix.lower(), _read_market)
    try:
        matrix = read(path)
    except (InputError, FileNotFoundError, PermissionError, MemoryError):
        raise
    except Exception as error:  # Damage shows as anything from a TokenError to an OSError.
        raise InputError(f"{path} cannot be read as a matrix: {error}") from error
    if max(matrix.shape, default=0) > MAX_ROWS_WITHOUT_ENTRIES + 2 * matrix.size:
        raise InputError(f"{path} claims shape {matrix.shape} but has only {matrix.size:,} entries")
    return matrix


def _read_npy(path: PathLike) -> Any:
    # Mapping checks the header's shape against the file's size.
    return np.lib.format.open_memmap(path, "r")


def _read_npz(path: PathLike) -> Any:
    from scipy import sparse

    with zipfile.ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist()]
        for name in archive.namelist():
            with archive.open(name) as member:
                _check_claim(member, _MAX_INFLATION * Path(path).stat().st_size)
    if "format" in names:
        return sparse.load_npz(path)
    if len(names) != 1:
        own = "; if `exactvec count` wrote it, its kind is `pairs`" * ("header" in names)
        raise InputError(f"{path} must hold one array, but holds: {', '.join(names)}{own}")
    with np.load(path) as arrays:
        return arrays[names[0]]


def _check_claim(member: Any, most_bytes: int) -> None:
    npy = np.lib.format
    first_version = npy.read_magic(member) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0)(
        member
    )
    if np.prod(shape, dtype=float) * dtype.itemsize > most_bytes:
        raise ValueError(f"it claims shape {shape}, which its size cannot hold")


def _read_market(path: PathLike) -> Any:
    from scipy.io import mminfo, mmread

    with open_bytes(path) as file:
        content = file.read().removeprefix(b"\xef\xbb\xbf") + b"\n"
    entries = mminfo(io.BytesIO(content))[2]
    if entries > 2 * len(content):
        raise ValueError(f"it claims {entries:,} entries, which its size cannot hold")
    return mmread(io.BytesIO(content))
