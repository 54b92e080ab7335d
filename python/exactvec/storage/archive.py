"""The .npz container of models, pairs and checkpoints: versioned, mappable, free of pickles."""

import json
import math
import struct
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, BinaryIO

import numpy as np

from exactvec.storage.upgrade import UPGRADES
from exactvec.support.errors import InputError
from exactvec.support.output import atomic_write
from exactvec.support.spool import pageable, release_pages
from exactvec.support.types import Array, PathLike

HEADER = "header"
ALIGNMENT = 64
SLICE_BYTES = 1 << 24
# Sizes from the ZIP specification: a local file header, and its Zip64 field.
LOCAL_HEADER_BYTES = 30
ZIP64_FIELD_BYTES = 20
ZIP_MARK = b"PK"
PADDING_FIELD = 0xD935


@dataclass(frozen=True)
class Format:
    """What an archive holds, and the newest version that this release reads and writes."""

    name: str
    version: int


def pack_json(value: Any) -> Array:
    """Any JSON value, such as a list of keys, as an array of bytes."""
    return np.frombuffer(json.dumps(value, ensure_ascii=False).encode(), np.uint8)


def unpack_json(array: Array) -> Any:
    return json.loads(array.tobytes())


def unpack_keys(array: Array) -> list[str]:
    keys = unpack_json(array)
    if not isinstance(keys, list) or not all(isinstance(key, str) for key in keys):
        raise ValueError("its keys are not a list of strings")
    return keys


def write_archive(
    path: PathLike,
    format: Format,
    header: Mapping[str, Any],
    arrays: Mapping[str, Array],
    private: bool = False,
) -> None:
    """Equal contents give equal bytes."""
    members = {HEADER: pack_json({"format": format.name, "version": format.version, **header})}
    with atomic_write(path, private) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in {**members, **arrays}.items():
            info = zipfile.ZipInfo(f"{name}.npy")
            # Pad the member's header so that its data can be mapped at an aligned address.
            used = file.tell() + LOCAL_HEADER_BYTES + len(info.filename) + ZIP64_FIELD_BYTES + 4
            padding = -used % ALIGNMENT
            info.extra = struct.pack("<HH", PADDING_FIELD, padding) + bytes(padding)
            with archive.open(info, "w", force_zip64=True) as member:
                _write(member, array)


def _write(member: IO[bytes], array: Array) -> None:
    """In slices, so that a mapped array is never in memory all at once."""
    plain = np.asarray(array, order="C")
    np.lib.format.write_array_header_1_0(member, np.lib.format.header_data_from_array_1_0(plain))
    data = plain.reshape(-1).view(np.uint8)
    for start in range(0, len(data), SLICE_BYTES):
        member.write(data[start : start + SLICE_BYTES].data)
        release_pages(array)


def read_header(path: PathLike) -> dict[str, Any]:
    with _naming_damage(path), zipfile.ZipFile(path) as archive:
        return _read_header(archive, path)


def has_member(path: PathLike, name: str) -> bool:
    with _naming_damage(path), zipfile.ZipFile(path) as archive:
        return f"{name}.npy" in archive.namelist()


@contextmanager
def read_archive(
    path: PathLike, format: Format, mapped: bool = False
) -> Iterator[tuple[dict[str, Any], dict[str, Array]]]:
    """Yield the header and the arrays, after their checksums have passed.

    Build the object inside the block: a missing or misshapen member is then reported as damage.
    """
    with _naming_damage(path):
        with zipfile.ZipFile(path) as archive, Path(path).open("rb") as file:
            header = _read_header(archive, path)
            if header["format"] != format.name:
                raise InputError(f"{path} is a {header['format']} file, not a {format.name} file")
            if header["version"] > format.version:
                raise InputError(
                    f"{path} has format version {header['version']}, from a newer exactvec; "
                    f"this one reads up to version {format.version}, so upgrade it"
                )
            if sum(info.file_size for info in archive.infolist()) > Path(path).stat().st_size:
                raise ValueError("its members are compressed, or claim more than it can hold")
            arrays = {
                info.filename.removesuffix(".npy"): _read(archive, info, file if mapped else None)
                for info in archive.infolist()
            }
        del arrays[HEADER]
        if header["version"] < format.version:
            UPGRADES[format.name](header, arrays)
        yield header, arrays


@contextmanager
def _naming_damage(path: PathLike) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        RuntimeError,
        TokenError,  # NumPy lets these two out of a damaged array header.
        SyntaxError,
    ) as error:
        with Path(path).open("rb") as file:
            if not ZIP_MARK.startswith(file.read(len(ZIP_MARK))):
                raise InputError(f"{path} is not an .npz file") from error
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is cut short or damaged: {cause}") from error


def _read_header(archive: zipfile.ZipFile, path: PathLike) -> dict[str, Any]:
    if f"{HEADER}.npy" not in archive.namelist():
        raise InputError(
            f"{path} was not written by exactvec: it has no header. "
            "Give another tool's vectors as word2vec text, and its matrix as kind matrix"
        )
    header = dict(unpack_json(_read(archive, archive.getinfo(f"{HEADER}.npy"))))
    return header | {"format": str(header["format"])}


def _read(archive: zipfile.ZipFile, info: zipfile.ZipInfo, mapped: BinaryIO | None = None) -> Array:
    file_size = Path(str(archive.filename)).stat().st_size
    if info.compress_type != zipfile.ZIP_STORED or not 0 <= info.header_offset < file_size:
        raise ValueError(f"{info.filename} is compressed or misplaced")
    with archive.open(info) as member:
        np.lib.format.read_magic(member)
        shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(member)
        data_start = member.tell()
        size = math.prod(shape) * dtype.itemsize
        if data_start + size != info.file_size or size > file_size:
            raise ValueError(f"{info.filename} claims shape {shape}, which its size cannot hold")
        if dtype.kind not in "biuf" or fortran_order:
            raise ValueError(f"{info.filename} is not a plain array of numbers")
        if mapped is None or size == 0:
            member.seek(0)
            return np.lib.format.read_array(member, allow_pickle=False)
        while member.read(1 << 22):  # zipfile checks the CRC when it reaches the end.
            pass
    mapped.seek(info.header_offset + LOCAL_HEADER_BYTES - 4)
    name_and_extra = sum(struct.unpack("<HH", mapped.read(4)))
    return pageable(
        np.memmap(mapped, dtype, "r", mapped.tell() + name_and_extra + data_start, shape)
    )
