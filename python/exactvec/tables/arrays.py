"""Matrices in the formats of NumPy, SciPy, MATLAB and Matrix Market, and how a format is known."""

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

from exactvec.support.errors import InputError, option
from exactvec.support.files import inner_suffix, is_uncompressed, open_bytes
from exactvec.support.resources import check_fits
from exactvec.support.types import PathLike

ARRAY_FORMATS = ("mtx", "npy", "npz", "mat")
_BANNERS = re.compile(
    rb"(?P<mtx>(?i:%+MatrixMarket))|(?P<npy>\x93NUMPY)|(?P<mat>MATLAB \S+ MAT-file)"
    rb"|(?P<parquet>PAR1\x15)|<(?s:.*?)(?:(?P<graphml>graphml\s+xmlns)|(?P<gexf>gexf\s+xmlns))"
    rb"|(?:Creator .*\s+)?(?P<gml>graph\s+\[)|(?P<pajek>(?i:\*vertices) +\d)"
)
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
_BLOCK_BYTES = 1 << 20
_ADJACENCY_NAMES = ("network", "a", "adj", "adjacency")


def file_format(path: PathLike) -> str:
    """What a file's banner says that it is, or else its suffix. A pipe cannot be read twice."""
    if Path(path).is_file():
        with open_bytes(path) as file:
            if banner := banner_format(file.read(2048)):
                return banner
    return "" if (suffix := inner_suffix(path)) == ".mat" else suffix[1:]  # Text goes by .mat too.


def banner_format(top: bytes) -> str | None:
    banner = _BANNERS.match(top[:2048].removeprefix(codecs.BOM_UTF8))
    return banner.lastgroup if banner else None


def check_unpacked(path: PathLike) -> None:
    with open_bytes(path) as file:
        if not is_uncompressed(file):
            raise InputError(f"{path}: this format is read from a plain file; unpack it first")


def is_array_file(path: PathLike) -> bool:
    return file_format(path) in ARRAY_FORMATS


def read_array(path: PathLike, format: str | None = None) -> Any:
    """A NumPy array or a SciPy sparse matrix. Its entries and indices are not checked here."""
    readers = {"npy": _read_npy, "npz": _read_npz, "mat": _read_mat, "mtx": read_market}
    if (format := format or file_format(path)) != "mtx":
        check_unpacked(path)
    with naming_damage(path, "a matrix"):
        matrix = readers[format](path)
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


def _read_mat(path: PathLike) -> Any:
    """The only matrix in the file, or the one with a usual name for a graph's."""
    from scipy.io import loadmat, whosmat

    found = {name: (shape, kind) for name, shape, kind in whosmat(path) if min(shape) > 1}
    names = [name for name in found if len(found) == 1 or name.lower() in _ADJACENCY_NAMES]
    if len(names) != 1:
        raise ValueError(f"it must hold one matrix, or one named network; it holds {list(found)}")
    shape, kind = found[names[0]]
    check_fits(8 * (shape[1] if kind in ("sparse", "logical") else math.prod(shape)), str(path))
    return loadmat(path, variable_names=names)[names[0]]


def read_market(path: PathLike) -> Any:
    from scipy.io import mminfo, mmread

    with open_bytes(path) as file:
        banner = file.readline(1000).removeprefix(codecs.BOM_UTF8)
        if b"matrixmarket" not in banner.lower():
            raise ValueError("it does not start with %%MatrixMarket")
        # As an integer, SciPy would read 1.5 as 1.
        blocks = [re.sub(rb"(?i)(unsigned-)?integer", b"real", banner)]
        while block := file.read(_BLOCK_BYTES):
            blocks.append(block)
            check_fits(3 * _BLOCK_BYTES * (len(blocks) - 2), str(path))
    content = b"".join([*blocks, b"\n"])
    del blocks
    if b"coordinate" in banner and re.match(rb"(?:%.*\n)+\d+\s+\d+\s*\n", content):
        raise InputError(
            f"{path} has no line of sizes; for a graph, pass {option('format', 'edges')}"
        )
    rows, columns, entries, layout, field, symmetry = mminfo(io.BytesIO(content))
    if layout == "array":
        triangle = rows * (rows + (-1 if "skew" in symmetry else 1)) // 2
        entries = rows * columns if symmetry == "general" else triangle
    if entries > len(content):
        raise ValueError(f"it claims {entries:,} entries, which its size cannot hold")
    check_fits(len(content) + 32 * entries, str(path))
    fields = 2 * (layout == "coordinate") + {"pattern": 0, "complex": 2}.get(field, 1)
    _check_entries(content, entries, fields)
    return mmread(io.BytesIO(content))


def _check_entries(content: bytes, entries: int, fields: int) -> None:
    """SciPy passes over the rest of a line, so it would read 1,5 as 1; and it fills in zeros."""
    top = _TOP.match(content)
    start = top.end() if top else 0
    filled = np.frombuffer(content, np.uint8)[start - 1 :] > ord(" ")
    found = np.count_nonzero(filled[1:] > filled[:-1])
    if found != entries * fields or content[start:].translate(None, _IN_NUMBERS):
        for number, line in enumerate(
            io.BytesIO(content[start:]), content.count(b"\n", 0, start) + 1
        ):
            if line.translate(None, _IN_NUMBERS) or len(line.split()) not in (0, fields):
                form = "plain numbers, with spaces and decimal points"
                raise ValueError(f"line {number} should be {fields} {form}")
        raise ValueError(f"it claims {entries:,} entries, but has {found // fields:,}")
