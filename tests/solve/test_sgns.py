"""Negative sampling factorises shifted PMI."""

import logging

import numpy as np
import pytest

import exactvec as ev
import reference
from corpora import topic_lines

EXACTLY = {"smoothing": 1, "penalty": 0, "dtype": "float64", "max_iter": 5000, "tol": 1e-10}


@pytest.mark.parametrize(
    ("size", "negative", "top"), [(2, 5, 9), (8, 1, 20), (12, 5, 50), (20, 15, 1000)]
)
def test_at_full_rank_the_optimum_is_shifted_pmi(random, size, negative, top):
    N = random.integers(1, top, (size, size))
    model = ev.fit(ev.matrix_pairs(N), dim=size, method="sgns", negative=negative, **EXACTLY)
    assert (
        np.abs(
            model.word_vectors @ model.context_vectors.T - reference.shifted_pmi(N, negative)
        ).max()
        < 1e-4
    )
    assert model.report.converged


def test_at_low_rank_it_beats_the_svd_of_shifted_pmi(random):
    N = np.exp(random.normal(2, 1.5, (12, 12)))
    model = ev.fit(ev.matrix_pairs(N), dim=3, method="sgns", negative=5, **EXACTLY)
    u, s, vt = np.linalg.svd(reference.shifted_pmi(N, 5))
    of_svd = reference.sgns_objective(N, u[:, :3] * s[:3], vt[:3].T, 0, 5, 1)
    ours = reference.sgns_objective(N, model.word_vectors, model.context_vectors, 0, 5, 1)
    assert model.report.objective == pytest.approx(ours, rel=1e-10)
    assert ours > of_svd + 0.01 * abs(of_svd)


def test_the_pmi_matrices_match_their_formula(random):
    N = random.poisson(2, (15, 11))
    pairs = ev.matrix_pairs(N)
    with np.errstate(divide="ignore"):
        expected = reference.shifted_pmi(N, 1.5)
    assert np.allclose(ev.pmi(pairs, negative=1.5), expected)
    assert np.allclose(ev.positive_pmi(pairs, negative=1.5).toarray(), np.maximum(expected, 0))


def test_the_pmi_embedding_is_the_truncated_svd(random):
    pairs = ev.matrix_pairs(random.poisson(2, (40, 30)))
    u, s, vt = np.linalg.svd(ev.positive_pmi(pairs, smoothing=0.75).toarray())
    words, contexts = ev.pmi_embedding(pairs, dim=4, smoothing=0.75)
    assert np.allclose(words @ contexts.T, u[:, :4] * s[:4] @ vt[:4], atol=1e-3)


def test_the_cost_of_a_large_vocabulary_is_stated(random, caplog, tune):
    tune(FULL_LIMIT=10)
    with caplog.at_level(logging.WARNING):
        ev.fit(ev.matrix_pairs(random.poisson(2, (20, 20))), dim=2, method="sgns")
    assert "TFLOP" in caplog.text


def test_a_fit_stops_even_where_the_penalty_outweighs_all_that_it_gains():
    pairs = ev.token_pairs(topic_lines(2200, words=300, dim=16, topics=64), min_count=20)
    report = ev.fit(pairs, 16, method="sgns").report
    assert report.stop_reason == "the gain levelled off" and report.iterations < 40
