"""train --dry-run: the memory and disk that a job will need."""

from collections.abc import Callable
from pathlib import Path

from exactvec.cli.inputs import Input
from exactvec.cli.summary import Summary
from exactvec.cli.text_kinds import loaded
from exactvec.solve import footprint
from exactvec.solve.plan import Plan
from exactvec.support.resources import Resources, peak_memory, size_text
from exactvec.text.builders import read_corpus
from exactvec.text.corpus.forecast import forecast_counts


def forecast(
    source: Input, plan_for: Callable[..., Plan], resources: Resources, summary: Summary
) -> None:
    """Print the estimates, and refuse a job that is too large. A corpus is partly counted."""
    if source.is_corpus:
        options = loaded({name: x for name, x in source.options.items() if name != "client"})
        paths, kind = map(Path, source.inputs), source.kind.name
        corpus = read_corpus(kind, paths, source.progress, threads=source.threads, **options)
        reader, counts = peak_memory(), forecast_counts(corpus)
        size = source.size(len(corpus.vocabulary.keys), counts.entries, counts.held)
        counting_memory, disk, plan = counts.memory, counts.disk, plan_for(size)
    else:
        size = (pairs := source.pairs()).size
        plan = plan_for(size, on_by_default=pairs.on_by_default)
        counting_memory, disk, reader = 0, 0, peak_memory()

    least, matrices = footprint.least_bytes(plan), footprint.matrix_bytes(plan)
    saved = footprint.checkpoint_bytes(plan) + disk  # The counts so far are saved too.
    if footprint.resources_for(plan, resources).mapped:
        disk += matrices
    working = footprint.PROGRAM_BYTES + max(counting_memory, size.held + matrices + least)
    sizes = {
        "memory": max(reader, working),
        "least memory": least,
        "temporary disk": disk,
        "checkpoint disk": saved,
    }
    summary.add({"vocabulary": size.rows, "contexts": size.columns, "pairs": size.observed})
    texts = {name: size_text(value) for name, value in sizes.items()}
    summary.add({f"{name} bytes": value for name, value in sizes.items()}, texts)
    summary.print()
    footprint.check_room(plan, resources)
