"""Threads, memory and temporary space."""

import ctypes
import math
import os
import re
import resource
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from exactvec.support.errors import InputError, check_whole, option
from exactvec.support.spool import file_backed_array
from exactvec.support.types import Array, PathLike

# The rest is for the fit, the page cache and other programs.
DEFAULT_FRACTION = 0.5
LEAST_BUDGET = 1 << 20
# A given budget is not held against less than this, which Python and its buffers may take anyway.
LEAST_LIMIT = 256 << 20
# For what is taken between two checks.
HEADROOM = 32 << 20
MAX_THREADS = 1024
_SET_BY_DASK = "OMP_NUM_THREADS", "MKL_NUM_THREADS", "MALLOC_TRIM_THRESHOLD_", "PYTHONHASHSEED"
_LIMIT_FILES = "memory.limit_in_bytes", "memory.max", "memory.high"
_limit: ContextVar[int | None] = ContextVar("limit", default=None)
_SIZE = re.compile(r"(\d+\.?\d*|\.\d+) *(?:([kmgt])i?)?b?", re.IGNORECASE)


@dataclass(frozen=True)
class Resources:
    """What a job may use on this machine.

    Attributes:
        memory: The budget in bytes. It is a limit too if `capped`, which says that it was given.
        mapped: Whether `allocate` gives arrays in files.
        device: The `Device` that evaluates the objective, or None for the core. It alone can
            change a result.
        spare: The bytes of a given budget that the plan of the fit leaves over.
    """

    threads: int = 1
    memory: int = LEAST_BUDGET
    temp_dir: PathLike | None = None
    capped: bool = False
    mapped: bool = False
    device: Any = None
    spare: float = math.inf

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
        return int(DEFAULT_FRACTION * available_memory())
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
    return 0 if _limit.get() is None else int(import_module("psutil").Process().memory_info().rss)


def peak_memory() -> int:
    """ru_maxrss counts a parent's too, so it serves only where VmHWM is missing, as in gVisor."""
    status = Path("/proc/self/status")
    if status.exists() and (peak := re.search(rb"VmHWM:\s*(\d+)", status.read_bytes())):
        return int(peak[1]) * 1024
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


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


def cgroup_limits(root: Path = Path("/")) -> Iterator[int]:
    """On memory. Past memory.high a job is not killed, but it slows to a crawl.

    Batch schedulers put the limit on an ancestor of the job's group, where no library looks.
    """
    membership, mount = root / "proc/self/cgroup", root / "sys/fs/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, path = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):  # Version 2 names none.
            folders = (group := Path(path.lstrip("/")), *group.parents)
            for name, folder in product(_LIMIT_FILES, folders):
                file = mount / (controllers and "memory") / folder / name
                if os.access(file, os.R_OK) and (limit := file.read_text().strip()).isdecimal():
                    yield int(limit)


def resolve_threads(threads: int | None) -> int:
    """-1 is every core we may use. None is that, or OMP_NUM_THREADS if it is less."""
    if threads is not None and threads != -1:
        check_whole("threads (or -1 for all cores)", threads, 1, MAX_THREADS)
        return int(threads)
    cores = min(_bound_cores() or _allowed_cores(), MAX_THREADS)
    requested = _own_environment().get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if threads is None and requested.isdecimal() and int(requested) > 0:
        return min(cores, int(requested))
    return cores


def _allowed_cores() -> int:
    """By the affinity and by a container's CPU quota, which leaves every core in sight."""
    from loky import cpu_count

    return int(cpu_count())


@cache
def query_threads() -> int:
    """The default, found once. Finding it takes as long as a small query does."""
    return resolve_threads(None)


@cache
def _bound_cores() -> int:
    """Those of OpenMP's places, or 0 if it has none.

    With OMP_PROC_BIND, OMP_PLACES or GOMP_CPU_AFFINITY, OpenMP pins this thread to the first place
    as it loads. The affinity then says nothing of the cores that the other threads get.
    """
    from exactvec import _core

    openmp = ctypes.CDLL(_core.__file__)  # A search for a name goes on into what it links.
    places = range(openmp.omp_get_num_places() if hasattr(openmp, "omp_get_num_places") else 0)
    cores = sum(openmp.omp_get_place_num_procs(place) for place in places)
    return int(cores and min(cores, openmp.omp_get_num_procs()))


def _own_environment() -> Mapping[str, str]:
    """To start a worker, dask writes the worker's settings into this process's, and leaves them."""
    if "distributed" in sys.modules and all(map(os.environ.get, _SET_BY_DASK)):
        is_its_default = os.environ["OMP_NUM_THREADS"] == "1"  # It keeps a value that it finds.
        if is_its_default:  # psutil comes with dask, and reads what the process began with.
            return dict(import_module("psutil").Process().environ())
    return os.environ


class _SerialBlas:
    """A BLAS may have one limit for the whole process, which overlapping fits must share.

    A thread of its own sets that limit for the first of them and lifts it after the last, as
    threadpoolctl lets only the thread that set a limit lift it.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._limits = threading.Lock(), 0, ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        from threadpoolctl import ThreadpoolController

        blas = ThreadpoolController().select(user_api="blas")
        try:
            with self._lock:
                self._users += 1
                if self._users == 1:
                    self._keeper = ThreadPoolExecutor(1)
                self._keeper.submit(self._limit, blas).result()
            with blas.limit(limits=1):  # For a BLAS that has a limit for each thread.
                yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    with self._keeper:
                        self._keeper.submit(self._limits.close).result()

    def _limit(self, blas: Any) -> None:
        if any(library["num_threads"] != 1 for library in blas.info()):  # One may be newly loaded.
            self._limits.enter_context(blas.limit(limits=1))


# By process, since a forked child has none of its parent's threads.
_serial_blas: defaultdict[int, _SerialBlas] = defaultdict(_SerialBlas, {os.getpid(): _SerialBlas()})


def serial_blas() -> AbstractContextManager[None]:
    """Threaded BLAS changes the order of its sums, and its idle threads spin against ours."""
    return _serial_blas[os.getpid()].held()
