"""Runs: square matrices of fixed-point counts, built and added up within a memory budget."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from exactvec import _core
from exactvec.matrices.weights import ENTRY_BYTES, MOST_HELD_ENTRIES
from exactvec.storage.archive import Format, read_archive, write_archive
from exactvec.storage.parts import Part
from exactvec.support.csr import Csr
from exactvec.support.progress import ProgressOption, stage
from exactvec.support.resources import Resources
from exactvec.support.spool import Spool, release_pages
from exactvec.support.types import Array

# Fractions of the budget: for a result that stays in memory, and for the rows being made.
RESULT_FRACTION = 1 / 2
WAVE_FRACTION = 1 / 12
# Enough for the threads to share, unless rows are very long; more only costs memory.
WAVE_ENTRIES = 1 << 21
# Merging this many runs at a time bounds the open files, and the disk that repeated pairs take.
FAN_IN = 16
# In a checkpoint, a run has this name and the place in the input at which it begins.
RUN_NAME = "run-"
RUN_FORMAT = Format("run", 1)


class _Part(NamedTuple):
    first: int
    level: int
    run: Csr


def held_entries(resources: Resources) -> int:
    """A larger result goes to a file whatever the budget: a fit streams it, and keeps far less."""
    return min(int(resources.memory // ENTRY_BYTES * RESULT_FRACTION), MOST_HELD_ENTRIES)


def build_run(
    source: _core.RowSource, resources: Resources, spill: bool, reached: Callable[[int], None]
) -> Csr:
    """Make the rows in waves. They go to disk if `spill` is set, or if they outgrow the budget."""
    size, most = source.size(), source.most_entries()
    budget = resources.memory // ENTRY_BYTES
    wanted = max(WAVE_ENTRIES, 2 * resources.threads * size)
    wave = max(size, min(wanted, most, int(budget * WAVE_FRACTION)))
    room = wave if spill else max(wave, min(most + wave, held_entries(resources)))
    indptr = np.zeros(size + 1, np.int64)
    # Pages that are never touched cost nothing.
    buffers: list[Array] = [np.empty(room, np.int32), np.empty(room, np.uint64)]
    spools: list[Spool] = []
    row = used = 0
    with ThreadPoolExecutor(len(buffers)) as writer:
        writes: list[Future[None]] = []
        while row < size:
            end = source.fill(row, indptr, *(buffer[used : used + wave] for buffer in buffers))
            row, used = end, used + int(indptr[end] - indptr[row])
            if spools or used + wave > room:
                if not spools:
                    spools = [Spool(buffer.dtype, resources.temp_dir) for buffer in buffers]
                    spare = [np.empty(wave, buffer.dtype) for buffer in buffers]
                for write in writes:
                    write.result()
                # One wave is written while the next is made.
                filled = zip(spools, buffers, strict=True)
                writes = [writer.submit(spool.append, buffer[:used]) for spool, buffer in filled]
                buffers, spare, used = spare, buffers, 0
            reached(row)
        for write in writes:
            write.result()
    if spools:
        return Csr(on_disk(indptr, resources), spools[0].mapped(), spools[1].mapped())
    for buffer in buffers:
        buffer.resize(used, refcheck=False)
    return Csr(indptr, *buffers)


def on_disk(array: Array, resources: Resources) -> Array:
    spool = Spool(array.dtype, resources.temp_dir)
    spool.append(array)
    return spool.mapped()


class CheckpointStore(Protocol):
    """Named files that outlive the process: a checkpoint."""

    def path(self, name: str) -> Path: ...

    def write(self, name: str, writer: Callable[[Path], None]) -> None: ...


class RunSum:
    """Adds up runs as they come, like carrying digits, so that few are left.

    With a checkpoint it saves each, and starts from what an earlier run saved in the same `unit`.

    Attributes:
        done: How much of the input has been added, in that unit.
        tokens: The sum of what came with each run: tokens read and kept, and records missing.
    """

    def __init__(
        self, resources: Resources, store: CheckpointStore | None = None, unit: str = ""
    ) -> None:
        self._resources, self._store, self._unit = resources, store, unit
        self._parts: list[_Part] = []
        self.done, self.tokens = 0, [0, 0]
        while store and (path := store.path(f"{RUN_NAME}{self.done}")).exists():
            with read_archive(path, RUN_FORMAT, mapped=True) as (header, arrays):
                if header["unit"] != unit:
                    break
                self._parts.append(
                    _Part(self.done, header["level"], Csr(*map(arrays.__getitem__, Part.csr_names)))
                )
                self.done, self.tokens = header["done"], header["tokens"]

    def add(self, run: Csr, size: int = 1, tokens: Sequence[int] = (0, 0)) -> None:
        self._carry()  # An earlier process may have been stopped before it did.
        first, self.done = self.done, self.done + size
        self.tokens = [int(a + b) for a, b in zip_longest(self.tokens, tokens, fillvalue=0)]
        self._push(_Part(first, 0, run))
        self._carry()

    def total(self, progress: ProgressOption = None) -> Csr:
        return add_runs([part.run for part in self._parts], self._resources, progress)

    def _carry(self) -> None:
        while len(last := self._parts[-FAN_IN:]) == FAN_IN and last[0].level == last[-1].level:
            run = add_runs([part.run for part in last], self._resources, spill=True)
            del self._parts[-FAN_IN:]
            self._push(_Part(last[0].first, last[0].level + 1, run))  # In the first one's file.
            if self._store:
                for part in last[1:]:
                    self._store.path(f"{RUN_NAME}{part.first}").unlink()

    def _push(self, part: _Part) -> None:
        self._parts.append(part)
        if self._store:
            header: dict[str, Any] = {"unit": self._unit, "level": part.level}
            header |= {"done": self.done, "tokens": self.tokens}
            arrays = dict(zip(Part.csr_names, part.run, strict=True))
            self._store.write(
                f"{RUN_NAME}{part.first}",
                lambda path: write_archive(path, RUN_FORMAT, header, arrays),
            )


def add_runs(
    runs: Sequence[Csr], resources: Resources, progress: ProgressOption = None, spill: bool = False
) -> Csr:
    if len(runs) == 1:
        return runs[0]
    source = _core.matrix_sum(tuple(runs), len(runs[0].indptr) - 1, resources.threads)
    with stage(progress, "merging", sum(len(run.data) for run in runs), "pairs") as merging:

        def reached(row: int) -> None:
            merging.reach(sum(int(run.indptr[row]) for run in runs))
            for run in runs:
                for array in run:
                    release_pages(array)

        return build_run(source, resources, spill, reached)
