"""exactvec train"""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from exactvec.cli.fit_options import fit_options
from exactvec.cli.kinds import ALL_KINDS, for_each_kind
from exactvec.cli.options import memory_option, scheduler_option, temp_dir_option
from exactvec.cli.printing import json_option
from exactvec.cli.saved_counts import checkpointed_pairs
from exactvec.cli.source import Kind, Source
from exactvec.cli.summary import Summary
from exactvec.fitting import fit
from exactvec.model import formats
from exactvec.model.continuation import settings_from
from exactvec.model.embedding import load
from exactvec.model.provenance import settings_record
from exactvec.pairs.corpus.options import Resources
from exactvec.pairs.pairs import load_pairs
from exactvec.solve.checkpoint import PREFIX, checkpointing
from exactvec.solve.footprint import Size, check_room
from exactvec.solve.remote import check_workers
from exactvec.solve.settings import Settings
from exactvec.support.cluster import connect
from exactvec.support.errors import InputError
from exactvec.support.output import check_output

SAVED_PAIRS = Kind(
    "pairs",
    "A file from `exactvec count` or `exactvec merge`.",
    [],
    lambda inputs, options, threads, progress: load_pairs(inputs[0]),
)


@for_each_kind([*ALL_KINDS, SAVED_PAIRS])
@click.option(
    "--output",
    "-o",
    "outputs",
    type=click.Path(),
    multiple=True,
    help=".npz for the whole model; .txt, .vec, .bin or .tsv for the vectors. May be repeated.",
)
@fit_options
@click.option("--start", metavar="MODEL", help="Continue from this .npz, in its coordinates.")
@click.option("--checkpoint", metavar="DIR", help="Save the work here; run again to resume.")
@click.option("--dry-run", is_flag=True, help="Show the memory, disk and time needed, and stop.")
@memory_option
@temp_dir_option
@scheduler_option
@json_option
def command(
    source: Source,
    outputs: tuple[str, ...],
    start: str | None,
    checkpoint: str | None,
    dry_run: bool,
    memory: str | None,
    temp_dir: str | None,
    client: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Embed the keys of an input."""
    summary = Summary(as_json, quiet=not (source.progress or dry_run))
    # Whatever can be refused is refused now, not after the counting.
    resources = Resources.resolve(source.threads, memory, temp_dir)
    files = _check_outputs(outputs, source, start, checkpoint)
    if not (outputs or dry_run):
        raise click.UsageError("Missing option '--output' / '-o'.")
    earlier = None if start is None else load(start)
    given = {name: value for name, value in options.items() if value is not None}
    settings = settings_from(earlier, **given)
    if settings.bootstrap:
        _check_bootstrap(source, outputs)
    if dry_run:
        from exactvec.cli.dry_run import forecast  # Only a dry run pays to import its probes.

        size = forecast(source, settings, resources, summary)
        summary.print()
        return check_room(size, settings, memory)

    with connect(client) as cluster, checkpointing(checkpoint) as saves:
        if cluster:
            check_workers(cluster)
        if saves:
            saves.claim("settings", settings_record(settings, earlier, source.threads))
        source = _for_training(source, settings, cluster, memory)
        pairs = checkpointed_pairs(source, saves) if saves else source.pairs()
        summary.add_pairs(pairs)
        for output in outputs:
            formats.check_format(output, pairs.keys)

        model = fit(
            pairs,
            **asdict(settings),
            start=earlier,
            checkpoint=saves,
            client=cluster,
            memory=memory,
            temp_dir=temp_dir,
            threads=source.threads,
            progress=source.progress,
        )
        summary.add_fit(model)
        for output in outputs:
            model.save(output, threads=source.threads)
    summary.print(files)


def _for_training(source: Source, settings: Settings, cluster: Any, memory: str | None) -> Source:
    """Add what the counting must know about the fit that follows."""
    options = dict(source.options)
    if settings.bootstrap:
        options["keep_documents"] = True
    if source.is_corpus:
        options["client"] = None if settings.bootstrap else cluster
        options["check_keys"] = lambda keys: check_room(Size(keys, keys), settings, memory)
    return replace(source, options=options)


def _check_outputs(
    outputs: tuple[str, ...], source: Source, start: str | None, checkpoint: str | None
) -> list[str]:
    """Return every file that will be written."""
    for output in outputs:
        formats.check_format(output)
    files = [str(path) for output in outputs for path in formats.output_paths(output)]
    inputs = [*source.files, *filter(None, [start])]
    for file in files:
        check_output(file, inputs)
    if checkpoint is not None:
        folder = Path(checkpoint).resolve()
        for name in [*inputs, *files]:
            path = Path(name).resolve()
            if path == folder or path in folder.parents:
                raise InputError(f"the checkpoint {checkpoint} lies in {name}; put it elsewhere")
            if path.parent == folder and path.name.startswith(PREFIX):
                raise InputError(f"{name} would be removed with the checkpoint; move or rename it")
    return files


def _check_bootstrap(source: Source, outputs: tuple[str, ...]) -> None:
    if not (source.is_corpus or source.kind.name == "baskets"):
        raise InputError("--bootstrap reweights documents, so it takes text, tokens or baskets")
    if outputs and formats.MODEL not in map(formats.suffix_of, outputs):
        raise InputError("only a whole model keeps the replicates of --bootstrap; add -o MODEL.npz")
