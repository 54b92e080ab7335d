import multiprocessing
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator
from scipy.special import logsumexp

import exactvec as ev
import faults
import reference
from corpora import topic_lines


def parameters(model):
    return [x.astype(float) for x in (model.word_vectors, model.context_vectors, model.bias)]


def fingerprint(threads=2):
    pairs = ev.token_pairs(topic_lines(1500, words=400), min_count=1, threads=threads)
    return ev.fit(pairs, dim=20, threads=threads).vectors.tobytes()


@pytest.fixture
def topics():
    return ev.token_pairs(topic_lines(1500, words=400), min_count=1)


def test_the_report_gives_the_objective_of_the_stored_vectors(random, device):
    N = random.poisson(3, (30, 40)) * 2.5
    model = ev.fit(ev.matrix_pairs(N), dim=4, device=device, penalty=3)
    assert model.report.objective == pytest.approx(
        reference.softmax_objective(N, *parameters(model), 3), rel=1e-6
    )
    assert np.all(np.diff(model.report.history) > 0)
    assert not model.report.converged
    assert model.report.stop_reason == "the gain levelled off"


def test_a_tight_tolerance_reaches_a_stationary_point(random, device):
    N = random.poisson(3, (12, 9)).astype(float)
    model = ev.fit(
        ev.matrix_pairs(N),
        dim=2,
        device=device,
        penalty=1,
        dtype="float64",
        tol=1e-10,
        max_iter=2000,
    )
    words, contexts, bias = parameters(model)
    direction = random.normal(size=words.shape)
    assert model.report.converged
    assert (
        abs(
            reference.slope(
                lambda w: reference.softmax_objective(N, w, contexts, bias, 1), words, direction
            )
        )
        < 1e-6
    )


def test_an_unbounded_problem_is_never_called_converged():
    report = ev.fit(ev.matrix_pairs(np.eye(4)), dim=4, penalty=0, tol=1e-6, dtype="float64").report
    assert report.gradient_norm < 1e-5
    assert not report.converged
    assert "no maximum" in report.stop_reason


def test_spectral_stops_at_the_start_and_the_solver_improves_on_it(topics, device):
    start, fitted = (
        ev.fit(topics, dim=8, device=device, method="spectral"),
        ev.fit(topics, dim=8, device=device),
    )
    assert start.report.iterations == 0
    assert start.report.objective == fitted.report.history[0] < fitted.report.objective


def test_the_axes_are_principal_with_fixed_signs(topics):
    words, contexts, _ = parameters(ev.fit(topics, dim=6))
    moments = words.T @ words + contexts.T @ contexts
    assert np.allclose(moments, np.diag(np.sort(np.diag(moments))[::-1]), atol=1e-5 * moments.max())
    assert np.all(words.max(axis=0) > -words.min(axis=0))


@pytest.mark.parametrize("weighting", ["none", "damped", "rows"])
@pytest.mark.parametrize("factor", [2.0**-100, 2.0**100])
def test_scaling_the_weights_changes_nothing(random, weighting, factor):
    N = random.poisson(1, (30, 30)).astype(float)
    plain, scaled = (
        ev.fit(ev.matrix_pairs(x), dim=3, weighting=weighting) for x in (N, N * factor)
    )
    assert np.allclose(plain.vectors, scaled.vectors, atol=1e-5)


@pytest.mark.parametrize("weighting", ["damped", "rows"])
def test_a_weighting_is_the_fit_of_the_weighted_counts(topics, weighting, device):
    N = topics.matrix.toarray()
    N = N**0.75 if weighting == "damped" else N / np.sqrt(N.sum(axis=1, keepdims=True))
    model = ev.fit(topics, dim=4, device=device, weighting=weighting, penalty=2)
    assert model.report.objective == pytest.approx(
        reference.softmax_objective(N, *parameters(model), 2), rel=1e-6
    )
    assert weighting in model.report.solved


@pytest.mark.parametrize("method", ["softmax", "sgns", "spectral"])
@pytest.mark.parametrize("form", [np.asarray, aslinearoperator])
@pytest.mark.parametrize("rows", [70, 80])
def test_empty_rows_and_columns_get_zero_vectors(
    random, small_far_field, method, form, rows, device
):
    N = random.poisson(0.5, (rows, 80)).astype(float)
    N[3], N[:, :9] = 0, 0
    model = ev.fit(ev.matrix_pairs(form(N)), dim=5, device=device, method=method)
    assert np.flatnonzero(~model.word_vectors.any(axis=1)).tolist() == [3]
    assert np.flatnonzero(~model.context_vectors.any(axis=1)).tolist() == list(range(9))
    assert np.all(model.bias[:9] == -np.inf)
    assert np.isfinite(model.report.objective)


def test_the_default_penalty_never_drowns_a_weak_signal():
    N = 100 + np.kron(np.eye(2), np.ones((3, 3)))
    model = ev.fit(ev.matrix_pairs(N), dim=1, dtype="float64", tol=1e-10, max_iter=500)
    # The two blocks tie for the largest entry, so rounding decides which is positive.
    vectors = model.vectors[:, 0] * np.sign(model.vectors[0, 0])
    assert vectors[:3].min() > 0.01
    assert vectors[3:].max() < -0.01


