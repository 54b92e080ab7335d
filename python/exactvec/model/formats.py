"""The file formats, chosen by suffix."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import BinaryIO

from exactvec.model import word2vec
from exactvec.storage.users import users_path
from exactvec.support.display import escape_formulas
from exactvec.support.errors import InputError, check_whole
from exactvec.support.files import inner_suffix, named_suffix
from exactvec.support.output import atomic_write, check_output
from exactvec.support.types import Array, PathLike
from exactvec.support.unpack import COMPRESSED

MODEL, BINARY, PROJECTOR = ".npz", ".bin", ".tsv"
_WHITE_SPACE = re.compile(r"\s|^$", re.ASCII)
# Each suffix that we write, and the keys that its format cannot hold.
_FORBIDDEN_KEYS = {
    MODEL: None,
    ".txt": _WHITE_SPACE,
    ".vec": _WHITE_SPACE,
    ".emb": _WHITE_SPACE,
    ".emd": _WHITE_SPACE,
    ".embeddings": _WHITE_SPACE,
    BINARY: _WHITE_SPACE,
    # The projector skips a line that JavaScript's trim() empties, and that takes U+FEFF too.
    PROJECTOR: re.compile(r"[\t\n\r]|^[\s\ufeff]*$"),
}


def suffix_of(path: PathLike) -> str:
    return Path(path).suffix.lower()


def check_format(path: PathLike, keys: Sequence[str] | None = None) -> None:
    """Refuse a suffix that names no format, or keys that the format cannot hold."""
    suffix = named_suffix(path)
    if suffix not in _FORBIDDEN_KEYS or (suffix in (MODEL, PROJECTOR) and _compression(path)):
        raise InputError(
            f"{path}: the suffix picks the format; use {MODEL} for the whole model, .txt, .vec, "
            f".emb or {BINARY} for word2vec's formats (with .gz after it, to compress), "
            f"or {PROJECTOR} for TensorBoard's projector"
        )
    forbidden = _FORBIDDEN_KEYS[suffix]
    if forbidden and keys and (key := next(filter(forbidden.search, keys), None)) is not None:
        raise InputError(
            f"{path}: the key {key!r:.60} has white space or is empty, which a {suffix} file "
            f"cannot hold; save as {MODEL}, which holds any key"
        )


def write_vectors(path: PathLike, keys: Sequence[str], vectors: Array, threads: int) -> None:
    """Write any format but the whole model's, after `check_format` has passed."""
    with atomic_write(path) as raw, _compressing(raw, path) as file:
        if named_suffix(path) == BINARY:
            word2vec.write_binary(file, keys, vectors)
        elif suffix_of(path) == PROJECTOR:
            word2vec.write_lines(file, [b""] * len(keys), vectors, "\t", threads)
            file.flush()  # A full disk must show before the other file is replaced.
            _write_projector_keys(output_paths(path)[1], keys)
        else:
            word2vec.write_text(file, keys, vectors, threads)


def read_vectors(path: PathLike, limit: int | None = None) -> tuple[list[str], Array]:
    """Other tools give their text files many suffixes, such as .emb, so text is the default."""
    if inner_suffix(path) in (MODEL, PROJECTOR):
        raise InputError(f"{path}: models are read from a plain {MODEL}, {BINARY} or text file")
    if limit is not None:
        check_whole("limit", limit, 1)
    read = word2vec.read_binary if inner_suffix(path) == BINARY else word2vec.read_text
    return read(path, limit)


def output_paths(path: PathLike) -> list[Path]:
    """The files that saving to `path` writes. The projector takes its keys from a second one."""
    keys = [Path(path).with_suffix(f".metadata{PROJECTOR}")] if suffix_of(path) == PROJECTOR else []
    return [Path(path), *keys]


def check_users_output(path: PathLike, inputs: Sequence[PathLike]) -> list[str]:
    """Check and list the users file that goes beside `path`. Only a whole model has one."""
    if suffix_of(path) != MODEL:
        return []
    file = str(users_path(path))
    check_output(file, inputs)
    return [file]


def _compression(path: PathLike) -> str | None:
    return suffix_of(path)[1:] if suffix_of(path) in COMPRESSED else None


def _compressing(file: BinaryIO, path: PathLike) -> AbstractContextManager[BinaryIO]:
    from xopen import xopen

    method = _compression(path)
    return xopen(file, "wb", threads=0, format=method) if method else nullcontext(file)


def _write_projector_keys(path: Path, keys: Sequence[str]) -> None:
    # The projector wants no header above one column. A leading space does not show in it, and
    # stops a spreadsheet from running the key as a formula, or taking it for a quotation.
    spaced = (" " * key.startswith('"') + escape_formulas(key, " ") for key in keys)
    with atomic_write(path) as file:
        file.writelines(f"{key}\n".encode() for key in spaced)
