"""exactvec count"""

import click

from exactvec.cli.kinds import Source, all_kinds, for_each_kind
from exactvec.cli.printing import json_option
from exactvec.cli.summary import Summary
from exactvec.pairs.pairs import check_pairs_suffix
from exactvec.support.output import check_output

pairs_output = click.option(
    "--output", "-o", type=click.Path(), required=True, help="The pairs file, an .npz."
)


@for_each_kind(all_kinds())
@pairs_output
@json_option
def command(source: Source, output: str, as_json: bool) -> None:
    """Count the pairs once; `exactvec train pairs` then trains on them."""
    summary = Summary(as_json, quiet=not source.progress)
    check_pairs_suffix(output)
    check_output(output, source.files)
    pairs = source.pairs()
    pairs.save(output)
    summary.add_pairs(pairs)
    summary.print([output])
