"""Runs: square matrices of fixed-point counts, built and added up within a memory budget."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from exactvec import _core
from exactvec.support.progress import ProgressOption, stage
from exactvec.support.resources import Resources
from exactvec.support.spool import Spool, release_pages
from exactvec.support.types import Array

ENTRY_BYTES = 12
# Shares of the budget: for a result that stays in memory, and for the rows being made.
RESULT_SHARE = 1 / 2
WAVE_SHARE = 1 / 12
# Enough for the threads to share; more only costs memory.
MOST_WAVE_ENTRIES = 1 << 22
# A larger result goes to a file whatever the budget: a fit reads it once, and keeps far less.
MOST_HELD_ENTRIES = 1 << 23
# Merging this many runs at a time bounds the open files, and the disk that repeated pairs take.
FAN_IN = 16


class Run(NamedTuple):
    """Compressed sparse rows, in memory or mapped from a file."""

    starts: Array
    columns: Array
    values: Array


def held_entries(resources: Resources) -> int:
    return min(int(resources.memory // ENTRY_BYTES * RESULT_SHARE), MOST_HELD_ENTRIES)


def build_run(
    source: _core.RowSource, resources: Resources, spill: bool, reached: Callable[[int], None]
) -> Run:
    """Make the rows in waves. They go to disk if `spill` is set, or if they outgrow the budget."""
    size, most = source.size(), source.most_entries()
    budget = resources.memory // ENTRY_BYTES
    wave = max(size, min(MOST_WAVE_ENTRIES, most, int(budget * WAVE_SHARE)))
    room = wave if spill else max(wave, min(most + wave, held_entries(resources)))
    starts = np.zeros(size + 1, np.int64)
    # Pages that are never touched cost nothing.
    buffers: list[Array] = [np.empty(room, np.int32), np.empty(room, np.uint64)]
    spools: list[Spool] = []
    row = used = 0
    while row < size:
        end = source.fill(row, starts, *(buffer[used : used + wave] for buffer in buffers))
        row, used = end, used + int(starts[end] - starts[row])
        if spools or used + wave > room:
            spools = spools or [Spool(buffer.dtype, resources.temp_dir) for buffer in buffers]
            for spool, buffer in zip(spools, buffers, strict=True):
                spool.append(buffer[:used])
            used = 0
        reached(row)
    if spools:
        return Run(on_disk(starts, resources), spools[0].mapped(), spools[1].mapped())
    for buffer in buffers:
        buffer.resize(used, refcheck=False)
    return Run(starts, *buffers)


def on_disk(array: Array, resources: Resources) -> Array:
    spool = Spool(array.dtype, resources.temp_dir)
    spool.append(array)
    return spool.mapped()


def reduce_runs(runs: Iterable[Run], resources: Resources) -> list[Run]:
    """Add up runs as they come, like carrying digits, so that few are left."""
    tiers: list[list[Run]] = [[]]
    for run in runs:
        tiers[0].append(run)
        for level, tier in enumerate(tiers):
            if len(tier) == FAN_IN:
                if tier is tiers[-1]:
                    tiers.append([])
                tiers[level + 1].append(add_runs(tier, resources, spill=True))
                tier.clear()
    return [run for tier in tiers for run in tier]


def add_runs(
    runs: Sequence[Run], resources: Resources, progress: ProgressOption = None, spill: bool = False
) -> Run:
    if len(runs) == 1:
        return runs[0]
    source = _core.matrix_sum(tuple(runs), len(runs[0].starts) - 1, resources.threads)
    with stage(progress, "merging", sum(len(run.values) for run in runs), "pairs") as merging:

        def reached(row: int) -> None:
            merging.reach(sum(int(run.starts[row]) for run in runs))
            for run in runs:
                for array in run:
                    release_pages(array)

        return build_run(source, resources, spill, reached)
