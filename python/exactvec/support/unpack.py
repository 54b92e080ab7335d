"""Reading what is compressed, or packed in a .zip or .tar. Nothing is written to disk."""

import io
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from exactvec.support.errors import InputError
from exactvec.support.resources import check_fits
from exactvec.support.types import PathLike

COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
# An archive may inflate to this many times its size, and always to so many bytes.
MAX_INFLATION = 200
ALWAYS_INFLATED_BYTES = 1 << 25
BLOCK_BYTES = 1 << 16
_ARCHIVE = re.compile(r"\.(zip|tgz|tbz2|txz|tar(\.(gz|bz2|xz|zst))?)$", re.IGNORECASE)
_HIDDEN = re.compile(r"(^|/)(\.|__MACOSX(/|$))")


def is_archive(path: PathLike) -> bool:
    return bool(_ARCHIVE.search(os.fspath(path))) and not Path(path).is_dir()


def locate(path: PathLike) -> tuple[str, str | None]:
    """The file on disk and, for a path such as `glove.zip/50d.txt`, the member that it names."""
    for parent in Path(path).parents:
        if _ARCHIVE.search(parent.name) and os.path.isfile(parent):  # noqa: PTH113 (any text)
            return str(parent), Path(path).relative_to(parent).as_posix()
    return os.fspath(path), None


def is_packed(path: PathLike) -> bool:
    return is_archive(locate(path)[0])


@contextmanager
def decompressed(file: Any, name: str) -> Iterator[IO[bytes]]:
    """`file` itself if it is plain. A failure to decompress becomes an error that names it."""
    from xopen import xopen

    opening = file.peek(6)
    if opening.startswith(b"BZh"):
        from bz2 import BZ2Decompressor

        yield _guarded(_Streams(file, BZ2Decompressor), name)
    elif opening.startswith(b"\xfd7zXZ\0"):
        from lzma import LZMADecompressor

        yield _guarded(_Streams(file, LZMADecompressor), name)
    else:
        with xopen(file, "rb", threads=0) as opened:
            yield file if opened is file else _guarded(opened, name)


def members(path: PathLike, keep_empty: bool = False) -> Iterator[tuple[str, IO[bytes]]]:
    """Each file that `path` names in an archive, in stored order, and open until the next."""
    archive, wanted = locate(path)
    allowance, names = _Allowance(archive), defaultdict(list)
    for member, place in _listing(archive, wanted, keep_empty).items():
        names[place].append(f"{archive}/{member}")
    if not names:
        raise _not_one(archive, wanted)
    for place, entry in enumerate(_entries(archive)):
        open_member = entry.open
        if len(own := names.pop(place, [])) > 1:  # Hard links; the stream cannot be rewound.
            allowance.spend(entry.size)
            check_fits(entry.size, f"{own[0]}, which the archive holds under several names,")
            open_member = partial(io.BytesIO, _guarded(entry.open(), own[0]).read())
        for name in own:
            if _ARCHIVE.search(name):
                raise InputError(f"{name} is an archive within an archive; unpack {archive} first")
            with naming_damage(name):
                packed = open_member()
            with packed, decompressed(_guarded(packed, name), name) as file:
                yield name, _guarded(file, name, allowance.spend)


def only_member(path: PathLike) -> str:
    """The path of the one file that `path` names in an archive."""
    archive, wanted = locate(path)
    if len(names := list(_listing(archive, wanted))) != 1:
        raise _not_one(archive, wanted)
    return f"{archive}/{names[0]}"


def _not_one(archive: str, wanted: str | None) -> InputError:
    names = _listing(archive, wanted)
    if not (choices := list(names or _listing(archive, None))):
        return InputError(f"{archive} holds no files")
    problem = f"holds {len(names):,} files" if names else f"has no file {wanted}"
    return InputError(
        f"{archive} {problem}; name one as in {archive}/{choices[0]}. "
        f"It has {', '.join(choices[:20])}{', ...' * (len(choices) > 20)}"
    )


def _listing(archive: str, wanted: str | None, keep_empty: bool = False) -> dict[str, int]:
    """The place of each file's entry. As in a folder, hidden files are passed over."""
    status = Path(archive).stat()
    files = _files(archive, status.st_ino, status.st_size, status.st_ctime_ns)
    return {
        name: place
        for name, (place, size) in files.items()
        if (wanted is None or f"{name}/".startswith(f"{wanted}/"))
        and (size or keep_empty)
        and not _HIDDEN.search(name)
    }


