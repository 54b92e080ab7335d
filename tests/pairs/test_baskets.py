from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactvec as ev
from exactvec.matrix.baskets import MAX_BASKET_ITEMS, read_baskets

BASKETS = [["tea", "milk", "sugar"], ["tea", "lemon"], ["tea"]]
KEYS = ["tea", "lemon", "milk", "sugar"]
COUNTS = [[0, 1, 0.5, 0.5], [1, 0, 0, 0], [0.5, 0, 0, 0.5], [0.5, 0, 0.5, 0]]


def contents(pairs):
    return pairs.keys, pairs.matrix.toarray().tolist()


def test_the_long_layout_has_three_baskets_and_four_items(cases):
    pairs = ev.basket_pairs(cases / "baskets-long.csv")
    assert (pairs.summary["baskets"], pairs.summary["items"]) == (3, 4)
    assert contents(pairs) == (KEYS, COUNTS)
    assert contents(ev.basket_pairs(pd.read_csv(cases / "baskets-long.csv"))) == (KEYS, COUNTS)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("tea milk sugar\nlemon  tea tea\ntea\n", {}),
        ("Item 1;Item 2;Item 3\r\ntea;milk;sugar\r\ntea;;lemon\r\ntea;;\r\n", {}),
        ("1,tea,milk,sugar\n2,tea,lemon\n3,tea\n", {"layout": "labelled"}),
        ("1,tea\n1,milk\n1,sugar\n2,tea\n2,lemon\n", {"layout": "long"}),
        ("q,a,b\n5,tea,x\n5,milk,x\n5,sugar,x\n5,tea,y\n5,lemon,y\n", {"columns": ["b", "a"]}),
    ],
)
def test_every_layout_gives_the_same_pairs(saved, content, options):
    assert contents(ev.basket_pairs(saved(content), **options)) == (KEYS, COUNTS)


def test_an_item_keeps_its_spaces_where_commas_separate(saved):
    pairs = ev.basket_pairs(saved("whole milk\nrye bread\nwhole milk,tea\n"))
    assert pairs.keys == ["whole milk", "rye bread", "tea"]


@pytest.mark.parametrize(
    "content",
    ["a,tea\na,milk\nb,tea\n", "1,tea,milk\n2,tea\n3,tea,jam\n", "7,3,1\n7,9,2\n3,7,1\n"],
)
def test_a_first_column_that_may_be_ids_needs_the_layout_named(saved, content):
    with pytest.raises(ev.InputError, match="layout="):
        ev.basket_pairs(saved(content))


@given(st.lists(st.lists(st.sampled_from("abcdefgh")), max_size=8))
def test_each_item_shares_a_weight_of_one_among_the_rest_of_its_basket(baskets):
    baskets = [*baskets, ["a", "b"]]
    pairs = ev.basket_pairs(iter(baskets))
    expected = np.zeros(pairs.shape)
    for basket in map(set, baskets):
        for one, other in permutations(map(pairs.keys.index, basket), 2):
            expected[one, other] += 1 / (len(basket) - 1)
    np.testing.assert_allclose(pairs.matrix.toarray(), expected, atol=1e-8)
    assert contents(ev.basket_pairs(2 * basket[::-1] for basket in baskets[::-1])) == contents(
        pairs
    )


def test_a_basket_of_weight_two_counts_as_two_baskets():
    weighted = read_baskets(BASKETS).pairs(np.array([1, 2, 0]))
    assert contents(weighted) == contents(ev.basket_pairs([*BASKETS, BASKETS[1]]))


def test_the_unit_is_the_weight_of_one_co_occurrence():
    assert ev.basket_pairs([list("abcde"), list("cdefg"), ["a"]]).weights.unit == 1 / 4


def test_substitutes_that_never_share_a_basket_get_similar_vectors():
    baskets = [[drink, extra] for drink in ("tea", "coffee") for extra in ("milk", "sugar")]
    model = ev.fit(ev.basket_pairs(baskets), dim=2)
    assert np.linalg.norm(model.vectors, axis=1).min() > 0.1
    assert model.similarity("tea", "coffee") > 0.9 > model.similarity("tea", "milk")


def test_rare_items_are_dropped_before_the_weight_is_shared():
    pairs = ev.basket_pairs([["a", "b", "rare"], ["a", "b"]], min_count=2)
    assert contents(pairs) == (["a", "b"], [[0, 2], [2, 0]])
    assert pairs.summary["items below the minimum count"] == 1


@pytest.mark.parametrize(
    ("baskets", "message"),
    [
        (["tea milk"], "not a list of items"),
        ({"a": ["tea", "milk"]}, "not a dict"),
        ([["tea"], ["milk"]], "no basket has two"),
        ([], "no items"),
        ([["a"], range(MAX_BASKET_ITEMS + 1)], "basket 1: the basket has 10,001 items"),
    ],
)
def test_bad_baskets_are_refused_with_the_cause(baskets, message):
    with pytest.raises(ev.InputError, match=message):
        ev.basket_pairs(baskets)
