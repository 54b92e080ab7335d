"""exactvec merge"""

from typing import Any

import click

from exactvec.cli.options import (
    json_option,
    memory_option,
    output_option,
    quiet_option,
    temp_dir_option,
    threads_option,
)
from exactvec.cli.summary import Summary
from exactvec.pairs import check_pairs_suffix
from exactvec.support.output import check_output
from exactvec.text.corpus.merge import coverage_note, merge_pairs


@click.command()
@click.argument("shards", nargs=-1, required=True, metavar="PAIRS...")
@output_option("The merged pairs, an .npz.")
@memory_option
@temp_dir_option
@threads_option
@json_option
@quiet_option
def command(shards: list[str], output: str, as_json: bool, quiet: bool, **resources: Any) -> None:
    """Add up pairs that were counted with one --vocabulary.

    The result is the file that counting all the shards together would give.
    """
    summary = Summary(as_json, quiet)
    check_pairs_suffix(output)
    check_output(output, shards)
    pairs = merge_pairs(shards, progress=not quiet, **resources)
    pairs.save(output)
    if note := coverage_note(pairs):
        click.echo(f"note: {note}", err=True)
    summary.add_pairs(pairs)
    summary.print([output])
