"""`recommend`, on logs whose right answers are known."""

import pickle

import numpy as np
import pandas as pd
import pytest

import exactvec as ev
from exactvec.recommend import recommender
from planted_groups import GROUPS, ITEMS, clicks, genres, group, tastes

NEW_ITEMS = [f"i{ITEMS + k}" for k in range(GROUPS)]
SHOP = [
    ("ana", "tea"),
    ("ana", "milk"),
    ("bo", "tea"),
    ("bo", "milk"),
    ("bo", "honey"),
    ("cy", "nuts"),
]
SETTINGS = [
    {},
    {"dtype": "float64"},
    {"method": "sgns"},
    {"method": "spectral"},
    {"weighting": "damped"},
    {"penalty": 1},
    {"tune": False},
]


def names(result):
    return [item for item, _ in result]


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_users_get_the_rest_of_their_own_group(settings):
    model, seen = ev.fit(ev.interaction_pairs(tastes()), 8, **settings), set(tastes())
    for user, result in enumerate(model.recommend(range(300), 9)):
        assert [group(item) for item in names(result)] == [user % GROUPS] * 9
        assert seen.isdisjoint((user, item) for item in names(result))


def test_a_session_gets_what_follows_its_last_item(of_sessions):
    sessions = [[f"i{k}", f"i{(k + GROUPS) % ITEMS}"] for k in range(ITEMS)]
    found = [names(result)[0] for result in of_sessions.recommend(items=sessions)]
    assert found == [f"i{(k + 2 * GROUPS) % ITEMS}" for k in range(ITEMS)]


def test_only_sessions_offer_what_was_seen_by_default(of_users, of_sessions):
    def offers(model, **options):
        return "i0" in names(model.recommend(items=["i0"], topn=ITEMS, **options))

    assert offers(of_sessions) and not offers(of_sessions, exclude_seen=True)
    assert offers(of_users, exclude_seen=False) and not offers(of_users)


def test_a_known_user_and_a_new_one_with_the_same_items_get_the_same(of_users):
    items = [item for user, item in tastes() if user == 7]
    assert of_users.recommend(7) == of_users.recommend(items=items)
    assert {group(item) for item, _ in of_users.most_similar(of_users.side("users")["7"])} == {2}


@pytest.mark.parametrize("form", [list, tuple, np.array, pd.Series, iter, np.float64])
def test_ids_may_be_numbers_and_a_batch_any_sequence(of_users, form):
    users = list(range(60))
    assert of_users.recommend(form(users)) == [of_users.recommend(str(user)) for user in users]
    assert of_users.recommend(np.int32(3)) == of_users.recommend("3")


def test_a_long_batch_is_the_same_in_pieces(of_users, monkeypatch):
    queries = [["i1"], [], ["i2", "i7"], [], ["i3"]]
    with pytest.warns(UserWarning, match="2 of the results are by popularity"):
        whole = of_users.recommend(items=queries)
        monkeypatch.setattr(recommender, "BATCH_ENTRIES", 20)
        pieces = of_users.recommend(items=queries)
    assert pieces == whole
    assert [result.by_popularity for result in pieces] == [False, True, False, True, False]
    assert of_users.recommend([]) == of_users.recommend(items=np.empty((0, 2), str)) == []


def test_unknown_items_are_counted_and_with_none_known_the_result_is_popularity(of_users):
    with pytest.warns(UserWarning, match="^2 unknown items were passed over$"):
        result = of_users.recommend(items=["what", "i1", None])
    assert result == of_users.recommend(items="i1")
    assert (result.unknown_items, result.by_popularity) == (2, False)
    with pytest.warns(UserWarning, match="by popularity"):
        result = of_users.recommend(items=["what"], topn=3)
    shares = pd.Series(item for _, item in tastes()).value_counts(normalize=True)
    assert result.by_popularity
    assert [score for _, score in result] == pytest.approx(shares[:3].tolist())


def test_allowed_and_banned_items_only_filter_the_ranking(of_users):
    every = of_users.recommend(0, 10**30)
    assert len(every) == ITEMS - 7
    allowed, banned = {*names(every)[::2], "what"}, names(every)[:10]
    assert of_users.recommend(0, ITEMS, allowed=allowed, banned=banned) == every[10::2]
    assert of_users.recommend(0, allowed=[]) == of_users.recommend(0, banned=of_users.keys) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either users, or items"),
        ({"users": 0, "items": ["i0"]}, "either users, or items"),
        ({"users": [0, "i0"]}, "no user 'i0'"),
        ({"users": 0, "topn": 0}, "topn"),
        ({"users": 0, "allowed": ["Alien"]}, "none of the allowed items"),
        ({"items": ["i0", ["i1"]]}, "lists of them alike"),
        ({"items": {"i0": 5}}, "lists of them alike"),
    ],
)
def test_a_bad_query_is_refused(of_users, arguments, message):
    with pytest.raises(ev.InputError, match=message):
        of_users.recommend(**arguments)


def test_tiny_logs_are_served():
    alone = ev.fit(ev.interaction_pairs(SHOP[:2]))
    assert alone.recommend("ana") == [] and names(alone.recommend(items="tea")) == ["milk"]
    assert names(ev.fit(ev.interaction_pairs(SHOP)).recommend("ana")) == ["honey", "nuts"]
    assert ev.fit(ev.interaction_pairs(SHOP, min_count=2)).recommend("cy").by_popularity
    singles = ev.fit(ev.interaction_pairs([(user, user % 7) for user in range(300)]), 2)
    assert sorted(names(singles.recommend(0))) == list("123456")
    with pytest.raises(ev.InputError, match="has 1 item"):
        ev.interaction_pairs([("ana", "tea"), ("bo", "tea")])
    with pytest.raises(ev.InputError, match="no session has two different items"):
        ev.session_pairs([(0, "tea"), (0, "tea"), (1, "milk")])


