"""exactvec train"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from exactvec import tuning
from exactvec.cli.dry_run import forecast
from exactvec.cli.inputs import Input, Kind, checkpointed_pairs
from exactvec.cli.kinds import ALL_KINDS, for_each_kind
from exactvec.cli.options import (
    json_option,
    memory_option,
    no_histories_option,
    refuse_unused,
    scheduler_option,
    setting,
    temp_dir_option,
    together,
)
from exactvec.cli.summary import Summary
from exactvec.fitting import fit_on, settings_from
from exactvec.jobs import load, load_pairs
from exactvec.model import formats
from exactvec.objective.losses import LOSSES, NegativeSampling
from exactvec.recommend.pairs import LogPairs
from exactvec.solve.checkpoint import PREFIX
from exactvec.solve.footprint import check_room
from exactvec.solve.job import open_job, using_device
from exactvec.solve.plan import Plan
from exactvec.solve.settings import (
    DEFAULT_MAX_ITER,
    DEFAULT_WEIGHTING,
    DTYPES,
    WEIGHTINGS,
    Settings,
    device_type,
)
from exactvec.support.errors import InputError
from exactvec.support.output import check_output, write_each
from exactvec.support.resources import Resources, memory_limit
from exactvec.text.corpus.rules import corpus_defaults
from exactvec.training import settings_record

FIT_OPTIONS = [
    setting("--dim", int, "Length of each vector.", Settings.dim),
    setting(
        "--method", tuple(LOSSES), "The objective; spectral stops at the start.", Settings.method
    ),
    setting("--penalty", float, "Penalty on long vectors.", "by the counts"),
    setting("--weighting", WEIGHTINGS, "Damp the counts, or the row sums.", DEFAULT_WEIGHTING),
    setting("--full", bool, "Keep every term of the softmax, however large the vocabulary."),
    setting(
        "--negative", float, "For sgns: negative samples a pair.", f"{NegativeSampling.negative:g}"
    ),
    setting(
        "--smoothing", float, "For sgns: power on context frequencies.", NegativeSampling.smoothing
    ),
    setting("--max-iter", int, "Most iterations.", DEFAULT_MAX_ITER),
    setting(
        "--tol",
        float,
        "Stop when three iterations add less than this fraction of the whole gain.",
        f"{tuning.LEAST_TOL} to {tuning.TOL}, by the size of the fit",
    ),
    setting("--dtype", DTYPES, "Precision of the fit.", Settings.dtype),
    setting(
        "--bootstrap",
        int,
        "Store N refits on reweighted documents, for intervals; 20 is usual.",
        metavar="N",
    ),
    setting("--subwords/--no-subwords", bool, "Learn from the keys' spelling too.", "for text"),
    setting(
        "--tune/--no-tune",
        bool,
        "Choose settings on held-out data.",
        "for interactions and sessions",
    ),
]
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
@together(FIT_OPTIONS)
@click.option("--start", metavar="MODEL", help="Continue from this .npz, in its coordinates.")
@click.option(
    "--device", metavar="NAME", help="Keep every term, by PyTorch on a device such as cuda."
)
@click.option("--checkpoint", metavar="DIR", help="Save the work here; run again to resume.")
@click.option("--dry-run", is_flag=True, help="Show the memory and disk needed, and stop.")
@no_histories_option
@memory_option
@temp_dir_option
@scheduler_option
@json_option
def command(
    source: Input,
    outputs: tuple[str, ...],
    start: str | None,
    device: str | None,
    checkpoint: str | None,
    dry_run: bool,
    no_histories: bool,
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
    settings = settings_from(earlier, **given, device=device_type(device))
    if source.kind.name not in ("interactions", "sessions", SAVED_PAIRS.name):
        refuse_unused(["no_histories"], "applies to interactions and sessions")
    if source.is_corpus:
        Plan.of(settings, source.size(1))  # Refuses settings that clash before the long count.
    if settings.bootstrap:
        _check_bootstrap(source, outputs)
    plan_for = partial(
        Plan.of,
        settings,
        start=earlier.definition if earlier else None,
        on_by_default=corpus_defaults(source.kind.name),
    )
    if dry_run:
        with memory_limit(resources), using_device(device, settings, resources, None) as resources:
            return forecast(source, plan_for, resources, summary)

    record = partial(settings_record, settings, earlier, resources.threads)
    with (
        memory_limit(resources),
        using_device(device, settings, resources, client) as resources,
        open_job(record, resources, checkpoint, client, source.progress) as job,
    ):
        # What the counting must know about the fit that follows.
        counting: dict[str, Any] = {"keep_documents": True} if settings.bootstrap else {}
        if source.is_corpus:
            counting["client"] = None if settings.bootstrap else job.client
            counting["check_keys"] = lambda keys: check_room(plan_for(source.size(keys)), resources)
        source = replace(source, options=source.options | counting)
        pairs = checkpointed_pairs(source, job.checkpoint) if job.checkpoint else source.pairs()
        summary.add_pairs(pairs)
        for output in outputs:
            formats.check_format(output, pairs.model_keys)
            if isinstance(pairs, LogPairs) and not no_histories:
                files += formats.check_users_output(output, source.files)
        model = fit_on(job, pairs, settings, earlier)
        if no_histories:
            model = model.without_histories()
            summary.add({"items of one user dropped": len(pairs.model_keys) - len(model)})
        summary.add_fit(model)
        write_each(outputs, partial(model.save, threads=source.threads))
    summary.print(files)


def _check_outputs(
    outputs: tuple[str, ...], source: Input, start: str | None, checkpoint: str | None
) -> list[str]:
    """Return the files that will be written, but for users files, which depend on the pairs."""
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


def _check_bootstrap(source: Input, outputs: tuple[str, ...]) -> None:
    if not (source.is_corpus or source.kind.name == "baskets"):
        raise InputError("--bootstrap reweights documents, so it takes text, tokens or baskets")
    if outputs and formats.MODEL not in map(formats.suffix_of, outputs):
        raise InputError("only a whole model keeps the replicates of --bootstrap; add -o MODEL.npz")
