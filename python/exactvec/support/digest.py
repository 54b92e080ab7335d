"""Short digests of large data. Pieces of a fixed size are hashed in threads, then their hashes."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from exactvec.support.spool import release_pages
from exactvec.support.types import Array

PIECE_BYTES = 1 << 24
DIGITS = 16


def digest_arrays(arrays: Iterable[Array], threads: int) -> str:
    def read(piece: tuple[Array, int]) -> Array:
        array, at = piece
        release_pages(array)
        return array.reshape(-1).view(np.uint8)[at : at + PIECE_BYTES]

    whole = [array if array.flags.c_contiguous else array.copy() for array in arrays]
    pieces = [(array, at) for array in whole for at in _offsets(array.nbytes)]
    digest = _digest(read, pieces, threads)
    for array in whole:
        release_pages(array)
    return digest


def digest_files(paths: Iterable[str], threads: int) -> str:
    """Of the contents alone: names and dates play no part."""

    def read(piece: tuple[Path, int]) -> bytes:
        with piece[0].open("rb") as file:
            file.seek(piece[1])
            return file.read(PIECE_BYTES)

    pieces = [(path, at) for path in map(Path, paths) for at in _offsets(path.stat().st_size)]
    return _digest(read, pieces, threads)


def _offsets(size: int) -> range:
    return range(0, size + 1, PIECE_BYTES)  # Each ends in a short piece, which marks its end.


def _digest(read: Callable[[Any], Any], pieces: Sequence[Any], threads: int) -> str:
    with ThreadPoolExecutor(threads) as pool:
        hashes = b"".join(pool.map(lambda piece: hashlib.sha256(read(piece)).digest(), pieces))
    return hashlib.sha256(hashes).hexdigest()[:DIGITS]
