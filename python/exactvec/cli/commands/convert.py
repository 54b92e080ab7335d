"""exactvec convert"""

import click

from exactvec.cli.options import json_option, limit_option, no_histories_option, side_option
from exactvec.cli.summary import print_json
from exactvec.jobs import load
from exactvec.model.formats import check_format, check_users_output, output_paths
from exactvec.recommend.model import LogEmbedding
from exactvec.support.output import check_output


@click.command()
@click.argument("source", metavar="IN")
@click.argument("output", metavar="OUT")
@side_option
@no_histories_option
@limit_option
@json_option
def command(
    source: str, output: str, side: str, no_histories: bool, limit: int | None, as_json: bool
) -> None:
    """Write a model or a vector file in another format.

    The suffix of OUT picks it: .npz, word2vec's .txt, .vec or .bin, or .tsv for TensorBoard's
    projector, whose keys go beside it in NAME.metadata.tsv. The users of a log's model go
    beside it in NAME.npz.users.
    """
    check_format(output)
    files = [str(path) for path in output_paths(output)]
    for file in files:
        check_output(file, [source])
    model = load(source, limit)
    model = (model.without_histories() if no_histories else model).side(side)
    if isinstance(model, LogEmbedding) and model.histories:
        files += check_users_output(output, [source])
    model.save(output)
    if as_json:
        print_json({"files": files, "keys": len(model), "dim": model.dim})
    else:
        click.echo(f"wrote {len(model):,} × {model.dim:,} vectors to {' and '.join(files)}")