@lru_cache(maxsize=2)  # A .tar must be read to its end to be listed.
def _files(archive: str, *version: int) -> dict[str, tuple[int, int]]:
    """The place and size of each. As in unpacking, a later entry replaces one of the same name."""

    def relative(name: str) -> str:
        return "/".join(part for part in name.split("/") if part not in ("", ".", ".."))

    files: dict[str, tuple[int, int]] = {}
    for place, (name, size, _, link) in enumerate(_entries(archive)):
        if link and relative(link) not in files:
            raise InputError(f"{archive}: {name} links to {link}, which is not a file in it")
        files[relative(name)] = files[relative(link)] if link else (place, size)
    return files


class _Entry(NamedTuple):
    """A file, or a hard link to the file `link`. Symbolic links are passed over."""

    name: str
    size: int
    open: Callable[[], Any]
    link: str = ""


def _entries(archive: str) -> Iterator[_Entry]:
    entries = _zip_entries if archive.lower().endswith(".zip") else _tar_entries
    with Path(archive).open("rb") as file, naming_damage(archive):
        yield from entries(file, archive)


def _zip_entries(file: IO[bytes], archive: str) -> Iterator[_Entry]:
    import zipfile

    with zipfile.ZipFile(file) as opened:
        _Allowance(archive).spend(sum(info.file_size for info in opened.infolist()))

        def open_member(info: zipfile.ZipInfo) -> IO[bytes]:
            # zipfile puts no bound on one step of its other methods.
            if info.flag_bits & 1 or info.compress_type not in (0, zipfile.ZIP_DEFLATED):
                how = "a password" if info.flag_bits & 1 else "a method other than deflate"
                raise InputError(f"{archive} is packed with {how}; unpack it first")
            return opened.open(info)

        for info in opened.infolist():
            is_link = info.external_attr >> 28 == 0o12
            if not info.is_dir() and not is_link:
                yield _Entry(info.filename, info.file_size, partial(open_member, info))


def _tar_entries(file: IO[bytes], archive: str) -> Iterator[_Entry]:
    import tarfile

    class Header(tarfile.TarInfo):
        """tarfile takes a damaged or missing header for the end of the archive."""

        @classmethod
        def fromtarfile(cls, opened: Any) -> Any:
            try:
                return super().fromtarfile(opened)
            except tarfile.HeaderError as error:
                if type(error).__name__ == "EOFHeaderError":
                    raise
                raise tarfile.ReadError(error) from error

    with decompressed(file, archive) as plain:
        limited = _guarded(plain, archive, _Allowance(archive).spend)
        with tarfile.open(fileobj=limited, mode="r|", tarinfo=Header) as opened:
            while info := opened.next():
                if info.isfile() or info.islnk():
                    link = info.linkname * info.islnk()
                    yield _Entry(info.name, info.size, partial(opened.extractfile, info), link)
                opened.members.clear()  # type: ignore[attr-defined]
        while limited.read(BLOCK_BYTES):  # A compressor's checksum comes last.
            pass


class _Allowance:
    """How much further an archive may inflate."""

    def __init__(self, archive: str) -> None:
        self._archive = archive
        self._left = max(MAX_INFLATION * Path(archive).stat().st_size, ALWAYS_INFLATED_BYTES)

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise InputError(
                f"{self._archive} inflates past the limit of {MAX_INFLATION} times its size; "
                "if you trust it, unpack it first"
            )


@contextmanager
def naming_damage(name: str) -> Iterator[None]:
    """Each decompressor has errors of its own, so they are known by where they are raised."""
    try:
        yield
    except Exception as error:
        if isinstance(error, MemoryError | InputError) or getattr(error, "errno", None):
            raise
        raise InputError(f"{name} is cut short or damaged: {error}") from error


def _guarded(file: Any, name: str, spend: Callable[[int], None] | None = None) -> IO[bytes]:
    return io.BufferedReader(_Guard(file, name, spend), BLOCK_BYTES)


class _Guard(io.RawIOBase):
    def __init__(self, file: Any, name: str, spend: Callable[[int], None] | None) -> None:
        self._file, self._name, self._spend = file, name, spend

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with naming_damage(self._name):
            size = int(self._file.readinto(buffer))
        if self._spend:
            self._spend(size)
        return size


class _Streams:
    """Compressed streams one after another, perhaps with zeros between them.

    `bz2.open` and `lzma.open` take a later stream that is damaged or padded for the file's end.
    """

    def __init__(self, file: IO[bytes], new_decompressor: Callable[[], Any]) -> None:
        self._file, self._new = file, new_decompressor
        self._stream = new_decompressor()

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data:
            block = b""
            if self._stream.eof:
                block = self._stream.unused_data.lstrip(b"\0")
                while not block:
                    if not (block := self._file.read(BLOCK_BYTES)):
                        return 0
                    block = block.lstrip(b"\0")
                self._stream = self._new()
            elif self._stream.needs_input and not (block := self._file.read(BLOCK_BYTES)):
                raise EOFError("it ends inside a stream")
            data = self._stream.decompress(block, len(buffer))
        buffer[: len(data)] = data
        return len(data)
