"""Matrices in the formats of NumPy, SciPy and Matrix Market."""

import codecs
import io
import math
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from exactvec.support.errors import InputError
from exactvec.support.files import inner_suffix, open_bytes
from exactvec.support.resources import check_fits
from exactvec.support.types import PathLike

# The banner and the comments, then the line of sizes.
_TOP = re.compile(rb"(?:[ \t\r]*(?:%.*)?\n)*.*\n\s*")
# With the letters of nan and infinity, which are refused later, by their place.
_IN_NUMBERS = b"0123456789+-.eE \t\r\n" + b"nafityNAFITY"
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
    check_fits(Path(path).stat().st_size, str(path))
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


def read_market(path: PathLike) -> Any:
    from scipy.io import mminfo, mmread

    check_fits(3 * Path(path).stat().st_size, str(path))
    with open_bytes(path) as file:
        banner = file.readline(1000).removeprefix(codecs.BOM_UTF8)
        if b"matrixmarket" not in banner.lower():
            raise ValueError("it does not start with %%MatrixMarket")
        # As an integer, SciPy would read 1.5 as 1.
        content = re.sub(rb"(?i)(unsigned-)?integer", b"real", banner) + file.read() + b"\n"
    rows, columns, entries, layout, field, _ = mminfo(io.BytesIO(content))
    claimed = entries if layout == "coordinate" else rows * columns
    if claimed > len(content):
        raise ValueError(f"it claims {claimed:,} entries, which its size cannot hold")
    check_fits(len(content) + 32 * claimed, str(path))
    _check_entries(
        content, 2 * (layout == "coordinate") + {"pattern": 0, "complex": 2}.get(field, 1)
    )
    return mmread(io.BytesIO(content))


def _check_entries(content: bytes, fields: int) -> None:
    """SciPy passes over the rest of a line, so it would read 1,5 as 1."""
    top = _TOP.match(content)
    start = top.end() if top else 0
    first = content[start : content.find(b"\n", start)].split(maxsplit=fields)
    strays = content[start:].translate(None, _IN_NUMBERS)
    if strays or len(first) > fields:
        line = 1 + content.count(b"\n", 0, content.index(strays[:1], start))
        raise ValueError(
            f"line {line} should be {fields} plain numbers, with spaces and decimal points"
        )
