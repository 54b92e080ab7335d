"""How many threads to use, and keeping BLAS out of their way."""

import os
from contextlib import AbstractContextManager
from typing import Any

from exactvec.support.errors import check_whole

MAX_THREADS = 1024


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
