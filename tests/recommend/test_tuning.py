"""Trials on held-out data: what they may see, and what they choose."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import exactvec as ev
from corpora import topic_lines
from exactvec.model.evaluation import evaluate_interactions, evaluate_likelihood
from exactvec.recommend.ranker import Scoring
from exactvec.recommend.tasks import Interactions, NextItem
from exactvec.search import likelihood
from exactvec.search.trials import Trials
from planted_groups import GROUPS, ITEMS, clicks, links, tags, tastes


def spy(monkeypatch, owner, name):
    """The arguments and the result of each call, as they come."""
    calls, function = [], getattr(owner, name)

    def record(*arguments):
        calls.append((arguments, function(*arguments)))
        return calls[-1][1]

    monkeypatch.setattr(owner, name, record)
    return calls


def with_values(log):
    return pd.DataFrame(log, columns=["user", "item", "rating"])


def rows_in(lists):
    return set(zip(lists.rows.row_ids.tolist(), lists.rows.indices.tolist(), strict=True))


@pytest.mark.parametrize(
    ("build", "task"), [(ev.interaction_pairs, Interactions), (ev.session_pairs, NextItem)]
)
def test_no_held_out_row_reaches_a_trials_weights_or_counts(monkeypatch, random, build, task):
    pairs = build([(user, item, random.integers(1, 6)) for user, item in tastes()])
    splits, fits = spy(monkeypatch, task, "split"), spy(monkeypatch, Trials, "fit")
    counted, mapped = spy(monkeypatch, Scoring, "counted"), spy(monkeypatch, task, "of_items")
    model = ev.fit(pairs, 4)
    [((log,), split)] = splits
    kept, held = rows_in(split.kept), rows_in(log.histories) - rows_in(split.kept)
    assert 0.08 < len(held) / len(tastes()) < 0.17

    # What is to be found was held out, and what is asked does not give it away.
    if task is Interactions:
        assert sorted(split.held.rows.indices) == sorted(item for _, item in held)
    else:
        assert not split.kept.sizes[[session for session, _ in held]].any()
        assert len(split.held.rows.indices) == len(held) * 6 / 7
    assert rows_in(split.asked).isdisjoint(rows_in(split.held))

    allowed = [log.weights(lists).matrix for lists in (split.kept, split.kept.without_strengths())]
    assert len(fits) > 1
    for (_, weights, *_), _ in fits:
        assert any(not (weights.matrix != matrix).nnz for matrix in allowed)
    for calls, place in (counted, 0), (mapped, 1):
        seen = [rows_in(arguments[place]) for arguments, _ in calls]
        assert all(rows == kept for rows in seen[:-1])
    assert rows_in(counted[-1][0][0]) == kept | held
    assert model.recommender.ranker.scoring.popularity.sum() == len(tastes())


def test_the_report_shows_the_trials_and_beats_popularity(of_users, of_sessions):
    for model in of_users, of_sessions:
        record = model.report.tuning
        assert record["score"] > 4 * record["popularity"] > 0
        assert round(record["score"], 5) in record["trials"].values()
        assert record["chosen"]["penalty"] == model.definition.penalty
    assert of_sessions.report.tuning["chosen"]["own"] < 0.5  # Nobody returns to an item.


def test_a_given_penalty_is_not_tuned():
    model = ev.fit(ev.interaction_pairs(tastes()), 8, penalty=2)
    assert model.definition.penalty == 2
    assert [label for label in model.report.tuning["trials"] if "penalty" in label] == ["penalty 2"]


def test_a_log_too_small_to_split_is_fitted_whole():
    assert "skipped" in ev.fit(ev.session_pairs(clicks(20)), 2).report.tuning
    # Only one session has a pair, so the split that holds it out leaves nothing.
    logs = (
        [(s, "ab"[k % 2 * (s == one)]) for s in range(5) for k in range(60)] for one in range(5)
    )
    assert sum("skipped" in ev.fit(ev.session_pairs(log), 2).report.tuning for log in logs) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "draw",
    [
        lambda r: r.integers(1, 6),
        lambda r: r.lognormal(0, 9),
        lambda r: r.normal(),
        lambda r: 1e308,
    ],
    ids=["ratings", "play counts", "signed", "huge"],
)
def test_values_that_say_nothing_change_nothing(random, draw):
    rows = [*tastes(), tastes()[0]]
    log = [(user, item, draw(random)) for user, item in rows]
    model = ev.fit(ev.interaction_pairs(with_values(log)), 8)
    plain = ev.fit(ev.interaction_pairs(tastes()), 8)
    assert not model.report.tuning["chosen"]["uses_values"]
    assert np.array_equal(model.vectors, plain.vectors)
    assert model.recommend(range(50)) == plain.recommend(range(50))


def test_values_that_tell_a_users_own_items_are_used(random):
    strays = [
        (user, f"i{item}", 1)
        for user in range(1500)
        for item in random.choice(ITEMS, 14, replace=False)
        if (item - user) % GROUPS
    ]
    log, held = [*((user, item, 50) for user, item in tastes(1500)), *strays], tastes(1500, seed=1)
    rated, plain = (
        ev.fit(ev.interaction_pairs(rows), 8)
        for rows in (with_values(log), sorted({row[:2] for row in log}))
    )
    assert rated.report.tuning["chosen"]["uses_values"]
    better, usual = (
        evaluate_interactions(model, held).measures["ndcg"] for model in (rated, plain)
    )
    assert better > usual


@pytest.mark.parametrize(
    "build",
    [
        lambda: ev.token_pairs(topic_lines(200), min_count=1),
        lambda: ev.matrix_pairs(np.random.default_rng(0).random((40, 30))),
        lambda: ev.graph_pairs(links()),
        lambda: ev.graph_pairs(links(), directed=True, features=tags()),
    ],
    ids=["tokens", "matrix", "graph", "features"],
)
def test_counts_are_split_in_two_and_trials_see_one_part(monkeypatch, build):
    splits, fits = spy(monkeypatch, likelihood, "hold_out"), spy(monkeypatch, Trials, "fit")
    ev.fit(pairs := build(), 4, tune=True, max_iter=3)
    [(_, (kept, held))], whole = splits, pairs.weights.counted()
    assert abs(kept.counted().matrix + held.matrix - whole.matrix).max() < 1e-5 * whole.matrix.max()
    assert 0.08 < held.matrix.sum() / whole.matrix.sum() < 0.17
    assert held.symmetric == kept.counted().symmetric == whole.symmetric
    assert len(fits) > 1 and all(arguments[1] is kept for arguments, _ in fits)


@pytest.mark.parametrize("strength", [0, 1.5], ids=["noise", "signal"])
def test_a_tuned_penalty_predicts_new_counts_better(random, strength):
    means = np.exp(strength * random.normal(size=(120, 3)) @ random.normal(size=(3, 90)))
    means *= 200 / means.sum(axis=1, keepdims=True)
    pairs, new = (ev.matrix_pairs(sparse.csr_array(random.poisson(means))) for _ in range(2))
    tuned, usual = (
        evaluate_likelihood(ev.fit(pairs, 4, tune=tune), new).measures["log_likelihood"]
        for tune in (True, False)
    )
    assert tuned > usual


def test_tuning_that_could_do_nothing_is_refused(of_users):
    graph = ev.graph_pairs(links())
    for pairs, settings, message in [
        (graph, {"penalty": 1}, "given or has no effect"),
        (graph, {"method": "spectral"}, "given or has no effect"),
        (ev.graph_pairs([(0, 1)]), {}, "too few pairs"),
        (ev.interaction_pairs(tastes()), {"start": of_users}, "has seen the data"),
    ]:
        with pytest.raises(ev.InputError, match=message):
            ev.fit(pairs, 8, tune=True, **settings)
