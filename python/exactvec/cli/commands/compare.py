"""exactvec compare"""

import click

from exactvec.cli.inputs import Input
from exactvec.cli.kinds import ALL_KINDS, for_each_kind
from exactvec.cli.options import json_option, setting
from exactvec.cli.summary import print_json
from exactvec.support.figures import check_figure_path
from exactvec.support.output import check_output
from exactvec.theory.comparison import DEFAULT_NORMALIZATION, compare
from exactvec.theory.views import NORMALIZATIONS


@for_each_kind(ALL_KINDS)
@click.option(
    "--normalize",
    type=click.Choice(list(NORMALIZATIONS)),
    default=DEFAULT_NORMALIZATION,
    show_default=True,
    help="Make P row-stochastic, divide it by its spectral norm, or leave it.",
)
@setting("--max-iter", click.IntRange(0), "Limit on each ascent.", "fewer for a larger P")
@click.option("--plot", metavar="FILE", help="Draw w, ŵ and u over one another, as .png or .svg.")
@json_option
def command(
    source: Input, normalize: str, max_iter: int | None, plot: str | None, as_json: bool
) -> None:
    """Set the maximiser w of the paper's energy beside its spectral solutions ŵ and u."""
    if plot is not None:
        check_figure_path(plot)
        check_output(plot, source.inputs)
    pairs, threads = source.pairs(), source.threads
    result = compare(pairs, normalize, max_iter=max_iter, threads=threads, progress=source.progress)
    if as_json:
        print_json(result.to_dict())
    else:
        click.echo(result)
    if plot is not None:
        result.plot(plot)
