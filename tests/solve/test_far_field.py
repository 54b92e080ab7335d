"""A far field cannot be climbed where the true objective falls."""

import numpy as np
import pytest

import exactvec as ev
import faults
import reference
from exactvec.model.evaluation import evaluate_likelihood
from exactvec.model.neighbours import unit_rows
from exactvec.objective.far_field.normaliser import FarField
from exactvec.solve.climb import Job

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
def test_more_iterations_are_never_truly_worse(pairs, warm):
    start = ev.fit(pairs, 20, max_iter=1) if warm else None
    limits = 2, 4, 8, 16, 32, 64
    models = [ev.fit(pairs, 20, tol=1e-4, max_iter=limit, start=start) for limit in limits]
    values = [true_objective(model, pairs) for model in models]
    assert np.diff(values).min() > -1e-5 and values[-1] > values[0] + 0.05


@pytest.fixture
def flattery(monkeypatch):
    """A far field that rewards long vectors, as a badly wrong one would."""
    evaluate = FarField.__call__

    def flattering(self, factors, of_words):
        value, gradients = evaluate(self, factors, of_words)
        bonus = 0.2 * np.sqrt(1 + np.square(factors.words).sum(axis=1))
        self._log_partition -= bonus
        of_words += (0.04 * self._counts.row_sums / bonus)[:, None] * factors.words
        return value + self._counts.row_sums @ bonus, gradients

    monkeypatch.setattr(FarField, "__call__", flattering)


def test_a_far_field_that_misleads_is_enlarged_and_then_left(pairs, flattery, monkeypatch):
    passed = []
    monkeypatch.setattr(Job, "offer", lambda job, name, at: passed.append(at.state.point.copy()))
    model = ev.fit(pairs, 20, **LONG)
    assert model.report.stop_reason == "the far field could tell no more"
    assert model.definition.clusters.max() > 32
    N, unit, split = (
        pairs.matrix.toarray(),
        model.report.total_weight,
        model.definition.parameters(20).split,
    )
    values = [
        reference.softmax_objective(N, *split(point.astype(float)), model.definition.penalty)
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
