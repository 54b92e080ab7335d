"""Fitted models as distributions: predicting contexts, held-out likelihood and folding in."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy.special import log_softmax

from exactvec import InputError, fit, graph_pairs, matrix_pairs, token_pairs
from exactvec.model.evaluation import evaluate_likelihood
from exactvec.model.neighbours import unit_rows

CONVERGED = {"dtype": "float64", "tol": 1e-9, "max_iter": 3000}
USERS, ITEMS = [f"u{i}" for i in range(14)], [f"i{j}" for j in range(9)]


@pytest.fixture
def counts():
    return np.random.default_rng(0).geometric(0.1, (14, 9)).astype(float)


def least_cosine(a, b):
    return (unit_rows(a) * unit_rows(b)).sum(axis=1).min()


@pytest.mark.parametrize("method", ["softmax", "sgns"])
def test_at_full_rank_predictions_are_the_observed_shares(counts, method):
    pairs = matrix_pairs(counts, USERS, ITEMS)
    model = fit(pairs, 9, method=method, penalty=0, weighting="none", **CONVERGED)
    shares = dict(zip(ITEMS, counts[3] / counts[3].sum(), strict=True))
    assert dict(model.predict("u3")) == pytest.approx(shares, abs=1e-4)


@pytest.mark.parametrize(
    "options", [{}, {"weighting": "damped"}, {"weighting": "rows"}, {"method": "sgns"}]
)
def test_a_training_row_folds_in_to_its_own_vector_with_contexts_matched_by_name(counts, options):
    model = fit(matrix_pairs(counts, USERS, ITEMS), 3, **options, **CONVERGED)
    rows = np.zeros((3, 10))
    rows[:2, 1:], rows[:, 0] = counts[[5, 2], ::-1], 50
    new = model.embed(matrix_pairs(rows, ["five", "two", "stranger"], ["unknown", *ITEMS[::-1]]))
    assert new.word_vectors[:2] == pytest.approx(model.word_vectors[[5, 2]], abs=1e-4)
    assert new.vectors[:2] == pytest.approx(model.vectors[[5, 2]], abs=1e-4)
    assert not new.vectors[2].any()
    assert model.most_similar(new["five"])[0][0] == "u5"


def test_words_fold_in_to_their_own_vectors():
    random = np.random.default_rng(0)
    lines = [[f"w{i}" for i in random.integers(0, 9, 8) + line % 4 * 6] for line in range(400)]
    pairs = token_pairs(lines)
    model = fit(pairs, 4, **CONVERGED)
    assert least_cosine(model.embed(pairs).vectors, model.vectors) > 0.999


def test_a_new_node_lands_beside_the_node_whose_edges_it_copies():
    graph = nx.karate_club_graph()
    model = fit(graph_pairs(graph, window=3), 4, **CONVERGED)
    again = model.embed(graph_pairs(graph, window=3))
    assert again.vectors == pytest.approx(model.vectors, abs=1e-4)
    graph.add_edges_from([("twin", other, data) for other, data in graph[24].items()])
    grown = graph_pairs(graph, window=3)
    far_field = replace(model.definition, clusters=np.arange(34, dtype=np.int32) % 2 - 1)
    for trained in (model, replace(model, definition=far_field)):
        new = trained.embed(grown, keys=["twin"])
        assert (new.keys, model.most_similar(new["twin"])[0][0]) == (["twin"], "24")
    with pytest.raises(InputError, match="'triplet' is not one"):
        model.embed(grown, keys=["twin", "triplet"])


def test_pairs_with_no_known_context_are_refused(whole):
    strangers = matrix_pairs(np.ones((1, 2)), ["ana"], ["x", "unsold"])
    with pytest.raises(InputError, match="knows none of these pairs' contexts"):
        whole.embed(strangers)
    with pytest.raises(InputError, match="none of the held-out pairs"):
        evaluate_likelihood(whole, strangers)


def test_held_out_likelihood_is_exact_on_the_pairs_that_the_model_covers(whole):
    held_out = np.arange(1.0, 17).reshape(4, 4)
    pairs = matrix_pairs(held_out, ["7", "new", "ana", "idle"], ["jam", "tea", "unsold", "new"])
    score = evaluate_likelihood(whole, pairs)
    logits = whole.word_vectors @ whole.context_vectors.T + whole.bias
    log_p, covered = log_softmax(logits, axis=1)[[4, 0]][:, [3, 0]], held_out[[0, 2], :2]
    assert score["log_likelihood"] == pytest.approx(np.average(log_p, weights=covered))
    assert score.coverage == pytest.approx(covered.sum() / held_out.sum())
    baseline = np.average(np.log([1 / 15, 8 / 15]), weights=covered.sum(axis=0))
    assert score.details["frequency_log_likelihood"] == pytest.approx(baseline)
