"""exactvec similar"""

from typing import Any

import click

from exactvec.cli.names import Names, names_options
from exactvec.cli.options import (
    json_option,
    limit_option,
    model_argument,
    refuse_unused,
    side_option,
    top_option,
)
from exactvec.cli.summary import print_json
from exactvec.jobs import load
from exactvec.model.embedding import Embedding
from exactvec.model.intervals import LEVEL
from exactvec.model.neighbours import DEFAULT_TOPN, unit_rows
from exactvec.support.display import cell_text, text_table


@click.command()
@model_argument
@click.argument("keys", nargs=-1, required=True, metavar="KEY...")
@top_option(DEFAULT_TOPN, "How many to show for each key.")
@click.option("--plus", multiple=True, metavar="KEY", help="Add this key to each query.")
@click.option("--minus", multiple=True, metavar="KEY", help="Subtract this key from each query.")
@click.option("--predict", is_flag=True, help="Show the likeliest contexts, with probabilities.")
@names_options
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
    **values: Any,
) -> None:
    """Show the nearest neighbours of keys, by cosine.

    A model of text folds a key's case as training did, and one with subwords infers an unseen word.
    For a model trained with --bootstrap, each also has an interval, and the fraction of the
    replicates in which it stays among the nearest. Put -- before a key that starts with a dash.
    """
    if predict:
        refuse_unused(("plus", "minus", "side"), "does not apply with --predict")
    model = load(model_path, limit).side(side)
    names = Names.given(values, model)
    terms = {
        typed: _term(model, names.key_for(typed, model), predict)
        for typed in (*keys, *plus, *minus)
    }
    added, taken = ([terms[typed] for typed in side] for side in (plus, minus))
    if predict:
        found = [_contexts(model, terms[key], top) for key in keys]
    else:
        found = _neighbours(model, [[terms[key], *added] for key in keys], taken, top)
    answers = {
        key: [row | names.beside(row["key"]) for row in rows]
        for key, rows in zip(keys, found, strict=True)
    }
    if as_json:
        print_json(answers)
        return
    shown = {typed: names.get(typed, typed) for typed in terms}
    more = "".join([*(f" + {shown[key]}" for key in plus), *(f" - {shown[key]}" for key in minus)])
    click.echo("\n\n".join(_table(shown[key] + more, rows) for key, rows in answers.items()))


def _term(model: Embedding, typed: str, predict: bool) -> Any:
    """A key, or the unit vector that is inferred for it."""
    key = model.key_of(typed)
    if key in model or predict or not model.subwords:
        return key
    vector = unit_rows(model.infer(key))
    click.echo(
        f"note: {key!r:.60} is not in the model; its vector is inferred from its spelling", err=True
    )
    return vector


def _contexts(model: Embedding, key: str, top: int) -> list[dict[str, Any]]:
    return [{"key": context, "probability": p} for context, p in model.predict(key, top)]


def _neighbours(
    model: Embedding, queries: list[list[Any]], negative: list[Any], top: int
) -> list[list[dict[str, Any]]]:
    if model.replicates is not None:
        rankings = (model.stable_neighbours(positive, negative, top) for positive in queries)
        return [[near._asdict() for near in ranking] for ranking in rankings]
    return [
        [{"key": key, "similarity": cosine} for key, cosine in ranking]
        for ranking in model.most_similar(queries, negative, top)
    ]


def _table(title: str, rows: list[dict[str, Any]]) -> str:
    header = ["key", "cosine", f"{LEVEL:.0%} interval", "stability"]
    header += ["name"] * any("name" in row for row in rows)
    has_intervals = any("stability" in row for row in rows)
    table = text_table(map(_cells, rows), header if has_intervals else (), indent="  ")
    return f"{cell_text(title)}\n{table}"


def _cells(row: dict[str, Any]) -> list[str]:
    name = [row["name"] or ""] if "name" in row else []
    if "probability" in row:
        return [row["key"], f"{row['probability']:#.3g}", *name]
    cells = [row["key"], f"{row['similarity']:.3f}"]
    if "stability" in row:
        cells += [f"{row['low']:.3f} to {row['high']:.3f}", f"{row['stability']:.0%}"]
    return cells + name
