"""The private file beside a model that holds its users. A digest in both headers pairs them.

Two files cannot be replaced at once. So the users are first staged under a hidden name that has
their digest, and replacing the model commits both: a reader looks for the staged file too.
"""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from exactvec.storage.archive import Format, pack_json, read_archive, read_header, write_archive
from exactvec.storage.parts import Part, pack_parts, unpack_parts
from exactvec.support.digest import digest_arrays
from exactvec.support.errors import InputError
from exactvec.support.output import check_output
from exactvec.support.types import PathLike

USERS_FORMAT = Format("users", 1)
# Not .npz, so that neither `*.npz` nor the name of another output matches it.
USERS_SUFFIX = ".users"


class AbsentUsers(NamedTuple):
    """What a model that was opened without its users file knows of that file."""

    digest: str
    reason: str


def users_path(model: PathLike) -> Path:
    """Beside a link's target, unless the link has one of its own."""
    own = Path(f"{os.fspath(model)}{USERS_SUFFIX}")
    is_elsewhere = Path(model).is_symlink() and not os.path.lexists(own)
    return Path(f"{Path(model).resolve()}{USERS_SUFFIX}") if is_elsewhere else own


def read_users(model: PathLike, digest: str) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """The model's fields that the file holds, and the whole summary of its input."""
    path = users_path(model)
    for candidate in _staged(model, digest), path:
        try:
            with read_archive(candidate, USERS_FORMAT) as (header, arrays):
                if header["users"] != digest:
                    raise InputError(
                        f"{path} does not belong to {model}; put the right file there, "
                        "or move this one away to use the model without its users"
                    )
                return unpack_parts(header, arrays), header["summary"]
        except (FileNotFoundError, PermissionError) as error:
            state = "missing" if isinstance(error, FileNotFoundError) else "not readable by you"
    return {"absent_users": AbsentUsers(digest, f"the users file {path} is {state}")}, None


@contextmanager
def replacing_users(
    model: PathLike, users: Part | AbsentUsers | None, summary: dict[str, Any] | None
) -> Iterator[str | None]:
    """Yield the digest for the header of the model, which the block must write."""
    check_output(model)
    path = users_path(model)
    digest = users.digest if isinstance(users, AbsentUsers) else None
    try:
        if isinstance(users, Part):
            check_output(path)
            parts, arrays = pack_parts([users])
            digest = digest_arrays([pack_json([parts, summary]), *arrays.values()], 1)
            header = {"users": digest, "summary": summary, "parts": parts}
            try:
                write_archive(_staged(model, digest), USERS_FORMAT, header, arrays, private=True)
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(path)) from error
        yield digest
    finally:
        _settle(model)
    with suppress(OSError, InputError):  # The users of a replaced model must not stay behind.
        if (old := read_header(path))["format"] == USERS_FORMAT.name and old["users"] != digest:
            path.unlink()


def _staged(model: PathLike, digest: str | None) -> Path:
    path = users_path(model).resolve()
    return path.with_name(f".exactvec-users-{zlib.crc32(os.fsencode(path.name)):08x}-{digest}")


def _settle(model: PathLike) -> None:
    """Put in place the staged users of whichever model is there now, and remove any others."""
    with suppress(FileNotFoundError, InputError):
        _staged(model, read_header(model).get("users")).replace(users_path(model).resolve())
    pattern = _staged(model, "*")
    for leftover in pattern.parent.glob(f"*{pattern.name}"):
        leftover.unlink(missing_ok=True)
