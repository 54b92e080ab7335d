"""The sum over shards, on dask workers. The bytes are those of one process."""

import logging
import pickle
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import CancelledError
from typing import Any

import numpy as np

from exactvec import __version__, _core
from exactvec.linalg.dense import add_to
from exactvec.objective.factors import Columns, RowBlock
from exactvec.objective.shards import Shard
from exactvec.support.cluster import with_a_worker
from exactvec.support.errors import InputError, import_extra
from exactvec.support.types import Array

logger = logging.getLogger(__name__)

# One to work on while another's result is on its way. More would only pile up gradients.
TASKS_PER_WORKER = 2
MOST_ATTEMPTS = 5
SECONDS_FOR_A_PAUSED_WORKER = 30
# A task uses all of its worker's threads.
_WORKER_BUSY = threading.Lock()


class OnWorkers:
    """Shards are dealt out to the workers, and dealt again whenever one leaves or joins."""

    def __init__(self, client: Any, whole: Shard, threads: int) -> None:
        self._client, self._shards, self._threads = client, whole.split(), threads
        self._workers: list[str] = []
        self._placed: list[tuple[str, Any]] = []

    def __call__(self, rows: RowBlock, columns: Columns, of_columns: Columns) -> float:
        distributed = import_extra("distributed", "dask")
        losses = CancelledError, OSError, distributed.KilledWorker, distributed.TimeoutError
        for _ in range(MOST_ATTEMPTS):
            try:
                self._place()
                return self._sum(rows, columns, of_columns)
            except losses as error:
                if self._client.status != "running":
                    raise InputError("the connection to the dask scheduler was lost") from error
                logger.info("evaluating again, after: %r", error)
                self._workers, failure = [], error
        raise InputError(
            f"the dask workers failed {MOST_ATTEMPTS} times in a row; do they have enough memory? "
            f"The last failure: {failure!r:.200}"
        )

    def _place(self) -> None:
        workers = sorted(with_a_worker(self._client).nthreads())
        if workers != self._workers:
            check_workers(self._client)
            self._placed = []  # The old copies go first.
            for index, (_, shard) in enumerate(self._shards):
                worker = workers[index % len(workers)]
                self._placed.append((worker, self._send(shard, worker)))
            self._workers = workers

    def _sum(self, rows: RowBlock, columns: Columns, of_columns: Columns) -> float:
        total = 0.0
        for index, (value, of_words, log_z, partial) in enumerate(self._results(rows, columns)):
            total += value
            own = rows.take(self._shards[index][0])
            own.of_words[:], own.log_partition[:] = of_words, log_z
            for total_part, part in zip(of_columns, partial, strict=True):
                if index:
                    add_to(total_part, part, self._threads)
                else:
                    total_part[:] = part
        return total

    def _results(
        self, rows: RowBlock, columns: Columns
    ) -> Iterator[tuple[float, Array, Array, Columns]]:
        """From the first shard to the last. Workers fetch the columns from one another."""
        shared = self._send(columns, self._workers[0])
        running: deque[Any] = deque()
        for (cut, _), (worker, placed) in zip(self._shards, self._placed, strict=True):
            words, _, log_z = rows.take(cut)
            inputs = placed, self._send((words, log_z), worker), shared, _build()
            running.append(
                self._client.submit(
                    _evaluate, *inputs, workers=[worker], allow_other_workers=True, pure=False
                )
            )
            if len(running) == TASKS_PER_WORKER * len(self._workers):
                yield running.popleft().result().contents
        while running:
            yield running.popleft().result().contents

    def _send(self, contents: Any, worker: str) -> Any:
        try:
            return self._client.scatter(
                _Parcel(contents), workers=[worker], hash=False, timeout=SECONDS_FOR_A_PAUSED_WORKER
            )
        except KeyError as error:  # The scheduler looks the address up among its workers.
            if error.args != (worker,):
                raise
            raise ConnectionError(f"the worker {worker} has gone") from error


class _Parcel:
    """Travels as one pickle. dask's own way leaves arrays unaligned, which the core refuses."""

    def __init__(self, contents: Any, size: int = 0) -> None:
        self.contents, self._size = contents, size

    def __reduce__(self) -> tuple[Any, ...]:
        return _unwrap, (pickle.dumps(self.contents, 4),)

    def __sizeof__(self) -> int:
        return self._size  # From this the scheduler knows not to move a shard about.


def _unwrap(data: bytes) -> _Parcel:
    return _Parcel(pickle.loads(data), len(data))


def check_workers(client: Any) -> None:
    client.run(_check_build, _build())


def _build() -> str:
    return f"exactvec {__version__} with {_core.instruction_set()}"


def _check_build(expected: str) -> None:
    if _build() != expected:
        raise InputError(
            f"a worker runs {_build()} and this process {expected}, which would change the "
            "result; install one version everywhere, and set EXACTVEC_ISA to a set that all have"
        )


def _evaluate(shard: _Parcel, rows: _Parcel, columns: _Parcel, build: str) -> _Parcel:
    _check_build(build)  # This worker may have joined a moment ago.
    threads = import_extra("distributed", "dask").get_worker().state.nthreads
    with _WORKER_BUSY:
        words, log_z = rows.contents
        own = RowBlock(words, np.empty_like(words), log_z.copy())
        of_columns = columns.contents.empty()
        value = shard.contents.evaluate(own, columns.contents, of_columns, threads)
    return _Parcel((value, *own[1:], of_columns), words.nbytes + of_columns.vectors.nbytes)
