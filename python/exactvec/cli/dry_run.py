"""train --dry-run: what a job will need on this machine."""

import time
from pathlib import Path

from exactvec.cli.source import Source
from exactvec.cli.summary import Summary
from exactvec.pairs.corpus.forecast import forecast_counts
from exactvec.pairs.corpus.options import Resources
from exactvec.pairs.text import read_corpus
from exactvec.pairs.weights import Weights
from exactvec.solve import footprint
from exactvec.solve.footprint import Size
from exactvec.solve.forecast import Rates, fit_seconds
from exactvec.solve.settings import Settings
from exactvec.support.memory import available_memory, size_text

# Python, NumPy and the core, before any data.
PROGRAM_BYTES = 50 << 20


def forecast(source: Source, settings: Settings, resources: Resources, summary: Summary) -> Size:
    """Add the forecast to `summary`. A corpus is read and a part of it counted."""
    began = time.monotonic() - time.process_time()  # Starting Python is part of the job.
    sample: Weights
    if source.is_corpus:
        options = {name: value for name, value in source.options.items() if name != "client"}
        paths, progress = map(Path, source.inputs), source.progress
        corpus = read_corpus(source.kind.name, paths, progress, threads=source.threads, **options)
        reading, counts = time.monotonic() - began, forecast_counts(corpus)
        sample, size = counts.sample, Size(*counts.sample.shape, counts.entries, counts.held)
        counting, counting_memory, disk = counts.seconds, counts.memory, counts.disk
    else:
        sample = source.pairs().weights
        reading, size = time.monotonic() - began, Size.of(sample)
        counting, counting_memory, disk = 0, 0, 0

    least, matrices = footprint.vector_bytes(size, settings), footprint.matrix_bytes(size, settings)
    if footprint.workspace_for(size, settings, resources).mapped:
        disk += matrices
    sizes = {
        "memory": PROGRAM_BYTES + max(counting_memory, size.held + matrices + least),
        "least memory": least,
        "temporary disk": disk,
        "checkpoint disk": footprint.checkpoint_bytes(size, settings),
    }
    summary.add({"vocabulary": size.rows, "contexts": size.columns, "pairs": size.entries})
    summary.add(
        {f"{name} bytes": value for name, value in sizes.items()},
        {name: size_text(value) for name, value in sizes.items()},
    )
    if least <= available_memory():  # The probe takes a part of that.
        rates = Rates.measure(sample, size, settings, source.threads)
        seconds = reading + counting + fit_seconds(size, settings, rates, counting)
        summary.add({"expected seconds": round(seconds, 1)}, {"expected time": _in_words(seconds)})
    return size


def _in_words(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s" if seconds > 1 else "under 1 s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"
