"""Threads, memory and temporary space. None of them changes a result."""

import math
import os
import re
import resource
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from exactvec.support.errors import InputError, check_whole, option
from exactvec.support.spool import file_backed_array
from exactvec.support.types import Array, PathLike

# The rest is for the fit, the page cache and other programs.
DEFAULT_SHARE = 0.5
LEAST_BUDGET = 1 << 20
# A given budget is not held against less than this, which Python and its buffers may take anyway.
LEAST_LIMIT = 256 << 20
# For what is taken between two checks.
HEADROOM = 32 << 20
MAX_THREADS = 1024
_limit: ContextVar[int | None] = ContextVar("limit", default=None)
_SIZE = re.compile(r"(\d+\.?\d*|\.\d+) *(?:([kmgt])i?)?b?", re.IGNORECASE)


@dataclass(frozen=True)
class Resources:
    """What a job may use on this machine.

    Attributes:
        memory: The budget in bytes. It is a limit too if `capped`, which says that it was given.
        mapped: Whether `allocate` gives arrays in files.
    """

    threads: int = 1
    memory: int = LEAST_BUDGET
    temp_dir: PathLike | None = None
    capped: bool = False
    mapped: bool = False

    @classmethod
    def resolve(
        cls, threads: int | None, memory: int | str | None, temp_dir: PathLike | None
    ) -> "Resources":
        if temp_dir is not None and not (Path(temp_dir).is_dir() and os.access(temp_dir, os.W_OK)):
            raise InputError(f"the temporary folder {temp_dir} does not exist or is read-only")
        return cls(resolve_threads(threads), resolve_memory(memory), temp_dir, memory is not None)

    @property
    def limit(self) -> int:
        return max(self.memory, LEAST_LIMIT)

    def allocate(self, size: int, dtype: np.dtype[Any]) -> Array:
        if self.mapped:
            return file_backed_array(size, dtype, self.temp_dir)
        return np.empty(size, dtype)


def resolve_memory(memory: int | str | None) -> int:
    """A budget in bytes, from a number, a size such as 512M or 4G, or None for the default."""
    if memory is None:
        return int(DEFAULT_SHARE * available_memory())
    match = _SIZE.fullmatch(str(memory).strip())
    size = float(match[1]) * 1024 ** " kmgt".index((match[2] or " ").lower()) if match else 0
    if size < LEAST_BUDGET:
        raise InputError(f"memory must be a size such as 512M or 4G, 1M or more; got {memory!r}")
    return min(int(size), available_memory())


@contextmanager
def memory_limit(resources: Resources) -> Iterator[None]:
    """Hold the whole of this process to a budget that was given, wherever `check_fits` is asked."""
    token = _limit.set(resources.limit if resources.capped else None)
    try:
        yield
    finally:
        _limit.reset(token)


def resident_if_limited() -> int:
    """The bytes that this process has in memory, or 0 outside `memory_limit`."""
    if _limit.get() is None:
        return 0
    if (sizes := Path("/proc/self/statm")).exists():
        return int(sizes.read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return peak_memory()


def peak_memory() -> int:
    if (status := Path("/proc/self/status")).exists():  # ru_maxrss would count a parent's too.
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # In bytes, on macOS.


def check_fits(size: float, what: str) -> None:
    """Of more bytes. Linux would grant them, and kill the process once they are used."""
    if (limit := _limit.get()) and (total := resident_if_limited() + size + HEADROOM) > limit:
        raise InputError(
            f"{what} needs at least {size_text(total)} of memory, "
            f"and {option('memory')} allows {size_text(limit)}"
        )
    if size and size > (available := available_memory()):
        raise InputError(
            f"{what} needs {size_text(size)} of memory, and there is {size_text(available)}"
        )


def size_text(size: float) -> str:
    """A size as `resolve_memory` reads it, rounded up."""
    if size < 1 << 30:
        return f"{math.ceil(size / (1 << 20))}M"
    return f"{math.ceil(10 * size / (1 << 30)) / 10:g}G"


def available_memory() -> int:
    """The least of the machine's memory and the limits on this process and its cgroups."""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    return min(limit for limit in (physical, address_space, *cgroup_limits()) if limit > 0)


def cgroup_limits(root: Path = Path("/")) -> list[int]:
    """Batch schedulers put the limit on an ancestor of the job's group, so read them all."""
    membership, mount = root / "proc/self/cgroup", root / "sys/fs/cgroup"
    files = []
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, path = line.split(":", 2)
        group = Path(path.lstrip("/"))
        name = "memory.limit_in_bytes" if controllers else "memory.max"  # Versions 1 and 2.
        files += [mount / controllers / folder / name for folder in (group, *group.parents)]
    values = [file.read_text().strip() for file in files if os.access(file, os.R_OK)]
    return [int(value) for value in values if value.isdecimal()]


def resolve_threads(threads: int | None) -> int:
    """None follows OMP_NUM_THREADS and the CPU affinity; -1 is every core we may use."""
    if threads is not None and threads != -1:
        check_whole("threads (or -1 for all cores)", threads, 1, MAX_THREADS)
        return int(threads)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cores = min(cores or 1, MAX_THREADS)
    requested = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if threads is None and requested.isdecimal() and int(requested) > 0:
        return min(cores, int(requested))
    return cores


def serial_blas() -> AbstractContextManager[Any]:
    """Threaded BLAS changes the order of its sums, and its idle threads spin against ours."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")
