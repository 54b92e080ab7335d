"""Recall, NDCG and MRR against a plain twin."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

import exactvec as ev
from exactvec.model.evaluation import evaluate_interactions, evaluate_likelihood, evaluate_sessions
from exactvec.recommend import recommender
from planted_groups import ITEMS, tastes

pytestmark = pytest.mark.filterwarnings("ignore:.*(unknown item|by popularity)")


def plain_measures(rankings, wanted, topn):
    rows = []
    for ranking, items in zip(rankings, wanted, strict=True):
        ranks = [rank for rank, item in enumerate(ranking, 1) if item in items]
        ideal = sum(1 / np.log2(rank + 1) for rank in range(1, min(len(items), topn) + 1))
        gain = sum(1 / np.log2(rank + 1) for rank in ranks)
        rows.append((len(ranks) / len(items), gain / ideal, 1 / ranks[0] if ranks else 0))
    coverage = len({item for ranking in rankings for item in ranking}) / ITEMS
    names = "recall", "ndcg", "mrr", "catalogue_coverage"
    return pytest.approx(dict(zip(names, [*np.mean(rows, axis=0), coverage], strict=True)))


def rankings_of(results):
    return [[item for item, _ in result] for result in results]


@pytest.mark.parametrize("topn", [1, 5, 200])
def test_held_out_interactions_are_scored_as_by_loops(of_users, monkeypatch, topn):
    monkeypatch.setattr(recommender, "BATCH_ENTRIES", 200)
    # Some repeat, some were trained on, and the model lacks two of the items and one user.
    log = [*tastes(90, seed=1), *tastes(9, seed=1), (0, "new"), (0, "newer"), ("nobody", "i0")]
    wanted = [{item for who, item in log if who == user} for user in range(90)]
    score = evaluate_interactions(of_users, log, topn)
    assert score.measures == plain_measures(
        rankings_of(of_users.recommend(range(90), topn)), wanted, topn
    )
    assert (score.used, score.total) == (90, 91)

    seen, counts = set(tastes()), Counter(item for _, item in tastes())
    popular = sorted(of_users.keys, key=lambda item: -counts[item])
    rankings = [[item for item in popular if (user, item) not in seen][:topn] for user in range(90)]
    baseline = {name: score.details[f"popularity_{name}"] for name in score.measures}
    assert baseline == plain_measures(rankings, wanted, topn)


@pytest.mark.parametrize("topn", [1, 20])
def test_each_next_click_is_scored_as_by_loops_in_either_layout(of_sessions, topn):
    log = [*tastes(30), (0, "new"), (0, "i5"), (30, "new"), (30, "i1"), (31, "i2")]
    sessions = [[item for who, item in log if who == session] for session in range(32)]
    cases = [(items[:at], items[at]) for items in sessions for at in range(1, len(items))]
    results = of_sessions.recommend(items=[prefix for prefix, _ in cases], topn=topn)
    expected = plain_measures(rankings_of(results), [{item} for _, item in cases], topn)
    table = pd.DataFrame(
        [(" ".join(prefix), item) for prefix, item in cases], columns=["prefix", "next"]
    )
    for source in log, iter(log), table:
        score = evaluate_sessions(of_sessions, source, topn)
        assert score.measures == expected and score.used == len(cases)


def test_held_out_sessions_are_cut_at_the_models_gap():
    log = [(0, "a", 0), (0, "b", 1), (0, "c", 100), (0, "d", 101)]
    assert evaluate_sessions(ev.fit(ev.session_pairs(log, gap=10), 2), log).used == 2


@pytest.mark.parametrize(
    ("evaluate", "held", "message"),
    [
        (evaluate_interactions, [("ana", "i0")], "none of its users"),
        (evaluate_interactions, [(0, "tea")], "none of the held-out items"),
        (evaluate_sessions, [(0, "i0"), (1, "i1")], "no session has two items"),
        (evaluate_likelihood, ev.interaction_pairs(tastes(9)), "--interactions"),
        (evaluate_likelihood, ev.basket_pairs([["tea", "milk"]]), "none of the held-out pairs"),
    ],
)
def test_a_held_out_log_that_cannot_be_scored_is_refused(of_users, evaluate, held, message):
    with pytest.raises(ev.InputError, match=message):
        evaluate(of_users, held)