def test_baskets_take_items_and_a_plain_matrix_has_none_to_offer():
    baskets = ev.fit(ev.basket_pairs([["tea", "milk"], ["beer", "nuts"]] * 9), 2)
    assert names(baskets.recommend(items="tea"))[0] == "milk"
    with pytest.raises(ev.InputError, match="holds no users"):
        baskets.recommend("ana")
    with pytest.raises(ev.InputError, match="no items to recommend"):
        ev.fit(ev.matrix_pairs(np.ones((3, 2))), 1).recommend(items=0)


@pytest.mark.parametrize("gap", ["30m", "30 minutes", "0.5H", 1800, pd.Timedelta("30min")], ids=str)
def test_a_gap_cuts_sessions_and_a_user_keeps_the_last(gap):
    log = [
        ("ana", "d", 3602),
        ("ana", "a", 0),
        ("bo", "a", 1801),
        ("ana", "b", 1800),
        ("ana", "c", 3601),
    ]
    pairs = ev.session_pairs(log, gap=gap)
    met = {pairs.keys[a] + pairs.keys[b] for a, b in zip(*pairs.matrix.nonzero(), strict=True)}
    assert met == {"ab", "ba", "cd", "dc"} and pairs.summary["sessions"] == 3
    model = ev.fit(pairs, 2)
    assert model.recommend("ana") == model.recommend(items=["c", "d"])


@pytest.mark.parametrize(
    ("log", "gap", "message"),
    [
        (SHOP, "30m", "needs times"),
        (SHOP, "30ms", "gap must be a time"),
        (SHOP, 0, "gap must be a time"),
        ([(0, "a", 1.7e12), (0, "b", 1.7e12 + 1)], "30m", "1800000"),
    ],
)
def test_a_gap_that_cannot_be_applied_is_refused(log, gap, message):
    with pytest.raises(ev.InputError, match=message):
        ev.session_pairs(log, gap=gap)


@pytest.mark.parametrize("build", [ev.interaction_pairs, ev.session_pairs])
@pytest.mark.parametrize("method", ["softmax", "sgns"])
def test_a_new_item_is_recommended_by_its_genre_and_does_not_swamp_the_rest(build, method):
    model = ev.fit(build(tastes(), features=genres()), 8, method=method)
    for user in range(GROUPS):
        (item, score), *_ = model.recommend(user, allowed=NEW_ITEMS)
        assert item == NEW_ITEMS[user]
        assert score < 2 * model.recommend(user, banned=NEW_ITEMS)[0][1]
        assert {group(key) for key, _ in model.most_similar(item)} == {user}
        assert {group(key) for key in names(model.recommend(items=item))} == {user}


@pytest.mark.parametrize("build", [ev.interaction_pairs, ev.session_pairs])
def test_a_rare_item_that_its_features_place_still_counts_as_seen(build):
    pairs = build([*tastes(), (0, "i80"), (0, "rare")], min_count=2, features=genres())
    assert pairs.summary["items below the minimum count"] == 2
    assert pairs.summary["items that only the features name"] == GROUPS - 1
    model = ev.fit(pairs, 8)
    assert "rare" not in model and not model.definition.column_sums[model.keys.index("i80")]
    assert model.recommend(0, allowed=["i80"], exclude_seen=True) == []
    assert names(model.recommend(5, 1, allowed=NEW_ITEMS)) == ["i80"]


def test_a_start_hands_on_its_choices_and_takes_new_users_and_items(of_users, of_sessions):
    model = ev.fit(ev.interaction_pairs([*tastes(400), (399, "i84")]), start=of_users)
    assert model.report.tuning is None
    assert model.recommender.ranker.blend == of_users.recommender.ranker.blend
    assert {group(item) for item in names(model.recommend(399, 8))} == {4}
    assert min(model[key] @ of_users[key] for key in of_users) > 0
    with pytest.raises(ev.InputError, match="cannot be the start"):
        ev.fit(ev.session_pairs(clicks()), start=of_users)


def test_a_given_penalty_is_no_choice_to_hand_on():
    pairs = ev.interaction_pairs(tastes())
    continued = ev.fit(pairs, start=ev.fit(pairs, 8, penalty=7))
    assert continued.definition.penalty == ev.fit(pairs, 8, tune=False).definition.penalty


def test_a_saved_or_pickled_model_recommends_the_same(of_users, of_sessions, tmp_path):
    for model in of_users, of_sessions:
        expected = model.recommend(range(50))
        model.save(tmp_path / "model.npz")
        for copy in ev.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model)):
            assert copy.recommend(range(50)) == expected


def test_a_model_without_histories_holds_no_users_name(tmp_path):
    model = ev.fit(ev.interaction_pairs([(f"person{user}", item) for user, item in tastes()]), 8)
    model.recommend("person0")
    model.without_histories().save(path := tmp_path / "model.npz")
    assert b"person" not in path.read_bytes() + pickle.dumps(model.without_histories())
    assert ev.load(path).recommend(items="i0") == model.recommend(items="i0")
    with pytest.raises(ev.InputError, match="holds no users"):
        ev.load(path).recommend("person0")


@pytest.mark.parametrize(
    "damage", [lambda x: x[:-1], lambda x: x.astype("f2"), lambda x: x[None], lambda x: 3]
)
def test_a_damaged_part_is_named(of_sessions, refuses_damage, damage):
    assert refuses_damage(of_sessions, "scoring", damage) == 4
    assert refuses_damage(of_sessions, "histories", damage) == 2
