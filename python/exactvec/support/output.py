"""Writing files so that a failure loses nothing."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from exactvec.support.errors import InputError
from exactvec.support.types import PathLike


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"{path} is {'a folder' if target.is_dir() else 'not a plain file'}")
    if not target.parent.is_dir():
        raise InputError(f"{path}: the folder {Path(path).parent} does not exist")
    if not os.access(target.parent, os.W_OK | os.X_OK):
        raise InputError(f"{path}: the folder {Path(path).parent} is read-only")
    for source in map(Path, inputs):
        if source.is_dir() and source.resolve() in target.parents:
            raise InputError(f"{path} lies inside the input folder {source}; write it elsewhere")
        if source.exists() and target.exists() and target.samefile(source):
            raise InputError(f"{path} is also an input; choose another output")


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Write beside `path` and rename at the end, so `path` is always whole, old or new."""
    check_output(path)
    target = Path(path).resolve()
    prefix = f".{target.name[:100]}.exactvec-"
    partial = target.with_name(prefix + os.urandom(4).hex())
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, partial)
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
