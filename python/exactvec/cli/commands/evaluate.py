"""exactvec evaluate"""

from dataclasses import replace
from typing import Any

import click

from exactvec.cli.options import (
    LOG_OPTIONS,
    TABLE_OPTION_NAMES,
    Option,
    given_table_options,
    json_option,
    limit_option,
    model_argument,
    quiet_option,
    refuse_unused,
    setting,
    side_option,
    table_options,
    together,
    top_option,
)
from exactvec.cli.summary import print_json
from exactvec.jobs import load, load_pairs
from exactvec.model import evaluation
from exactvec.model.embedding import Embedding
from exactvec.model.evaluation.labels import DEFAULT_FRACTION, DEFAULT_SEED, DEFAULT_SPLITS
from exactvec.model.neighbours import DEFAULT_TOPN
from exactvec.recommend.reading import LogOptions
from exactvec.support.display import text_table

TASKS = ("similarity", "analogies", "labels", "links", "interactions", "sessions", "pairs")
_TABLE_TASKS = ("similarity", "labels", "links", "interactions", "sessions")
_BASELINE = "popularity_"
# The tasks that each option serves.
_SERVES = {
    **dict.fromkeys(TABLE_OPTION_NAMES, _TABLE_TASKS),
    **dict.fromkeys(("fraction", "splits", "seed"), ("labels",)),
    **{f"{task}_columns": (task,) for task in _TABLE_TASKS},
    **dict.fromkeys(("time_format", "layout"), ("interactions", "sessions")),
    "known": ("links",),
    "top": ("links", "interactions", "sessions"),
    "encoding": (*_TABLE_TASKS, "analogies"),
    **dict.fromkeys(("case_sensitive", "infer"), ("similarity", "analogies")),
}


def _task(name: str, help: str) -> Option:
    return click.option(name, multiple=True, metavar="FILE", help=help)


def _setting(name: str, default: float, help: str) -> Option:
    return click.option(name, default=default, show_default=True, help=help)


@click.command()
@model_argument
@_task("--similarity", "Rated pairs: word, word, score.")
@_task("--analogies", "Lines 'a b c d', for a is to b as c is to d.")
@_task("--labels", "A line for each label of a key: key, label.")
@_task("--links", "Held-out edges or next items: source, target.")
@_task("--interactions", "A held-out log of the same users: user, item.")
@_task("--sessions", "Held-out sessions, whose every next item is to be found.")
@_task("--pairs", "Held-out pairs from exactvec count, for their log-likelihood.")
@click.option("--case-sensitive", is_flag=True, help="Match words in their letter case.")
@click.option("--infer", is_flag=True, help="Give unseen words vectors from their spelling.")
@_setting("--fraction", DEFAULT_FRACTION, "The fraction of labelled keys to train on.")
@_setting("--splits", DEFAULT_SPLITS, "How many random splits of the labels to average.")
@_setting("--seed", DEFAULT_SEED, "The seed of those splits.")
@click.option("--known", metavar="FILE", help="The links trained on, to leave out of the ranking.")
@top_option(DEFAULT_TOPN, "A link or an item is a hit if it ranks among this many.")
@side_option
@limit_option
@table_options
@together(
    [
        setting(f"--{task}-columns", str, f"--columns for --{task} alone.", metavar="A,B,...")
        for task in _TABLE_TASKS
    ]
)
@together(LOG_OPTIONS)
@json_option
@quiet_option
def command(model_path: str, side: str, limit: int | None, as_json: bool, **options: Any) -> None:
    """Score a model or a vector file. Each kind of test can be given more than once.

    A score covers only the keys that the model has, so read it with its coverage.
    """
    if not any(options[task] for task in TASKS):
        raise click.UsageError(f"give at least one of --{', --'.join(TASKS)}")
    for option, tasks in _SERVES.items():
        if not any(options[task] for task in tasks):
            refuse_unused([option], f"needs --{' or --'.join(tasks)}")
    model = load(model_path, limit).side(side)
    results = [
        (task, file, _score(model, task, file, options)) for task in TASKS for file in options[task]
    ]
    if as_json:
        print_json({"results": [_record(*result) for result in results]})
    else:
        rows = [row for result in results for row in _rows(*result)]
        click.echo(text_table(rows, ["task", "file", "score", "coverage"]))
        for task, file, score in results:
            others = {
                name: x for name, x in score.details.items() if not name.startswith(_BASELINE)
            }
            if details := _listed(others):
                click.echo(f"\n{task}, {file}: {details}")


def _score(model: Embedding, task: str, file: str, options: dict[str, Any]) -> evaluation.Score:
    table, progress = given_table_options(options), not options["quiet"]
    table = replace(table, columns=options.get(f"{task}_columns") or table.columns)
    if task in ("interactions", "sessions"):
        log = LogOptions(
            **vars(table), time_format=options["time_format"], layout=options["layout"]
        )
        return getattr(evaluation, f"evaluate_{task}")(model, file, options["top"], log, progress)
    if task == "similarity":
        return evaluation.evaluate_similarity(
            model, file, options["case_sensitive"], table, options["infer"]
        )
    if task == "analogies":
        cased = options["case_sensitive"]
        return evaluation.evaluate_analogies(
            model, file, cased, table.encoding, progress, options["infer"]
        )
    if task == "labels":
        protocol = options["fraction"], options["splits"], options["seed"]
        return evaluation.evaluate_labels(model, file, *protocol, table, progress)
    if task == "links":
        known, top = options["known"], options["top"]
        return evaluation.evaluate_links(model, file, known, top, table, progress)
    return evaluation.evaluate_likelihood(model, load_pairs(file))


def _record(task: str, file: str, score: evaluation.Score) -> dict[str, Any]:
    coverage = {"coverage": score.coverage, "used": score.used, "total": score.total}
    return {"task": task, "file": file, **score.measures, **coverage, **score.details}


def _rows(task: str, file: str, score: evaluation.Score) -> list[list[str]]:
    """The score and, to compare with it, that of ranking by popularity alone."""
    coverage = f"{score.used:,.0f} of {score.total:,.0f} {score.unit} ({score.coverage:.1%})"
    baseline = {
        name.removeprefix(_BASELINE): value
        for name, value in score.details.items()
        if name.startswith(_BASELINE)
    }
    row = [task, file, _listed(score.measures), coverage]
    return [row, ["  by popularity", "", _listed(baseline), ""]] if baseline else [row]


def _listed(values: dict[str, Any]) -> str:
    return ", ".join(
        f"{name.replace('_', ' ')} {f'{value:.3f}' if isinstance(value, float) else value}"
        for name, value in values.items()
        if not isinstance(value, dict)
    )
