"""exactvec count"""

from exactvec.cli.inputs import Input
from exactvec.cli.kinds import ALL_KINDS, for_each_kind
from exactvec.cli.options import json_option, output_option
from exactvec.cli.summary import Summary
from exactvec.pairs import check_pairs_suffix
from exactvec.support.output import check_output


@for_each_kind(ALL_KINDS)
@output_option("The pairs file, an .npz.")
@json_option
def command(source: Input, output: str, as_json: bool) -> None:
    """Count the pairs once; `exactvec train pairs` then trains on them."""
    summary = Summary(as_json, quiet=not source.progress)
    check_pairs_suffix(output)
    check_output(output, source.files)
    pairs = source.pairs()
    pairs.save(output)
    summary.add_pairs(pairs)
    summary.print([output])
