"""exactvec vocab"""

from dataclasses import replace
from pathlib import Path

from exactvec.cli.inputs import Input
from exactvec.cli.kinds import for_each_kind
from exactvec.cli.options import json_option, output_option
from exactvec.cli.summary import Summary
from exactvec.cli.text_kinds import KEY_OPTIONS, TEXT_KINDS
from exactvec.support.output import check_output
from exactvec.text.builders import read_vocabulary


@for_each_kind([replace(kind, options=KEY_OPTIONS[kind.name]) for kind in TEXT_KINDS])
@output_option("The vocabulary file.")
@json_option
def command(source: Input, output: str, as_json: bool) -> None:
    """Write the keys of a whole corpus with their counts.

    Count each shard with `count --vocabulary`, and `merge` the results.
    """
    summary = Summary(as_json, quiet=not source.progress)
    check_output(output, source.files)
    paths, options = map(Path, source.inputs), {"threads": source.threads, **source.options}
    vocabulary = read_vocabulary(source.kind.name, paths, source.progress, **options)
    vocabulary.save(output)
    keys = {"keys kept": len(vocabulary.keys), "keys dropped": vocabulary.dropped}
    summary.add({"tokens kept": int(vocabulary.counts.sum()), **keys})
    summary.print([output])
