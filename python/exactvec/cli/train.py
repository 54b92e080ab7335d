"""exactvec train"""

from typing import Any

import click

from exactvec.cli.fit_options import fit_options
from exactvec.cli.kinds import Kind, Source, all_kinds, for_each_kind
from exactvec.cli.printing import json_option
from exactvec.cli.summary import Summary
from exactvec.fitting import fit
from exactvec.model.formats import check_format, output_paths
from exactvec.pairs.pairs import load_pairs
from exactvec.solve.settings import Settings
from exactvec.support.output import check_output

SAVED_PAIRS = Kind(
    "pairs",
    "A file from `exactvec count` or `exactvec merge`.",
    [],
    lambda inputs, options, threads, progress: load_pairs(inputs[0]),
)


@for_each_kind([*all_kinds(), SAVED_PAIRS])
@click.option(
    "--output",
    "-o",
    "outputs",
    type=click.Path(),
    multiple=True,
    required=True,
    help=".npz for the whole model; .txt, .vec, .bin or .tsv for the vectors. May be repeated.",
)
@fit_options
@json_option
def command(source: Source, outputs: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Embed the keys of an input. Name its kind first."""
    summary = Summary(as_json, quiet=not source.progress)
    settings = {name: value for name, value in options.items() if value is not None}
    Settings(**settings)  # Refuse a wrong one now, not after the counting.
    files = _check_outputs(outputs, source)

    pairs = source.pairs()
    summary.add_pairs(pairs)
    for output in outputs:
        check_format(output, pairs.keys)

    model = fit(pairs, threads=source.threads, progress=source.progress, **settings)
    summary.add_fit(model)
    for output in outputs:
        model.save(output, threads=source.threads)
    summary.print(files)


def _check_outputs(outputs: tuple[str, ...], source: Source) -> list[str]:
    """Return every file that will be written."""
    for output in outputs:
        check_format(output)
    files = [str(path) for output in outputs for path in output_paths(output)]
    for file in files:
        check_output(file, source.files)
    return files
