"""Reaching a dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from exactvec.support.errors import InputError, import_extra

CONNECT_SECONDS = 4
SECONDS_FOR_A_FIRST_WORKER = 60


@contextmanager
def connect(client: Any) -> Iterator[Any]:
    """Yield a dask Client with a worker: the one given, or one for a scheduler's address.

    None yields None. A client that is opened here is closed here.
    """
    if not isinstance(client, str):
        yield None if client is None else with_a_worker(client)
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
        yield with_a_worker(opened)


def with_a_worker(client: Any) -> Any:
    try:
        client.wait_for_workers(1, timeout=SECONDS_FOR_A_FIRST_WORKER)
    except import_extra("distributed", "dask").TimeoutError as error:
        raise InputError(
            f"the scheduler at {client.scheduler.address} has no workers; "
            "start some with `dask worker`"
        ) from error
    return client
