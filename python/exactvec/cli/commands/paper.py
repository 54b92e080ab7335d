"""exactvec paper"""

from pathlib import Path

import click

from exactvec.cli.options import quiet_option, threads_option
from exactvec.support.resources import resolve_threads
from exactvec.theory.paper.experiments import EXPERIMENTS
from exactvec.theory.paper.report import TABLE_FILE, reproduce

DATA_FILES = ", ".join(dict.fromkeys(e.file for e in EXPERIMENTS if e.file))


@click.command()
@click.option(
    "--output",
    "-o",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help=f"The folder for the figures and {TABLE_FILE}. It is made if need be.",
)
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help=f"A folder with any of {DATA_FILES}. Without it, only generated data are used.",
)
@threads_option
@quiet_option
def command(output: Path, data: Path | None, threads: int | None, quiet: bool) -> None:
    """Reproduce the figures of "The Spectral Underpinning of word2vec", and print its numbers
    beside ours.
    """
    click.echo(reproduce(output, data, resolve_threads(threads), not quiet))
