"""Training on a log: search on held-out rows, fit on all of them, and count what to blend in."""

from dataclasses import replace
from typing import Any

import numpy as np

from exactvec.features.regression import fill_from_features
from exactvec.model.neighbours import rows_of
from exactvec.recommend import tuning
from exactvec.recommend.histories import Histories
from exactvec.recommend.model import InteractionEmbedding, LogEmbedding, SessionEmbedding, Sessions
from exactvec.recommend.pairs import InteractionPairs, LogPairs, SessionPairs
from exactvec.recommend.ranker import Scoring
from exactvec.recommend.search import Chosen, search
from exactvec.recommend.tasks import Interactions, NextItem, Task
from exactvec.search.trials import noise_of
from exactvec.solve.solve import Choice, solve
from exactvec.solve.warm import Shared, WarmStart
from exactvec.training import Fitted, Training


def train_interactions(pairs: InteractionPairs, training: Training) -> InteractionEmbedding:
    lists, start = pairs.histories.frequent(pairs.settings["min_count"]), training.start
    task = Interactions(lists, training.threads, training.plan.settings.weighting is None)
    warm = None
    if start is not None:  # Each user, new or not, starts from the vector of what they have.
        training.check_start(isinstance(start, InteractionEmbedding), pairs)
        old = rows_of(pairs.context_keys, start.space.index)[lists.rows.indices]
        known = Histories.of_known(lists.sizes, old, len(start))
        rows = Shared(*[np.flatnonzero(known.sizes)] * 2)
        warm = training.warm_start(pairs, (start.recommender.ranker.vectors(known, 1), rows))
    fitted, parts = _train(task, pairs, training, warm)
    return training.model(InteractionEmbedding, pairs, fitted, **parts)


def train_sessions(pairs: SessionPairs, training: Training) -> SessionEmbedding:
    lists = pairs.histories.frequent(pairs.settings["min_count"])
    task = NextItem(lists, training.threads, pairs.settings["window"])
    fitted, parts = _train(task, pairs, training, training.warm_start(pairs))
    sessions = Sessions(pairs.settings["gap"])
    return training.model(SessionEmbedding, pairs, fitted, sessions=sessions, **parts)


def _train(
    task: Task, pairs: LogPairs, training: Training, warm: WarmStart | None
) -> tuple[Fitted, dict[str, Any]]:
    job, plan, start = training.job, training.plan, training.start
    if plan.tunes:
        chosen = search(task, job, plan)
    elif isinstance(start, LogEmbedding):
        chosen = Chosen(
            start.recommender.ranker.blend, start.scoring.penalty_factor, start.scoring.uses_values
        )
    else:
        chosen = Chosen(task.first_settings()[0])

    lists = task.histories if chosen.uses_values else task.histories.without_strengths()
    weights, penalty, record = task.weights(lists), plan.settings.penalty, chosen.record
    if penalty is None and chosen.penalty_factor is not None:
        penalty = chosen.penalty_factor * noise_of(weights)
    if chosen.best and record:
        record["chosen"] = {"penalty": penalty} | record["chosen"]
    blend = replace(
        chosen.blend, short=task.short(lists), pseudo_count=tuning.SHRINKAGE_PSEUDO_COUNT
    )
    kinds = [kind for kind in task.counts if getattr(blend, kind)]
    scoring = Scoring.counted(lists, blend, kinds, task.threads)
    scoring = replace(scoring, penalty_factor=chosen.penalty_factor, uses_values=chosen.uses_values)

    solution = solve(job, plan, Choice(weights, penalty, chosen.best, record), warm)
    solution = replace(solution, fitted=task.of_items(lists, solution.fitted))
    # Interactions fitted the items as contexts, so their vectors come from C.
    fitted = training.read_out(solution, from_contexts=isinstance(task, Interactions))
    if pairs.features and pairs.encoding:
        _place_unseen_items(pairs.encoding.encode(pairs.features), fitted, task.threads)
    named = pairs.histories.attributed()
    return fitted, {
        "scoring": scoring,
        "histories": named if chosen.uses_values else named.without_strengths(),
    }


def _place_unseen_items(features: Any, fitted: Fitted, threads: int) -> None:
    """Items that were in no pair get the W, C, bias and vector that their features predict."""
    words, contexts, bias, definition = fitted.solution.fitted
    prior, sums = (
        definition.loss.log_prior(bias, definition.column_sums).copy(),
        definition.row_sums,
    )
    fill_from_features(features, sums, [words, fitted.vectors, contexts, prior[:, None]], threads)
    bias[sums == 0] = prior[sums == 0]  # For an item that was never a context, the two are equal.