def test_the_far_field_is_named_and_its_error_is_the_true_one(topics, small_far_field, tune):
    tune(CHECKED_ROWS=200_000)
    model, N = ev.fit(topics, dim=8), topics.matrix.toarray()
    words, contexts, bias = parameters(model)
    exact = (N > 0) | np.eye(len(N), dtype=bool)
    far = reference.far_log_partition(
        N, exact, words, contexts, bias, model.definition.clusters, block=model.definition.block
    )
    errors = logsumexp(words @ contexts.T + bias, axis=1) - far
    assert "far field" in model.report.solved
    assert model.report.far_field_error == pytest.approx(
        np.average(errors, weights=N.sum(axis=1)), abs=2e-6
    )
    assert model.report.far_field_row_error == pytest.approx(
        np.average(abs(errors), weights=N.sum(axis=1)), rel=0.01
    )

    full = ev.fit(topics, dim=8, full=True).report
    assert (full.solved, full.far_field_error) == ("full softmax", None)


def test_every_node_of_a_ring_gets_a_useful_vector_from_the_far_field(small_far_field):
    ring = sparse.csr_array(np.roll(np.eye(600), 1, axis=1))
    model = ev.fit(ev.graph_pairs(ring + ring.T), dim=32)
    gaps = [abs(int(model.most_similar(key, topn=1)[0][0]) - int(key)) for key in model.keys]
    assert "far field" in model.report.solved
    assert set(gaps) <= {1, 2, 598, 599}


@pytest.mark.parametrize("far", [False, True])
def test_the_bytes_do_not_depend_on_the_threads(request, far):
    if far:
        request.getfixturevalue("small_far_field")
    assert len({fingerprint(threads) for threads in (1, 2, 3, 8, -1)}) == 1


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_fit_after_its_parent():
    expected, context = fingerprint(), multiprocessing.get_context("fork")
    child = context.Process(target=lambda: sys.exit(fingerprint() != expected), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize("other", ["sklearn.cluster", "gensim", "torch"])
def test_the_order_of_imports_changes_no_byte(other):
    pytest.importorskip(other)
    work = (
        "import exactvec as ev, numpy as np\n"
        "pairs = ev.matrix_pairs(np.random.default_rng(0).poisson(1, (300, 300)))\n"
        "print(ev.fit(pairs, dim=4, threads=2).vectors.tobytes().hex())\n"
    )
    programs = f"import {other}\n{work}", f"{work}import {other}\n{work}"
    outputs = [subprocess.check_output([sys.executable, "-c", code]) for code in programs]
    assert len(set(b"".join(outputs).split())) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threads": 0}, "threads"),
        ({"threads": -2}, "threads"),
        ({"dim": 0}, "dim"),
        ({"dim": 10**6}, "limit"),
        ({"penalty": float("nan")}, "penalty"),
        ({"full": "no"}, "True or False"),
        ({"method": "cbow"}, "softmax"),
        ({"negative": 5}, "no effect"),
        ({"method": "spectral", "max_iter": 3}, "no effect"),
    ],
)
def test_a_wrong_or_unused_setting_is_refused(options, message):
    with pytest.raises(ev.InputError, match=message):
        ev.fit(ev.matrix_pairs(np.eye(3)), **options)


def test_the_defaults_serve_a_short_book(public_data):
    model = ev.fit(ev.text_pairs(public_data / "paper" / "alice.txt"))
    for word, neighbour in {"queen": "hearts", "turtle": "mock", "hatter": "hare"}.items():
        assert neighbour in dict(model.most_similar(word, topn=5))


@pytest.mark.parametrize("build", [ev.matrix_pairs, ev.graph_pairs])
def test_embed_solves_the_objective_that_the_fit_did(random, small_far_field, tune, build):
    tune(HIGHEST_LOGITS=(0, 0), BLOCK_TERMS_A_PAIR=0)
    links = random.random((120, 120)) < 0.1
    pairs = build(sparse.csr_array(np.triu(links, 1) + np.triu(links, 1).T, dtype=float))
    model, N = ev.fit(pairs, 4, dtype="float64"), pairs.matrix @ np.eye(120)
    exact, (_, *fixed) = (
        np.triu(links, 1) | np.triu(links, 1).T | np.eye(120, dtype=bool),
        parameters(model),
    )
    fixed += [model.definition.clusters, model.definition.penalty]

    def slope_at(words):
        direction = np.random.default_rng(0).normal(size=words.shape)
        return reference.slope(
            lambda w: reference.far_objective(N, exact, w, *fixed), words, direction
        )

    assert (
        abs(slope_at(model.embed(pairs).word_vectors))
        < 1e-6
        < abs(slope_at(model.word_vectors)) / 100
    )


def test_embed_gives_walks_their_highest_logits_as_the_fit_did(tune):
    tune(FULL_LIMIT=100, EXACT_CONTEXTS=12, CLUSTERS=8)
    pairs = ev.graph_pairs(np.transpose(faults.community_links(600, 60, 1200, 0.9)))
    model = ev.fit(pairs, 16)
    plain = replace(model, definition=replace(model.definition, highest=0))
    with_them, without = (
        np.linalg.norm(each.embed(pairs).word_vectors - model.word_vectors)
        for each in (model, plain)
    )
    assert with_them < 0.7 * without
