from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from exactvec import Embedding, InputError, matrix_pairs
from exactvec.model import neighbours


def keys_of(ranking):
    return [key for key, _ in ranking]


@pytest.mark.parametrize(
    ("positive", "negative"),
    [("k3", None), (["k1", "k2"], ["k9"]), (None, ["k4"]), (np.ones(8), [])],
)
def test_neighbours_agree_with_gensim(plain, positive, negative):
    ours = plain().most_similar(positive, negative)
    theirs = plain().to_gensim().most_similar(positive, negative)
    assert keys_of(ours) == keys_of(theirs)
    assert dict(ours) == pytest.approx(dict(theirs), abs=1e-6)


def test_a_batch_gives_what_its_queries_give_alone(plain, monkeypatch):
    monkeypatch.setattr(neighbours, "SCORES_IN_BLOCK", 120)
    model = plain()
    positives, negatives = [["k1"], ["k2", "k3"], ["k4"]], [[], ["k5"], ["k6"]]
    batch = model.most_similar(positives, negatives, topn=4)
    alone = [model.most_similar(p, n, topn=4) for p, n in zip(positives, negatives, strict=True)]
    assert list(map(keys_of, batch)) == list(map(keys_of, alone))
    assert [near[0][0] for near in model.most_similar(model[["k7", "k8"]])] == ["k7", "k8"]


def test_ties_keep_the_order_of_the_keys():
    model = Embedding(list("abcde"), np.ones((5, 2)))
    assert keys_of(model.most_similar("b", topn=3)) == ["a", "c", "d"]


@pytest.mark.parametrize(("typed", "meant"), [("Tea", "tea"), ("mlik", "milk")])
def test_an_unknown_key_suggests_near_spellings(whole, typed, meant):
    with pytest.raises(KeyError, match=f"^the model has no key .* did you mean '{meant}'"):
        whole.side("contexts")[typed]
    with pytest.raises(ValueError, match=f"did you mean '{meant}'"):
        whole.most_similar(typed, side="contexts")


def test_a_bare_id_suggests_its_prefixed_keys():
    with pytest.raises(KeyError, match="did you mean 'user:7' or 'item:7'"):
        Embedding(["user:7", "user:17", "item:7"], np.eye(3))["7"]


@pytest.mark.parametrize("key", [3, None, b"k1", slice(2)])
def test_a_key_that_is_not_text_is_told_so(plain, key):
    with pytest.raises(KeyError, match="keys are text"):
        plain()[key]
    with pytest.raises(KeyError, match="keys are text"):
        plain().similarity("k1", [key])


def test_a_list_of_floats_is_a_vector(plain):
    model = plain()
    assert keys_of(model.most_similar(model["k5"].tolist(), topn=1)) == ["k5"]
    assert [near[0][0] for near in model.most_similar(model[["k7", "k8"]].tolist())] == ["k7", "k8"]


def test_a_key_left_out_of_the_fit_says_so_and_is_no_ones_neighbour(whole):
    for query in (whole.most_similar, whole.predict, lambda key: whole.similarity("ana", key)):
        with pytest.raises(InputError, match="left out of the fit"):
            query("idle")
    with pytest.warns(UserWarning, match="left out of the fit"):
        assert not whole["idle"].any()
    assert set(keys_of(whole.most_similar("ana"))) == {"bo b", "<b>", "$x$", "7"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "at least one key"),
        ({"positive": "k1", "negative": "k1"}, "add up to zero"),
        ({"positive": np.ones(3)}, "vectors of 8 finite"),
        ({"positive": "k1", "topn": 0}, "topn"),
        ({"positive": "k1", "side": "columns"}, "side must be"),
        ({"positive": [["k1"], ["k2"]], "negative": [["k3"]]}, "2 queries has 1"),
    ],
)
def test_a_bad_query_names_the_cause(plain, arguments, message):
    with pytest.raises(InputError, match=message):
        plain().most_similar(**arguments)


def test_changing_a_looked_up_vector_leaves_the_model_alone(plain):
    model = plain()
    model["k0"][:] = 0
    assert np.array_equal(model.vectors, plain().vectors)


def test_predict_gives_the_exact_softmax(whole):
    expected = softmax(whole.context_vectors @ whole.word_vectors[1] + whole.bias)
    predicted = whole.predict("bo b")
    assert dict(predicted) == pytest.approx(
        dict(zip(whole.context_keys[:4], expected, strict=False))
    )
    assert keys_of(predicted)[0] == whole.context_keys[expected.argmax()]


def test_intervals_cover_the_truth_nine_times_in_ten():
    """The estimate and its replicates are drawn with one known noise."""
    random = np.random.default_rng(0)
    truth = random.normal(size=(800, 10))
    estimate = truth + random.normal(0, 0.1, truth.shape)
    replicates = estimate + random.normal(0, 0.1, (8, *truth.shape))
    keys = list(map(str, range(800)))
    true, model = Embedding(keys, truth), Embedding(keys, estimate, replicates=replicates)
    covered = []
    for a, b in zip(keys[::2], keys[1::2], strict=True):
        low, high = model.similarity_interval(a, b)
        covered.append(low < true.similarity(a, b) < high)
    assert 0.86 < np.mean(covered) < 0.94


def test_stability_is_the_share_of_replicates_that_keep_a_neighbour():
    vectors = np.array([[1, 0], [1, 0.1], [1, 0.2], [1, 0.3]])
    replicates = np.stack([vectors, vectors, vectors, vectors[[0, 1, 3, 2]]])
    model = Embedding(list("abcd"), vectors, replicates=replicates)
    steady, shaky = model.stable_neighbours("a", topn=2)
    assert (steady.key, steady.stability, shaky.key, shaky.stability) == ("b", 1, "c", 0.75)
    assert steady.high - steady.low < 1e-9 < shaky.similarity - shaky.low
    assert (shaky.low, shaky.high) == pytest.approx(model.similarity_interval("a", "c"))
    with pytest.raises(InputError, match="no replicates"):
        replace(model, replicates=None).stable_neighbours("a")


def test_a_notebook_shows_summaries_with_keys_escaped(whole):
    pairs = matrix_pairs(np.eye(2), keys=["<b>", "b"])
    for page, fact in ((whole._repr_html_(), "levelled off"), (pairs._repr_html_(), "matrix")):
        assert "&lt;b&gt;" in page and "<b>" not in page
        assert fact in page
