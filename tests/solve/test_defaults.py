"""The defaults on small forms of the inputs that simpler ones get wrong."""

from functools import partial

import numpy as np
import pytest
from scipy.special import xlogy

import exactvec as ev
import faults
from corpora import topic_lines
from exactvec.linalg.outliers import without_outliers
from planted_groups import links, tags, tastes


@pytest.mark.parametrize(
    ("plant", "size"),
    [
        (faults.alternating, 0.2),
        (faults.ring, 0.05),
        (faults.few_keys, 1),
        (partial(faults.few_keys, keys=150), 1),
        (faults.far_points, 0.3),
        (partial(faults.far_points, strays=5), 0.3),
        (faults.heavy_edge, 0.3),
        (partial(faults.heavy_edge, weight=1e4, window=2), 0.3),
        (faults.couples, 1),
        (faults.couples, 0.1),
    ],
)
def test_planted_structure_is_found(plant, size):
    pairs, share = plant(size)
    assert share(ev.fit(pairs)) > 0.9


@pytest.mark.parametrize(("kinds", "dim", "times"), [(2, 2, 1), (3, 100, 5000), (30, 8, 50)])
def test_items_that_are_always_bought_together_are_alike_and_predict_each_other(kinds, dim, times):
    model = ev.fit(ev.basket_pairs([[f"printer{k}", f"ink{k}"] for k in range(kinds)] * times), dim)
    assert model.similarity("printer1", "ink1") > 0.5
    assert model.most_similar("printer1")[0][0] == model.predict("printer1")[0][0] == "ink1"


def test_the_penalty_follows_the_noise_until_data_is_plentiful():
    few, more, many, most = (
        ev.fit(faults.few_keys(size)[0], max_iter=0).definition.penalty
        for size in (0.001, 0.002, 0.1, 1)
    )
    assert few < more < many == most


def test_one_heavy_edge_does_not_set_the_penalty():
    light, heavy = (
        ev.fit(faults.heavy_edge(0.2, weight, 1)[0], 4, max_iter=0) for weight in (1, 1e9)
    )
    assert heavy.definition.penalty == pytest.approx(light.definition.penalty, rel=0.05)


@pytest.mark.parametrize("shape", [(300, 1), (300, 2), (300, 50)])
def test_with_no_outlier_the_kernels_scale_is_the_papers(random, shape):
    points = random.normal(size=shape)
    squares = np.square(points[:, None] - points).sum(axis=2) + np.diag(np.full(300, np.inf))
    assert ev.point_pairs(points).settings["scale"] == pytest.approx(2 * squares.min(axis=1).max())


def test_a_long_tail_has_no_outlier(random):
    counts = random.lognormal(0, 2, 10**5)
    assert without_outliers(counts) is counts


def test_a_cheap_fit_climbs_further_than_a_dear_one(tune):
    pairs = ev.token_pairs(topic_lines(1500, words=400), min_count=1)
    cheap = ev.fit(pairs, 8).report
    tune(DEAR_WORK=1)
    assert cheap.objective > ev.fit(pairs, 8).report.objective


@pytest.mark.parametrize("side", ["both", "right"])
def test_only_a_symmetric_input_has_one_matrix(side):
    model = ev.fit(ev.token_pairs(topic_lines(300), side=side), 6)
    tied = np.array_equal(abs(model.word_vectors), abs(model.context_vectors))
    assert tied == (model.definition.signs is not None) == (side == "both")


def test_keys_that_meet_but_differ_get_a_negative_axis():
    model = ev.fit(faults.alternating(0.1)[0], 1)
    assert model.definition.signs.tolist() == [-1]
    assert model.predict("page1", topn=1)[0][0].startswith("action")


def test_w_is_exported(command_line, saved):
    saved("a b\nb c\nc a\nc d\n", "edges.txt")
    command_line("train graph edges.txt --dim 2 -o model.npz")
    assert command_line("convert model.npz w.txt --side words")[0] == 0
    assert np.array_equal(ev.load("w.txt").vectors, ev.load("model.npz").word_vectors)


def test_one_huge_edge_does_not_make_the_gradient_seem_to_vanish():
    report = ev.fit(faults.heavy_edge(2, 1e12, 1)[0], 4, max_iter=2).report
    assert report.iterations == 2 and not report.converged


@pytest.mark.parametrize(
    ("build", "length"),
    [
        (lambda: ev.matrix_pairs(ev.interaction_pairs(tastes()).matrix), 0.01),
        (lambda: ev.graph_pairs(links(300, 450), features=tags(300)), 8),
    ],
    ids=["from beside the saddle", "from far below it"],
)
def test_a_fit_under_a_heavy_penalty_does_not_stall_near_zero(tune, build, length):
    pairs = build()
    counts = pairs.matrix @ np.eye(pairs.shape[1])
    shares = counts.sum(axis=0) / counts.sum()
    # Past this singular value the optimum is zero, where the objective is the baseline.
    penalty = 0.8 * np.linalg.norm(counts - np.outer(counts.sum(axis=1), shares), 2)
    baseline = counts.sum() * xlogy(shares, shares).sum()
    best = ev.fit(pairs, 64, penalty=penalty).report.objective - baseline
    tune(LENGTHS=(length,))
    assert ev.fit(pairs, 64, penalty=penalty).report.objective - baseline > 0.95 * best > 0
