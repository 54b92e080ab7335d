"""Writing files so that a failure loses nothing."""

import os
import stat
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from exactvec.support.errors import InputError
from exactvec.support.files import STANDARD_INPUT
from exactvec.support.types import PathLike

# Of the target's name, in its partial file's. File systems limit a name's bytes, not its letters.
_NAME_BYTES = 100


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise InputError(f"{path}: the folder {Path(path).parent} does not exist")
    if not os.access(target.parent, os.W_OK | os.X_OK):
        raise InputError(f"{path}: the folder {Path(path).parent} is read-only")
    if 0 < (most := os.pathconf(target.parent, "PC_NAME_MAX")) < len(os.fsencode(target.name)):
        raise InputError(f"{path}: the name is too long; the limit here is {most} bytes")
    if target.exists() and not target.is_file():
        raise InputError(f"{path} is {'a folder' if target.is_dir() else 'not a plain file'}")
    for name in inputs:
        source = Path("/dev/stdin" if os.fspath(name) == STANDARD_INPUT else name)
        if source.is_dir() and source.resolve() in target.parents:
            raise InputError(f"{path} lies inside the input folder {source}; write it elsewhere")
        if source.exists() and target.exists() and target.samefile(source):
            raise InputError(f"{path} is also an input; choose another output")


def write_each(paths: Sequence[str], write: Callable[[str], None]) -> None:
    """One that fails does not keep the others from being written."""
    failures: dict[str, Exception] = {}
    for path in paths:
        try:
            write(path)
        except (OSError, InputError) as error:
            failures[path] = error
    causes = [
        f"{path}: {error.strerror}" if isinstance(error, OSError) else str(error)
        for path, error in failures.items()
    ]
    if causes:
        written = [f"wrote {path}" for path in paths if path not in failures]
        raise InputError("; ".join(causes + written))


@contextmanager
def atomic_write(path: PathLike, private: bool = False) -> Iterator[BinaryIO]:
    """Write beside `path` and rename at the end, so `path` is always whole, old or new.

    A file that is replaced keeps its mode. A new one that is `private` is its owner's alone.
    """
    check_output(path)
    target = Path(path).resolve()
    name = os.fsencode(target.name)
    prefix = f".{name[:_NAME_BYTES].decode(errors='ignore')}.exactvec-{zlib.crc32(name):08x}"
    # Whoever opens a file keeps it open, so it must be private from its first moment.
    mode = 0o600 if private or target.exists() else 0o666
    partial = target.with_name(prefix + os.urandom(4).hex())
    try:
        with open(partial, "xb", opener=lambda at, flags: os.open(at, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            old = target.stat()
            with suppress(OSError):  # Only its members may give a file to a group.
                os.chown(partial, -1, old.st_gid)
            partial.chmod(stat.S_IMODE(old.st_mode))
        partial.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
    finally:
        partial.unlink(missing_ok=True)
    # A killed writer cannot clean up after itself, so the next one to succeed does.
    for leftover in target.parent.iterdir():
        if leftover.name.startswith(prefix):
            leftover.unlink(missing_ok=True)
