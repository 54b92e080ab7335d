"""exactvec plot"""

from typing import Any

import click

from exactvec.cli.names import Names, names_options
from exactvec.cli.options import (
    TABLE_OPTION_NAMES,
    given_table_options,
    limit_option,
    model_argument,
    output_option,
    refuse_unused,
    setting,
    side_option,
    table_options,
)
from exactvec.jobs import load
from exactvec.model.embedding import Embedding
from exactvec.model.evaluation.labels import read_labels
from exactvec.model.plots import LAYOUTS, MOST_NAMED_POINTS, plot_convergence, plot_map
from exactvec.support.figures import check_figure_path, save_figure
from exactvec.support.output import check_output
from exactvec.tables import TableOptions


@click.command()
@model_argument
@click.argument("keys", nargs=-1, metavar="[KEY]...")
@output_option("A .png or .svg file.")
@setting(
    "--neighbours --neighbors neighbours",
    click.IntRange(1),
    "Add this many of each key's nearest neighbours.",
    metavar="N",
)
@click.option("--labels", metavar="FILE", help="Draw this table's keys, coloured by their label.")
@click.option(
    "--layout",
    type=click.Choice(LAYOUTS),
    help="tsne separates many groups best, and needs scikit-learn.  "
    f"[default: distances for up to {MOST_NAMED_POINTS} keys, else pca]",
)
@click.option("--convergence", is_flag=True, help="Draw the objective at each iteration instead.")
@names_options
@side_option
@limit_option
@table_options
def command(
    model_path: str,
    keys: tuple[str, ...],
    output: str,
    neighbours: int | None,
    labels: str | None,
    layout: str | None,
    convergence: bool,
    side: str,
    limit: int | None,
    **table: Any,
) -> None:
    """Draw a map of keys, or the convergence curve. With no keys, it picks a few groups."""
    if convergence:
        refuse_unused(("keys", "neighbours", "labels", "layout", "side", "names"), "is for a map")
    if labels is None:
        refuse_unused(TABLE_OPTION_NAMES, "needs --labels")
    if not keys:
        refuse_unused(("neighbours",), "needs keys")
    check_figure_path(output)
    check_output(output, filter(None, [model_path, labels, table["names"]]))
    model = load(model_path, limit).side(side)
    names = Names.given(table, model)
    keys = tuple(model.key_of(names.key_for(key, model)) for key in keys)
    if convergence:
        figure = plot_convergence(model)
    else:
        groups = _groups(model, keys, neighbours) if neighbours else {}
        classes = _classes(model, labels, given_table_options(table)) if labels else groups
        drawn = [*keys, *groups]
        figure = plot_map(model, drawn, classes if labels or keys else None, layout, names)
    save_figure(figure, output)


def _groups(model: Embedding, keys: tuple[str, ...], count: int) -> dict[str, str]:
    """Each key and each neighbour, with the first of `keys` that brought it."""
    groups = {key: key for key in keys}
    for key in keys:
        for near, _ in model.most_similar(key, topn=count):
            groups.setdefault(near, key)
    return groups


def _classes(model: Embedding, path: str, options: TableOptions) -> dict[str, str]:
    """The first label of each key that has a vector."""
    table, rows = read_labels(model, path, options)
    classes: dict[str, str] = {}
    for row, label in zip(rows, table.keys["label"].tolist(), strict=True):
        if row >= 0 and not model.space.is_zero[row]:
            classes.setdefault(model.keys[row], label)
    return classes
