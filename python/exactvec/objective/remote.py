"""The sum over shards, on dask workers. The bytes are those of one process."""

import math
import pickle
import threading
import zlib
from collections import deque
from collections.abc import Iterator
from functools import cache
from itertools import cycle
from typing import Any

import numpy as np

from exactvec import __version__, _core
from exactvec.linalg.dense import add_to
from exactvec.objective.factors import Columns, RowBlock
from exactvec.objective.shards import Shard
from exactvec.support import cluster
from exactvec.support.errors import import_extra
from exactvec.support.types import Array

# One to work on while another's result is on its way. More would only pile up gradients.
TASKS_PER_WORKER = 2
# A task uses all of its worker's threads.
_WORKER_BUSY = threading.Lock()


class OnWorkers:
    """Shards are dealt out to the workers, and dealt again whenever one leaves, pauses or joins."""

    def __init__(self, client: Any, whole: Shard, threads: int) -> None:
        self._client, self._shards, self._threads = client, whole.split(), threads
        self._workers: list[str] = []
        self._placed: list[tuple[str, Any]] = []

    def __call__(self, rows: RowBlock, columns: Columns, grad_columns: Columns) -> float:
        def evaluate() -> float:
            placed_on, self._workers = self._workers, []  # After a failure, nothing is in place.
            if (workers := cluster.running_workers(self._client)) != placed_on:
                self._place(workers)
            total = self._sum(workers, rows, columns, grad_columns)
            self._workers = workers
            return total

        return cluster.with_retries(self._client, evaluate)

    def _place(self, workers: list[str]) -> None:
        cluster.check_workers(self._client, fit_build)
        self._placed = []  # The old copies go first.
        for (_, shard), worker in zip(self._shards, cycle(workers)):
            self._placed.append((worker, self._send(shard, worker)))

    def _sum(
        self, workers: list[str], rows: RowBlock, columns: Columns, grad_columns: Columns
    ) -> float:
        total = 0.0
        results = self._results(workers, rows, columns)
        for index, (value, grad_words, log_z, partial) in enumerate(results):
            total += value
            own = rows.take(self._shards[index][0])
            own.grad_words[:], own.log_partition[:] = grad_words, log_z
            for total_part, part in zip(grad_columns, partial, strict=True):
                if index:
                    add_to(total_part, part, self._threads)
                else:
                    total_part[:] = part
        return total

    def _results(
        self, workers: list[str], rows: RowBlock, columns: Columns
    ) -> Iterator[tuple[float, Array, Array, Columns]]:
        """From the first shard to the last. Workers fetch the columns from one another."""
        shared = self._send(columns, workers[0])
        running: deque[Any] = deque()
        for (cut, _), (worker, placed) in zip(self._shards, self._placed, strict=True):
            words, _, log_z = rows.take(cut)
            inputs = placed, self._send((words, log_z), worker), shared, fit_build()
            where = {"workers": [worker], "allow_other_workers": True}
            running.append(self._client.submit(_evaluate, *inputs, pure=False, **where))
            if len(running) == TASKS_PER_WORKER * len(workers):
                yield cluster.result_of(self._client, running.popleft()).contents
        while running:
            yield cluster.result_of(self._client, running.popleft()).contents

    def _send(self, contents: Any, worker: str) -> Any:
        parcel, timeout = _Parcel(contents), cluster.SECONDS_FOR_A_PAUSED_WORKER
        try:
            return self._client.scatter(parcel, workers=[worker], hash=False, timeout=timeout)
        except KeyError as error:  # The scheduler looks the address up among its workers.
            if error.args != (worker,):
                raise
            raise ConnectionError(f"the worker {worker} has gone") from error


class _Parcel:
    """Is sent as one pickle. dask's serialiser leaves arrays unaligned, which the core refuses."""

    def __init__(self, contents: Any, size: int = 0) -> None:
        self.contents, self._size = contents, size

    def __reduce__(self) -> tuple[Any, ...]:
        return _unwrap, (pickle.dumps(self.contents, 4),)

    def __sizeof__(self) -> int:
        return self._size  # From this the scheduler knows not to move a shard about.


def _unwrap(data: bytes) -> _Parcel:
    return _Parcel(pickle.loads(data), len(data))


def fit_build() -> str:
    return f"exactvec {__version__} with {_core.instruction_set()} and libm {_libm_digest()}"


@cache
def _libm_digest() -> str:
    """The core calls these, whose last bit can vary with the C library and with the CPU."""
    probes = [step / 1021 for step in range(1, 1 << 15)]
    values = [function(x) for function in (math.exp, math.log, math.log1p) for x in probes]
    return f"{zlib.crc32(np.array(values).tobytes()):08x}"


def _evaluate(shard: _Parcel, rows: _Parcel, columns: _Parcel, build: str) -> _Parcel:
    cluster.check_build(fit_build, build)
    threads = import_extra("distributed", "dask").get_worker().state.nthreads
    with _WORKER_BUSY:
        words, log_z = rows.contents
        own = RowBlock(words, np.empty_like(words), log_z.copy())
        grad_columns = columns.contents.empty()
        value = shard.contents.evaluate(own, columns.contents, grad_columns, threads)
    return _Parcel((value, *own[1:], grad_columns), words.nbytes + grad_columns.vectors.nbytes)
