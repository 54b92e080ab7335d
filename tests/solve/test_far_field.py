"""A far field cannot be climbed where the true objective falls."""

from itertools import pairwise

import numpy as np
import pytest

import exactvec as ev
import faults
import reference
from corpora import topic_lines
from exactvec.model.evaluation import evaluate_likelihood
from exactvec.model.neighbours import unit_rows
from exactvec.objective import light_pairs
from exactvec.objective.far_field.normaliser import FarField
from exactvec.solve.job import Job
from exactvec.solve.optimiser import Optimiser

LONG = {"tol": 1e-4, "max_iter": 60}


@pytest.fixture
def pairs(tune):
    tune(FULL_LIMIT=100, EXACT_CONTEXTS=12, CLUSTERS=8, CHECKED_ROWS=50_000)
    return faults.flat_matrix(0.03)[0]


def true_objective(model, pairs):
    penalty = reference.penalty_term(
        model.definition.penalty, model.word_vectors, model.context_vectors
    )
    return evaluate_likelihood(model, pairs)["log_likelihood"] - penalty / model.report.total_weight


def test_a_clustered_contexts_bias_stays_at_its_frequency(pairs):
    model = ev.fit(pairs, 20, **LONG)
    held, sums = model.definition.clusters >= 0, model.definition.column_sums
    assert np.allclose(model.bias[held], np.log(sums / sums.sum())[held], atol=1e-5)
    assert not np.allclose(model.bias[~held], np.log(sums / sums.sum())[~held], atol=0.01)


@pytest.mark.parametrize("warm", [False, True])
@pytest.mark.parametrize(("clusters", "least_gain"), [(8, 0.04), (32, 0.05)])
def test_more_iterations_are_never_truly_worse(pairs, tune, warm, clusters, least_gain):
    tune(CLUSTERS=clusters)
    start = ev.fit(pairs, 20, max_iter=1) if warm else None
    limits = 2, 4, 8, 16, 32, 64
    models = [ev.fit(pairs, 20, tol=1e-4, max_iter=limit, start=start) for limit in limits]
    values = [true_objective(model, pairs) for model in models]
    assert np.diff(values).min() > -1e-5 and values[-1] > values[0] + least_gain


@pytest.fixture
def flattery(monkeypatch):
    """A far field that rewards long vectors, as a badly wrong one would."""
    evaluate = FarField.__call__

    def flattering(self, factors, gradients):
        value = evaluate(self, factors, gradients)
        bonus = 0.2 * np.sqrt(1 + np.square(factors.words).sum(axis=1))
        self._log_partition -= bonus
        gradients.words[:] += (0.04 * self._counts.row_sums / bonus)[:, None] * factors.words
        return value + self._counts.row_sums @ bonus

    monkeypatch.setattr(FarField, "__call__", flattering)


def test_a_far_field_that_misleads_is_drawn_again_and_then_left(
    pairs, flattery, draws, monkeypatch
):
    passed = []
    monkeypatch.setattr(Job, "offer", lambda job, name, at: passed.append(at.state.point.copy()))
    model = ev.fit(pairs, 20, **LONG)
    assert model.report.stop_reason == "the far field could tell no more" and len(draws) > 1
    N, unit, split = (
        pairs.matrix.toarray(),
        model.report.total_weight,
        model.definition.parameters(20).split,
    )
    values = [
        reference.softmax_objective(N, *split(point.astype(float))[:3], model.definition.penalty)
        for point in passed
    ]
    assert true_objective(model, pairs) == pytest.approx(max(values) / unit, abs=1e-4)


def test_replicates_on_a_far_field_resemble_their_model(tune):
    tune(FULL_LIMIT=100, EXACT_CONTEXTS=12, CLUSTERS=8)
    links = faults.community_links(600, 6, 6000, 0.8)
    pairs = ev.basket_pairs(np.transpose(links).astype(str).tolist(), keep_documents=True)
    model = ev.fit(pairs, 10, bootstrap=2)
    for replicate in model.replicates:
        assert 0.7 < (unit_rows(replicate) * unit_rows(model.vectors)).sum(axis=1).mean() < 0.999


@pytest.fixture
def draws(monkeypatch):
    """The iteration at which each far field is drawn again."""
    seen, draw = [], Optimiser._draw

    def noted(self, size):
        seen.append(self._at.state.iterations)
        draw(self, size)

    monkeypatch.setattr(Optimiser, "_draw", noted)
    return seen


def test_it_is_drawn_again_before_the_iterations_have_doubled(pairs, draws):
    report = ev.fit(pairs, 20, **LONG).report
    ends = [*draws, report.iterations]
    assert len(draws) >= 3
    assert all(later <= max(2 * at, at + 3) for at, later in pairwise(ends))


def test_the_highest_logits_cut_the_error_on_a_sparse_graph(tune):
    tune(FULL_LIMIT=100, EXACT_CONTEXTS=12, CLUSTERS=8)
    pairs = ev.graph_pairs(np.transpose(faults.community_links(1500, 150, 3000, 0.9)))
    report = ev.fit(pairs, 32, max_iter=12).report
    tune(HIGHEST_LOGITS=(0, 0))
    plain = ev.fit(pairs, 32, max_iter=12).report
    assert "32 highest logits" in report.solved and "highest" not in plain.solved
    assert report.far_field_row_error < plain.far_field_row_error / 2
    assert report.true_objective > plain.true_objective


@pytest.fixture
def zipf(tune):
    tune(
        FULL_LIMIT=100,
        EXACT_CONTEXTS=12,
        CLUSTERS=8,
        PAIRS_IN_ANY_CASE=0,
        PAIRS_A_KEY=30,
        PIECE_ENTRIES=5000,
    )
    return ev.token_pairs(topic_lines(4000, words=400), min_count=1)


def test_the_true_objective_counts_the_light_pairs(zipf, tune):
    tune(CHECKED_ROWS=200_000)
    model = ev.fit(zipf, 6)
    report = model.report
    assert 0.02 < report.light_share < 0.5
    assert report.true_objective / report.total_weight == pytest.approx(
        true_objective(model, zipf), abs=1e-4
    )
    assert np.allclose(model.definition.row_sums, zipf.matrix.sum(axis=1))


def test_streaming_the_light_pairs_closes_most_of_the_gap_to_carrying_them(zipf, tune, monkeypatch):
    tune(PAIRS_A_KEY=1000)
    carried = true_objective(ev.fit(zipf, 6, **LONG), zipf)
    tune(PAIRS_A_KEY=5, HIGHEST_LOGITS=(0, 0))
    streamed = ev.fit(zipf, 6, **LONG)
    # With no basis, only the matrix of rank one is left.
    monkeypatch.setattr(light_pairs, "pseudo_inverse", lambda moments, dtype: 0 * moments)
    pooled = true_objective(ev.fit(zipf, 6, **LONG), zipf)
    assert streamed.report.light_share > 0.3
    assert carried - true_objective(streamed, zipf) < (carried - pooled) / 4


def test_the_light_pairs_depend_on_neither_threads_nor_memory(zipf):
    fits = [ev.fit(zipf, 6, threads=1), ev.fit(zipf, 6, threads=3, memory="1M")]
    assert fits[0].report == fits[1].report and np.array_equal(*(fit.vectors for fit in fits))


def test_no_pair_is_light_in_a_matrix_of_ones_or_without_a_far_field(zipf):
    ones = ev.matrix_pairs((zipf.matrix > 0).astype(float))
    assert ev.fit(ones, 6, max_iter=2).report.light_share == 0
    assert ev.fit(zipf, 6, max_iter=2, full=True).report.light_share == 0
