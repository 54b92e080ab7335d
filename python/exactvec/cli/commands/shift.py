"""exactvec shift"""

import click

from exactvec.cli.options import json_option, limit_option, side_option, top_option
from exactvec.cli.summary import print_json
from exactvec.jobs import load
from exactvec.model.alignment import DEFAULT_TOP, shift


@click.command()
@click.argument("model_a")
@click.argument("model_b")
@top_option(DEFAULT_TOP, "How many keys to show.")
@side_option
@limit_option
@json_option
def command(
    model_a: str, model_b: str, top: int, side: str, limit: int | None, as_json: bool
) -> None:
    """Align two models, and rank their shared keys by how far they moved.

    A key's distance is 1 - cosine. Rare keys move further by chance, so the score sets it against
    the usual distance of keys that are as frequent. With replicates from train --bootstrap, it is
    also set against the key's own noise.
    """
    result = shift(load(model_a, limit).side(side), load(model_b, limit).side(side))
    if as_json:
        print_json(result.to_dict(top))
    else:
        click.echo(result.to_text(top))
