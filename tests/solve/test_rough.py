"""Early iterations on a rough far field."""

import numpy as np
import pytest

import exactvec as ev
import reference
from corpora import topic_lines
from exactvec import tuning
from exactvec.matrices.weights import Size
from exactvec.optimize.stopping import Stopping, recent_gain
from exactvec.solve.optimiser import Optimiser
from exactvec.solve.plan import Plan
from exactvec.solve.settings import Settings


@pytest.fixture
def topics():
    return ev.token_pairs(topic_lines(1500, words=400), min_count=1)


def exact_objective(pairs, model):
    parameters = (x.astype(float) for x in (model.word_vectors, model.context_vectors, model.bias))
    return reference.softmax_objective(
        pairs.matrix.toarray(), *parameters, model.definition.penalty
    )


@pytest.mark.parametrize("max_iter", [None, 2, 4])
def test_a_small_problem_ends_on_the_full_softmax(topics, rough_start, max_iter):
    model = ev.fit(topics, dim=8, max_iter=max_iter)
    report = model.report
    assert 0 < report.rough_iterations < report.iterations <= (max_iter or 100)
    assert (report.solved, model.definition.clusters) == ("full softmax", None)
    assert report.objective == pytest.approx(exact_objective(topics, model), rel=1e-6)
    assert report.objective > report.history[report.rough_iterations]


def test_it_converges_to_the_same_maximum(topics, request):
    options = {"dim": 3, "dtype": "float64", "tol": 1e-8, "max_iter": 1000}
    plain = ev.fit(topics, **options).report
    request.getfixturevalue("rough_start")
    begun_roughly = ev.fit(topics, **options).report
    assert (plain.rough_iterations, plain.converged) == (0, True)
    assert begun_roughly.rough_iterations and begun_roughly.converged
    assert begun_roughly.objective == pytest.approx(plain.objective, rel=1e-9)


def test_it_gives_the_same_bytes_at_any_thread_count(topics, rough_start):
    assert len({ev.fit(topics, 8, threads=n).vectors.tobytes() for n in (1, 2, 3, 8)}) == 1


def test_a_large_problem_draws_its_clusters_again(topics, small_far_field):
    model, start = ev.fit(topics, dim=8), ev.fit(topics, dim=8, method="spectral")
    assert 0 < model.report.rough_iterations < model.report.iterations
    assert "20 exact contexts, 30 clusters" in model.report.solved
    assert not np.array_equal(model.definition.clusters, start.definition.clusters)


def test_a_warm_start_has_no_rough_iterations(topics, rough_start):
    assert ev.fit(topics, start=ev.fit(topics, dim=8)).report.rough_iterations == 0


def test_a_fall_at_the_change_of_objective_is_not_taken_for_levelling_off():
    assert recent_gain([0, 10, 11, 7, 8]) == 6


@pytest.mark.parametrize(
    ("rows", "contexts", "entries", "options", "expected"),
    [
        (10_000, 10_000, 10**6, {}, True),
        (10**5, 10**5, 10**7, {"full": True}, True),
        (1000, 1000, 10**4, {}, False),
        (10_000, 10_000, 10**8, {}, False),
        (200, 10_000, 10**4, {}, False),
        (10_000, 10_000, 10**6, {"max_iter": 1}, False),
        (10_000, 10_000, 10**6, {"method": "sgns"}, False),
    ],
)
def test_it_is_used_only_where_it_saves_work(rows, contexts, entries, options, expected):
    plan = Plan.of(Settings(**options), Size(rows, contexts, contexts, entries))
    assert len(plan.phases) == 1 + expected


def test_a_fit_with_only_rough_iterations_says_so(topics, rough_start, monkeypatch):
    draw = Optimiser._draw

    def draw_then_find_no_slope(self, size):
        draw(self, size)
        monkeypatch.setattr(tuning, "VANISHING_GRADIENT", 1.0)
        monkeypatch.setattr(Stopping, "reason", lambda *given: "the gradient vanished")

    monkeypatch.setattr(Optimiser, "_draw", draw_then_find_no_slope)
    report = ev.fit(topics, dim=8).report
    assert 0 < report.rough_iterations == report.iterations
    assert report.solved.startswith("a rough far field only") and not report.converged
