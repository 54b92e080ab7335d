"""Reaching a dask cluster, and carrying on when its workers pause or die."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any, TypeVar

from exactvec.support.errors import InputError, import_extra

logger = logging.getLogger(__name__)

CONNECT_SECONDS = 4
SECONDS_FOR_A_FIRST_WORKER = 60
SECONDS_BETWEEN_LOOKS = 0.1
SECONDS_FOR_A_PAUSED_WORKER = 5
MOST_ATTEMPTS = 5

Result = TypeVar("Result")


@contextmanager
def connect(client: Any) -> Iterator[Any]:
    """Yield a dask Client with a worker: the one given, or one for a scheduler's address.

    None yields None. A client that is opened here is closed here.
    """
    if not isinstance(client, str):
        if client is not None:
            running_workers(client)
        yield client
        return
    distributed = import_extra("distributed", "dask")
    try:
        opened = distributed.Client(client, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot reach a dask scheduler at {client}; start one with `dask scheduler` "
            "and give its address, such as tcp://host:8786"
        ) from error
    with opened:
        running_workers(opened)
        yield opened


def running_workers(client: Any) -> list[str]:
    """Their addresses, once there is one. dask pauses a worker that is short of memory."""
    deadline = time.monotonic() + SECONDS_FOR_A_FIRST_WORKER
    while not (running := client.run_on_scheduler(_running)):
        if time.monotonic() > deadline:
            raise InputError(
                f"the scheduler at {client.scheduler.address} has no workers, or only paused ones; "
                "start some with `dask worker`, and give them enough memory"
            )
        time.sleep(SECONDS_BETWEEN_LOOKS)
    return running


def result_of(client: Any, future: Any) -> Any:
    """dask leaves a task with a paused worker for ever, so give it up for `with_retries`."""
    distributed = import_extra("distributed", "dask")
    while True:
        try:
            future.exception(SECONDS_FOR_A_PAUSED_WORKER)  # Waits, and fetches nothing.
        except distributed.TimeoutError:
            if client.run_on_scheduler(_is_with_a_paused_worker, future.key):
                future.cancel()
                running_workers(client)
                raise ConnectionError("a worker has paused") from None
        else:
            return future.result()


def with_retries(client: Any, work: Callable[[], Result]) -> Result:
    """Do the work again whenever it is lost with a worker."""
    distributed = import_extra("distributed", "dask")
    losses = CancelledError, OSError, distributed.KilledWorker, distributed.TimeoutError
    for _ in range(MOST_ATTEMPTS):
        try:
            return work()
        except losses as error:
            if isinstance(error, InputError) or getattr(error, "filename", None):
                raise  # The task's own error, not the network's.
            if client.status != "running":
                raise InputError("the connection to the dask scheduler was lost") from error
            logger.info("trying again, after: %r", error)
            failure = error
    raise InputError(
        f"the dask workers failed {MOST_ATTEMPTS} times in a row; do they have enough memory? "
        f"The last failure: {failure!r:.200}"
    )


def check_workers(client: Any, build: Callable[[], str]) -> None:
    """`build` names what, in the process that calls it, can change the result of the work."""
    client.run(check_build, build, build())


def check_build(build: Callable[[], str], expected: str) -> None:
    """Each task calls it too, as its worker may have joined a moment ago."""
    if build() != expected:
        raise InputError(
            f"a worker runs {build()} and this process {expected}, which would change the result; "
            "install the same versions everywhere, and set EXACTVEC_ISA to a set that all have"
        )


def _running(dask_scheduler: Any) -> list[str]:
    """Asked of the scheduler, since `scheduler_info` lists only five workers in some versions."""
    return sorted(worker.address for worker in dask_scheduler.running)


def _is_with_a_paused_worker(key: str, dask_scheduler: Any) -> bool:
    worker = getattr(dask_scheduler.tasks.get(key), "processing_on", None)
    return worker is not None and worker not in dask_scheduler.running
