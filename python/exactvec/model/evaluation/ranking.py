"""How well a model ranks held-out items among all its items: Recall, NDCG and MRR."""

from dataclasses import replace
from typing import Any

import numpy as np

from exactvec.model.embedding import Embedding, check_model
from exactvec.model.evaluation.score import Score
from exactvec.model.neighbours import DEFAULT_TOPN, rows_of
from exactvec.recommend.histories import Histories, ranking_measures
from exactvec.recommend.model import SessionEmbedding
from exactvec.recommend.ranker import Ranker
from exactvec.recommend.reading import Log, log_in, read_log
from exactvec.recommend.roles import LOG_ROLES
from exactvec.support.csr import Csr
from exactvec.support.errors import InputError
from exactvec.support.progress import ProgressOption, stage
from exactvec.support.types import Array
from exactvec.tables import Role, TableOptions
from exactvec.tables.roles import names_roles
from exactvec.tables.sheet import Sheet, find_sheet, open_table
from exactvec.tables.table import assign_roles, read_columns, with_index

PREFIX_ROLES = (
    Role("prefix", ("clicks|history|items|sequence",)),
    Role("next", ("nextitem|target",)),
)


def evaluate_interactions(
    model: Embedding,
    log: Any,
    topn: int = DEFAULT_TOPN,
    table_options: TableOptions | None = None,
    progress: ProgressOption = None,
) -> Score:
    """Score the recommendations for each known user, leaving out their training items.

    Recall divides by all of a user's held-out items, whether the model has them or not.

    Args:
        model: The model to score.
        log: The held-out rows, in the form of the training log.
        topn: How many of the best count as a hit.
        table_options: How to read the table.
        progress: As for `fit`.

    Returns:
        A `Score` with `recall`, `ndcg`, `mrr` and `catalogue_coverage`.
    """
    check_model("model", model)
    recommender = model.recommender
    found = read_log(log, "interactions", **vars(table_options or TableOptions()))
    users = rows_of(found.owners.distinct, recommender.user_index)
    if users.max() < 0:
        raise InputError(
            f"{found.name}: the model has none of its users, such as "
            f"{found.owners.distinct[0]!r:.40}; its own are like {recommender.users.users[0]!r:.40}"
        )
    known = np.flatnonzero(users >= 0)
    lists, held = recommender.users.take(users[known]), _lists_of(found, model).take(known)
    return _score(model, lists, held, topn, True, progress, len(users), "users")


def evaluate_sessions(
    model: Embedding,
    log: Any,
    topn: int = DEFAULT_TOPN,
    table_options: TableOptions | None = None,
    progress: ProgressOption = None,
) -> Score:
    """Predict the next item from each prefix of each session. An unknown item is a miss.

    Args:
        model: The model to score.
        log: Held-out sessions, in the form of the training log; or a table with the headings
            `prefix` and `next`, and spaces between the items of a prefix.
        topn: How many of the best count as a hit.
        table_options: How to read the table.
        progress: As for `fit`.

    Returns:
        A `Score` with `recall`, `ndcg`, `mrr` and `catalogue_coverage`.
    """
    check_model("model", model)
    gap = model.sessions.gap if isinstance(model, SessionEmbedding) else None
    roles = LOG_ROLES["sessions" if gap is None else "events"]

    def is_header(cells: list[str]) -> bool:
        return names_roles(cells, PREFIX_ROLES) or names_roles(cells, roles)

    with open_table(log, options := table_options or TableOptions()) as opened:
        sheet = find_sheet(with_index(opened, roles, options), options, is_header)
        if names_roles(sheet.headings or (), PREFIX_ROLES):
            lists, held = _given_prefixes(sheet, model)
        else:
            lists, held = _lists_of(log_in(sheet, roles), model, gap).prefixes()
            lists = replace(lists.where(lists.rows.indices < len(model)), items=len(model))
    if not len(lists):
        raise InputError(f"{opened.name}: no session has two items, so none has a next one")
    return _score(model, lists, held, topn, None, progress, len(lists), "prefixes")


def _numbered(names: list[str], model: Embedding) -> Array:
    """Each item's row or, if the model lacks it, a number of its own past them all."""
    rows = rows_of(names, model.space.index)
    if rows.max() < 0:
        raise InputError(
            f"the model has none of the held-out items, such as {names[0]!r:.40}; "
            f"its own are like {model.keys[0]!r:.40}"
        )
    return np.where(rows >= 0, rows, len(model) + np.arange(len(rows)))


def _given_prefixes(sheet: Sheet, model: Embedding) -> tuple[Histories, Histories]:
    keys = read_columns(sheet, assign_roles(sheet, PREFIX_ROLES)).keys
    prefixes, nexts = keys["prefix"], keys["next"]
    lists = model.recommender.lists_of_items([text.split() for text in prefixes.tolist()])
    indices, items = _numbered(nexts.distinct, model)[nexts.codes], len(model) + len(nexts.distinct)
    return lists, Histories(Csr.of_lengths(np.ones(len(indices), int), indices), items)


def _lists_of(log: Log, model: Embedding, gap: float | None = None) -> Histories:
    order, opens = log.sessions(log.owners.codes, gap)
    indices = _numbered(log.items.distinct, model)[log.items.codes[order]]
    rows = Csr.of_lengths(np.bincount(opens.cumsum() - 1), indices)
    return Histories(rows, len(model) + len(log.items.distinct))


def _score(
    model: Embedding,
    lists: Histories,
    held: Histories,
    topn: int,
    exclude_seen: bool | None,
    progress: ProgressOption,
    total: int,
    unit: str,
) -> Score:
    recommender = model.recommender

    def measure(ranker: Ranker, shown: ProgressOption) -> dict[str, float]:
        sums, is_offered, done = dict[str, float](), np.zeros(len(model) + 1, bool), 0
        with stage(shown, "ranking", len(lists), unit) as work:
            for items, _ in recommender.batches(lists, topn, exclude_seen, ranker=ranker):
                own, is_offered[items] = held.take(np.arange(done, done + len(items))), True
                for name, values in ranking_measures(items, own, topn).items():
                    sums[name] = sums.get(name, 0) + float(values.sum()) / len(lists)
                work.reach(done := done + len(items))
        return sums | {"catalogue_coverage": float(is_offered[:-1].mean())}

    popular = {
        f"popularity_{name}": value for name, value in measure(recommender.popular, None).items()
    }
    return Score(
        measure(recommender.ranker, progress), len(lists), total, unit, {"top": topn} | popular
    )
