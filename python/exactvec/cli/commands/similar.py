"""exactvec similar"""

from typing import Any

import click

from exactvec.cli.options import (
    json_option,
    limit_option,
    model_argument,
    refuse_unused,
    side_option,
    top_option,
)
from exactvec.cli.summary import print_json
from exactvec.model.embedding import Embedding, load
from exactvec.model.intervals import LEVEL
from exactvec.model.neighbours import DEFAULT_TOPN
from exactvec.support.display import cell_text, text_table


@click.command()
@model_argument
@click.argument("keys", nargs=-1, required=True, metavar="KEY...")
@top_option(DEFAULT_TOPN, "How many to show for each key.")
@click.option("--plus", multiple=True, metavar="KEY", help="Add this key to each query.")
@click.option("--minus", multiple=True, metavar="KEY", help="Subtract this key from each query.")
@click.option("--predict", is_flag=True, help="Show the likeliest contexts, with probabilities.")
@side_option
@limit_option
@json_option
def command(
    model_path: str,
    keys: tuple[str, ...],
    top: int,
    plus: tuple[str, ...],
    minus: tuple[str, ...],
    predict: bool,
    side: str,
    limit: int | None,
    as_json: bool,
) -> None:
    """Show the nearest neighbours of keys, by cosine.

    For a model trained with --bootstrap, each also has an interval, and the share of the replicates
    in which it stays among the nearest. Put -- before a key that starts with a dash.
    """
    if predict:
        refuse_unused(("plus", "minus", "side"), "does not apply with --predict")
    model = load(model_path, limit).side(side)
    answers = {
        key: _contexts(model, key, top) if predict else _neighbours(model, [key, *plus], minus, top)
        for key in keys
    }
    if as_json:
        print_json(answers)
        return
    terms = "".join([*(f" + {key}" for key in plus), *(f" - {key}" for key in minus)])
    click.echo("\n\n".join(_table(key + terms, rows) for key, rows in answers.items()))


def _contexts(model: Embedding, key: str, top: int) -> list[dict[str, Any]]:
    return [{"key": context, "probability": p} for context, p in model.predict(key, top)]


def _neighbours(
    model: Embedding, positive: list[str], negative: tuple[str, ...], top: int
) -> list[dict[str, Any]]:
    if model.replicates is not None:
        return [near._asdict() for near in model.stable_neighbours(positive, negative, top)]
    ranking = model.most_similar(positive, negative, top)
    return [{"key": key, "similarity": cosine} for key, cosine in ranking]


def _table(title: str, rows: list[dict[str, Any]]) -> str:
    header = ["key", "cosine", f"{LEVEL:.0%} interval", "stability"]
    has_intervals = any("stability" in row for row in rows)
    table = text_table(map(_cells, rows), header if has_intervals else (), indent="  ")
    return f"{cell_text(title)}\n{table}"


def _cells(row: dict[str, Any]) -> list[str]:
    if "probability" in row:
        return [row["key"], f"{row['probability']:#.3g}"]
    cells = [row["key"], f"{row['similarity']:.3f}"]
    if "stability" in row:
        cells += [f"{row['low']:.3f} to {row['high']:.3f}", f"{row['stability']:.0%}"]
    return cells
