"""The options of `fit`. One that is not given is None, which leaves the default to the library."""

import click

from exactvec.cli.options import together
from exactvec.solve import settings
from exactvec.solve.settings import Settings

_OPTIONS = [
    click.option("--dim", type=int, help=f"Length of each vector.  [default: {Settings.dim}]"),
    click.option(
        "--method",
        type=click.Choice(settings.METHODS),
        help=f"The objective; spectral stops at the start.  [default: {Settings.method}]",
    ),
    click.option(
        "--penalty", type=float, help="Penalty on long vectors.  [default: by the counts]"
    ),
    click.option(
        "--weighting",
        type=click.Choice(settings.WEIGHTINGS),
        help=f"Damp the counts, or the row sums.  [default: {settings.DEFAULT_WEIGHTING}]",
    ),
    click.option(
        "--full",
        is_flag=True,
        default=None,
        help="Keep every term of the softmax, however large the vocabulary.",
    ),
    click.option(
        "--negative",
        type=float,
        help=f"For sgns: negative samples a pair.  [default: {settings.DEFAULT_NEGATIVE:g}]",
    ),
    click.option(
        "--smoothing",
        type=float,
        help=f"For sgns: power on context frequencies.  [default: {settings.DEFAULT_SMOOTHING}]",
    ),
    click.option(
        "--max-iter", type=int, help=f"Most iterations.  [default: {settings.DEFAULT_MAX_ITER}]"
    ),
    click.option(
        "--tol",
        type=float,
        help=f"Stop when three iterations add less than this share of the whole gain.  "
        f"[default: {settings.DEFAULT_TOL}; {settings.WALK_TOL} for walks]",
    ),
    click.option(
        "--dtype",
        type=click.Choice(settings.DTYPES),
        help=f"Precision of the fit.  [default: {Settings.dtype}]",
    ),
    click.option(
        "--bootstrap",
        type=int,
        metavar="N",
        help="Store N refits on reweighted documents, for intervals; 20 is usual.",
    ),
]
fit_options = together(_OPTIONS)
