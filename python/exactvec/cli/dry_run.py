"""train --dry-run: what a job will need on this machine."""

import time
from collections.abc import Callable
from pathlib import Path

from exactvec.cli.inputs import Input
from exactvec.cli.summary import Summary
from exactvec.cli.text_kinds import loaded
from exactvec.matrices.weights import Size, Weights
from exactvec.pairs.corpus.forecast import forecast_counts
from exactvec.pairs.text import read_corpus
from exactvec.solve import footprint
from exactvec.solve.forecast import Rates, fit_seconds
from exactvec.solve.plan import Plan
from exactvec.support.errors import InputError
from exactvec.support.resources import Resources, peak_memory, size_text


def forecast(
    source: Input, plan_for: Callable[[Size], Plan], resources: Resources, summary: Summary
) -> None:
    """Print it, and refuse a job that cannot fit. A corpus is read and a part of it counted."""
    began = time.monotonic() - time.process_time()  # Starting Python is part of the job.
    sample: Weights
    if source.is_corpus:
        options = {name: value for name, value in source.options.items() if name != "client"}
        paths, progress = map(Path, source.inputs), source.progress
        corpus = read_corpus(
            source.kind.name, paths, progress, threads=source.threads, **loaded(options)
        )
        reader = peak_memory()
        reading, counts = time.monotonic() - began, forecast_counts(corpus)
        sample, keys = counts.sample, counts.sample.shape[0]
        size = source.size(keys, counts.entries, counts.held)
        counting, counting_memory, disk = counts.seconds, counts.memory, counts.disk
    else:
        pairs = source.pairs()
        sample, size, reading = pairs.weights, pairs.size, time.monotonic() - began
        counting, counting_memory, disk, reader = 0, 0, 0, peak_memory()

    plan = plan_for(size)
    least, matrices = footprint.least_bytes(plan), footprint.matrix_bytes(plan)
    saved = footprint.checkpoint_bytes(plan) + disk  # The counts so far are saved too.
    if footprint.resources_for(plan, resources).mapped:
        disk += matrices
    sizes = {
        "memory": max(
            reader, footprint.PROGRAM_BYTES + max(counting_memory, size.held + matrices + least)
        ),
        "least memory": least,
        "temporary disk": disk,
        "checkpoint disk": saved,
    }
    summary.add({"vocabulary": size.rows, "contexts": size.columns, "pairs": size.observed})
    summary.add(
        {f"{name} bytes": value for name, value in sizes.items()},
        {name: size_text(value) for name, value in sizes.items()},
    )
    try:
        footprint.check_room(plan, resources)
    except InputError:
        summary.print()
        raise
    if resources.device:  # The rates are those of the core.
        return summary.print()
    rates = Rates.measure(sample, plan, source.threads)
    seconds = reading + counting + fit_seconds(plan, rates, counting)
    summary.add({"expected seconds": round(seconds, 1)}, {"expected time": _in_words(seconds)})
    summary.print()


def _in_words(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s" if seconds > 1 else "under 1 s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"
