"""Python threads, for work that releases the GIL: reading, decompressing and large NumPy calls."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from contextvars import copy_context
from itertools import islice
from queue import Empty, Queue
from threading import Event
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """Like `map`. Unlike an executor's, it takes only a few items ahead of its results."""
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def read_ahead(
    streams: Iterable[Generator[Item, None, None]], threads: int, room: int
) -> Generator[Item, None, None]:
    """Like `chain`. `threads` streams are read at a time, each up to `room` items ahead."""
    stopped = Event()

    def fill(stream: Generator[Item, None, None], queue: Queue[Item | None]) -> None:
        try:
            with closing(stream):
                for item in stream:
                    queue.put(item)
                    if stopped.is_set():
                        break
        finally:
            queue.put(None)

    def started(stream: Generator[Item, None, None]) -> tuple[Future[None], Queue[Item | None]]:
        # Once it is emptied, a stopped reader may still put an item and its end.
        queue: Queue[Item | None] = Queue(max(room, 2))
        return pool.submit(copy_context().run, fill, stream, queue), queue

    with ThreadPoolExecutor(threads) as pool:
        waiting = map(started, streams)
        running = deque(islice(waiting, threads))
        try:
            while running:
                yield from iter(running[0][1].get, None)
                running.popleft()[0].result()
                running.extend(islice(waiting, 1))
        finally:
            stopped.set()
            for _, queue in running:
                with suppress(Empty):
                    while True:
                        queue.get_nowait()
