"""exactvec recommend"""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import click
import numpy as np

from exactvec.cli.names import Names, names_options
from exactvec.cli.options import (
    json_option,
    model_argument,
    quiet_option,
    refuse_unused,
    setting,
    threads_option,
    top_option,
)
from exactvec.cli.summary import Summary, print_json
from exactvec.jobs import load
from exactvec.matrix.checks import listed_keys
from exactvec.model.embedding import Embedding
from exactvec.model.formats import suffix_of
from exactvec.model.neighbours import DEFAULT_TOPN
from exactvec.recommend.recommender import Recommendations, unknown_note
from exactvec.support.display import cell_text, escape_formulas, text_table
from exactvec.support.errors import InputError, option
from exactvec.support.output import atomic_write, check_output
from exactvec.support.progress import stage

SUFFIXES = (".csv", ".jsonl", ".ndjson")
_NEEDS_QUOTES = re.compile(r'[",\r\n]')

Results = Iterable[tuple[str, Recommendations]]


@click.command()
@model_argument
@click.argument("keys", nargs=-1, metavar="[USER]...")
@click.option(
    "--items", "are_items", is_flag=True, help="The arguments are one person's items, oldest first."
)
@click.option("--all", "for_all", is_flag=True, help="Recommend for every user.")
@click.option(
    "--output", "-o", type=click.Path(), help="A .csv or .jsonl file.  [default: the screen]"
)
@top_option(DEFAULT_TOPN, "How many items for each.")
@setting(
    "--exclude-seen/--no-exclude-seen",
    bool,
    "Leave out what they have.",
    "yes, but not for sessions",
)
@click.option("--allowed", metavar="FILE", help="Offer only these items, listed one a line.")
@click.option("--banned", metavar="FILE", help="Never offer these items.")
@names_options
@threads_option
@json_option
@quiet_option
def command(
    model_path: str,
    keys: tuple[str, ...],
    are_items: bool,
    for_all: bool,
    output: str | None,
    top: int,
    as_json: bool,
    quiet: bool,
    **values: Any,
) -> None:
    """Recommend items: for users of the log, for someone's items, or for everyone."""
    summary = Summary(as_json, quiet)
    if for_all:
        refuse_unused(("keys", "are_items"), "does not go with --all")
    elif not keys:
        raise click.UsageError("name some users, or give --items ITEM... or --all")
    if output is not None:
        if suffix_of(output) not in SUFFIXES:
            raise InputError(f"{output}: recommendations are saved as .csv or .jsonl")
        inputs = filter(None, map(values.get, ("allowed", "banned", "names")))
        check_output(output, [model_path, *inputs])
    model = load(model_path)
    names, recommender = Names.given(values, model), model.recommender
    options = {name: values[name] for name in ("exclude_seen", "threads")}
    options |= {x: _listed(values[x], model, names) for x in ("allowed", "banned") if values[x]}

    found: Iterable[Recommendations]
    if are_items:
        found = recommender.for_items(
            [[names.key_for(key, model) for key in keys]], topn=top, **options
        )
        users = [" ".join(keys)]
        if note := unknown_note(found):
            click.echo(f"note: {note}", err=True)
    else:
        users = recommender.users.users if for_all else list(keys)
        everyone = np.arange(len(users))
        lists = recommender.users.take(everyone) if for_all else recommender.lists_of_users(users)
        found = recommender.each(lists, top, **options)
    results = zip(users, found, strict=True)

    if output is not None:
        lines = _csv_lines if suffix_of(output) == ".csv" else _json_lines
        with atomic_write(output) as file:
            file.writelines(map(str.encode, lines(_shown(results, len(users), not quiet), names)))
        summary.add({"users": len(users), "top": top})
        summary.print([output])
    elif for_all:
        sys.stdout.writelines((_json_lines if as_json else _csv_lines)(results, names))
    elif as_json:
        print_json({user: _records(result, names) for user, result in results})
    else:
        click.echo("\n\n".join(_table(user, result, names) for user, result in results))


def _listed(path: str, model: Embedding, names: Names) -> list[str]:
    """The model's items that a file lists, by key or title. A job's list may well be empty."""
    if Path(path).is_file() and not Path(path).stat().st_size:
        return []
    titled, items = defaultdict(list), []
    for key, title in names.items():
        titled[title.casefold()].append(key)
    for text in (lines := list(listed_keys(path))):
        whole = re.sub(r"^(-?\d+)\.0+$", r"\1", text)  # As pandas writes ids beside a missing one.
        found = [key for key in (text, whole) if key in model][:1] or titled.get(
            text.casefold(), []
        )
        if not found and re.split("[,;|]", text)[0].strip() in model:
            raise InputError(f"{path}: {text!r:.60} has several fields; give the items alone")
        items += found
    if lines and not items:
        raise InputError(
            f"{path}: the model has none of these items, such as {lines[0]!r:.40}; its own are "
            f"like {model.keys[0]!r:.40}. If they are titles, pass {option('names')}"
        )
    return items


def _shown(results: Results, total: int, progress: bool) -> Results:
    with stage(progress, "recommending", total, "users") as shown:
        for done, result in enumerate(results):
            if done % 1024 == 0:
                shown.reach(done)
            yield result


def _records(result: Recommendations, names: Names) -> list[dict[str, Any]]:
    return [{"item": item, "score": score, **names.beside(item)} for item, score in result]


def _table(user: str, result: Recommendations, names: Names) -> str:
    rows = ([item, f"{score:#.3g}", *names.beside(item).values()] for item, score in result)
    return f"{cell_text(user)}\n{text_table(rows, indent='  ') or '  nothing is left to offer'}"


def _json_lines(results: Results, names: Names) -> Iterator[str]:
    for user, result in results:
        yield json.dumps({"user": user, "items": _records(result, names)}) + "\n"


def _csv_lines(results: Results, names: Names) -> Iterator[str]:
    item_cell: Callable[[str], str] = cache(_cell)
    name_cell = cache(lambda item: f",{_cell(names.get(item, ''))}" if names else "")
    yield f"user,rank,item,score{',name' if names else ''}\n"
    for user, result in results:
        who = _cell(user)
        yield "".join(
            f"{who},{rank},{item_cell(item)},{score:.6g}{name_cell(item)}\n"
            for rank, (item, score) in enumerate(result, 1)
        )


def _cell(text: str) -> str:
    text = escape_formulas(text)
    return '"{}"'.format(text.replace('"', '""')) if _NEEDS_QUOTES.search(text) else text
