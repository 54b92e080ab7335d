"""Each objective against its formula, and each gradient against finite differences."""

from functools import partial

import numpy as np
import pytest
from scipy import sparse

import exactvec as ev
import reference
from corpora import topic_lines
from exactvec.objective.counts import Form, weigh
from exactvec.objective.definition import Definition
from exactvec.objective.objective import Objective
from exactvec.objective.shards import in_this_process
from exactvec.support.resources import Resources

PENALTY = 0.7

pytestmark = pytest.mark.usefixtures("each_instruction_set", "small_far_field")


def counts_of(random, rows=131, columns=307):
    return random.poisson(3 * random.random((rows, 1)) ** 3 + 0.02, (rows, columns)).astype(float)


def objective_of(weights, dim, point, method="softmax", reflexive=False, device=None, **definition):
    own = np.arange(weights.shape[0], dtype=np.int32) if reflexive else None
    far, mirrored = "clusters" in definition, "signs" in definition and weights.symmetric
    form = Form(not far, far, own, mirrored, definition.pop("most_pairs", np.inf))
    resources, place = Resources(2, device=device), device.place if device else in_this_process
    counts = weigh(weights, "none", 1, point.dtype, form, resources)
    defined = Definition(method, PENALTY, "none", counts.row_sums, counts.column_sums, **definition)
    return Objective(counts, defined, defined.parameters(dim), point, resources, place)


def check(random, weights, dim, formula, size=1.0, **definition):
    rows, columns = weights.shape
    tied, held = "signs" in definition, definition.get("clusters", np.full(columns, -1)) >= 0
    point = random.normal(0, size * dim**-0.25, (rows + columns * (not tied)) * dim + columns)
    objective, gradient = objective_of(weights, dim, point, **definition), np.empty_like(point)

    def expected(at):
        words, contexts, bias, signs = objective.parameters.split(at)
        return formula(words, contexts * (1 if signs is None else signs), bias)

    assert objective(point, gradient) == pytest.approx(expected(point), rel=1e-12)
    assert not gradient[-columns:][held].any()
    for part in (0, 2) if tied else range(3):  # W, C and b in turn, so none hides behind another.
        direction = np.zeros_like(point)
        piece = objective.parameters.split(direction)[part]
        piece[:] = random.normal(size=piece.shape)
        direction[-columns:][held] = 0
        assert gradient @ direction == pytest.approx(
            reference.slope(expected, point, direction), rel=1e-6
        )

    narrow, rounded = np.empty(len(point), "float32"), point.astype("float32")
    value = objective_of(weights, dim, rounded, **definition)(rounded, narrow)
    assert value == pytest.approx(expected(point), rel=1e-5)
    assert reference.relative_error(narrow, gradient) < 1e-5 * size**2


def clusters_of(random, columns, exact, count):
    return random.permutation(np.r_[np.full(exact, -1), np.arange(columns - exact) % count]).astype(
        np.int32
    )


@pytest.mark.parametrize("dim", [1, 5, 32])
def test_the_softmax_matches_its_formula(random, dim, opened_device):
    N = counts_of(random)
    check(
        random,
        ev.matrix_pairs(N).weights,
        dim,
        lambda *p: reference.softmax_objective(N, *p, PENALTY),
        device=opened_device,
    )


@pytest.mark.parametrize("dim", [1, 5, 32])
def test_negative_sampling_matches_its_formula(random, dim, opened_device):
    N = counts_of(random)

    def formula(words, contexts, bias):
        return reference.sgns_objective(N, words, contexts, PENALTY, 3, 0.75)

    check(
        random,
        ev.matrix_pairs(N).weights,
        dim,
        formula,
        2,
        method="sgns",
        negative=3,
        smoothing=0.75,
        device=opened_device,
    )


@pytest.mark.parametrize(
    ("dim", "exact", "count", "size"),
    [(1, 10, 3, 1), (5, 0, 1, 1), (21, 100, 110, 1), (5, 3, 40, 3), (120, 7, 9, 1)],
)
def test_the_far_field_matches_its_formula(random, dim, exact, count, size):
    N = counts_of(random)
    clusters = clusters_of(random, N.shape[1], exact, count)

    def formula(*parameters):
        return reference.far_objective(N, N > 0, *parameters, clusters, PENALTY)

    check(random, ev.matrix_pairs(N).weights, dim, formula, size, clusters=clusters)


def test_the_far_field_of_a_square_matrix_keeps_each_keys_own_pair_exact(random):
    N = counts_of(random, 150, 150)
    clusters, exact = clusters_of(random, 150, 10, 12), (N > 0) | np.eye(150, dtype=bool)

    def formula(*parameters):
        return reference.far_objective(N, exact, *parameters, clusters, PENALTY)

    check(random, ev.matrix_pairs(N).weights, 7, formula, clusters=clusters, reflexive=True)


def test_a_far_field_of_single_contexts_is_the_full_softmax(random):
    N = counts_of(random)
    clusters = clusters_of(random, N.shape[1], 7, N.shape[1])
    check(
        random,
        ev.matrix_pairs(N).weights,
        4,
        lambda *p: reference.softmax_objective(N, *p, PENALTY),
        clusters=clusters,
    )


@pytest.mark.parametrize("directed", [False, True])
def test_a_graph_is_an_operator_with_its_edges_exact(random, directed, opened_device):
    edges = np.roll(np.eye(90), 1, axis=1) + (random.random((90, 90)) < 0.03)
    edges = edges if directed else edges + edges.T
    pairs = ev.graph_pairs(sparse.csr_array(edges), window=4, directed=directed)
    N, clusters = pairs.matrix @ np.eye(90), clusters_of(random, 90, 10, 8)
    whole = partial(reference.softmax_objective, N, penalty=PENALTY)
    check(random, pairs.weights, 6, whole, device=opened_device)

    def formula(*parameters):
        return reference.far_objective(N, edges + edges.T > 0, *parameters, clusters, PENALTY)

    check(random, pairs.weights, 6, formula, clusters=clusters)


@pytest.mark.parametrize("dim", [3, 21])
@pytest.mark.parametrize("form", ["symmetric", "lopsided", "walks"])
def test_a_tied_objective_matches_its_formula(random, form, dim, opened_device):
    N = counts_of(random, 150, 150)
    N = N if form == "lopsided" else N + N.T
    pairs = ev.graph_pairs(N, window=3) if form == "walks" else ev.matrix_pairs(N)
    exact, N = (N > 0) | np.eye(150, dtype=bool), pairs.matrix @ np.eye(150)
    tie, clusters = {"signs": random.choice([-1.0, 1], dim)}, clusters_of(random, 150, 10, 12)
    whole = partial(reference.softmax_objective, N, penalty=PENALTY)
    check(random, pairs.weights, dim, whole, device=opened_device, **tie)

    def formula(*parameters):
        return reference.far_objective(N, exact, *parameters, clusters, PENALTY)

    check(random, pairs.weights, dim, formula, clusters=clusters, reflexive=True, **tie)


def skewed(random, form):
    """Counts with many light pairs, their weights, and what ties W to C."""
    N = random.lognormal(0, 1.5, (300, 300)) * (random.random((300, 300)) < 0.2)
    N = N + N.T if form == "symmetric" else N
    tie = {} if form == "free" else {"signs": np.array([1.0, -1, 1, 1])}
    return N, ev.matrix_pairs(sparse.csr_array(N)).weights, tie


def exact_pairs(objective):
    """The pairs whose terms of Z the last evaluation took one by one."""
    shape, patterns = objective.counts.shape, objective.normaliser._pairs.patterns
    return sum(sparse.csr_array(terms[::-1], shape) for terms in patterns).toarray() > 0


FORMS = ["free", "lopsided", "symmetric"]


@pytest.mark.parametrize("form", FORMS)
def test_the_frequent_keys_block_is_exact(random, form):
    N, weights, tie = skewed(random, form)
    clusters, exact = clusters_of(random, 300, 10, 150), (N > 0) | np.eye(300, dtype=bool)

    def formula(*parameters):
        return reference.far_objective(N, exact, *parameters, clusters, PENALTY, block=120)

    check(random, weights, 4, formula, reflexive=True, clusters=clusters, block=120, **tie)


@pytest.mark.parametrize("form", FORMS)
def test_the_highest_logits_are_exact_and_replace_the_last(random, form):
    N, weights, tie = skewed(random, form)
    clusters, size = clusters_of(random, 300, 10, 12), 300 * 4 * (2 - len(tie)) + 300
    earlier, point = random.normal(size=(2, size))
    first = objective_of(weights, 4, earlier, clusters=clusters, block=40, highest=20, **tie)
    objective = Objective(first.counts, first.definition, first.parameters, point, Resources(3))
    fresh = objective_of(weights, 4, point, clusters=clusters, block=40, highest=20, **tie)
    gradient, direction = np.empty_like(point), np.r_[random.normal(size=size - 300), np.zeros(300)]
    assert fresh(point, gradient) == (value := objective(point, gradient))
    exact = exact_pairs(objective)

    def formula(at):
        words, contexts, bias, signs = objective.parameters.split(at)
        parameters = words, contexts * (1 if signs is None else signs), bias
        return reference.far_objective(N, exact, *parameters, clusters, PENALTY, block=40)

    assert value == pytest.approx(formula(point), rel=1e-12)
    assert gradient @ direction == pytest.approx(reference.slope(formula, point, direction))
    plain = objective_of(weights, 4, point, clusters=clusters, block=40, **tie)
    plain(point, gradient)
    assert exact.sum() > exact_pairs(plain).sum() + 300 * 5


@pytest.mark.parametrize("weighting", ["none", "damped"])
@pytest.mark.parametrize("transposed", [False, True])
def test_the_carried_and_the_light_pairs_add_up_to_the_counts(tune, weighting, transposed):
    tune(PIECE_ENTRIES=3000)
    pairs = ev.token_pairs(topic_lines(1000, words=200), side="right", min_count=1)
    N, unit = pairs.matrix.toarray() ** (1 if weighting == "none" else 0.75), np.eye(200)
    form = Form(False, True, most_pairs=np.count_nonzero(N) / 4)
    counts = weigh(pairs.weights, weighting, 1, np.dtype(float), form, Resources(2))
    light = counts.light.product(transposed, unit, 2)
    assert len(counts.observed.rows[1]) == pytest.approx(np.count_nonzero(N) / 2, rel=0.05)
    assert np.allclose(light + counts.observed.times(unit, transposed), N.T if transposed else N)
    assert np.allclose(light.sum(axis=1), counts.light.sums[transposed])


@pytest.mark.parametrize("form", FORMS)
def test_every_pair_counts_where_the_far_field_is_drawn(random, form):
    N, weights, tie = skewed(random, form)
    clusters, own = clusters_of(random, 300, 10, 12), np.arange(300, dtype=np.int32)
    carried = Form(False, True, own, form == "symmetric", 4500)
    heavy = weigh(weights, "none", 1, np.dtype(float), carried, Resources(2)).observed.times(
        np.eye(300)
    )
    exact = (heavy > 0) | np.eye(300, dtype=bool)
    assert np.array_equal(heavy, N * (heavy > 0)) and heavy.sum() < 0.99 * N.sum()

    def formula(*parameters):
        return reference.far_objective(N, exact, *parameters, clusters, PENALTY, 1.3)

    far = {"clusters": clusters, "inflation": 1.3, "most_pairs": 4500}
    check(random, weights, 4, formula, reflexive=True, **far, **tie)


@pytest.mark.parametrize("form", FORMS)
def test_elsewhere_a_matrix_of_low_rank_stands_in_for_the_light_pairs(random, form):
    N, weights, tie = skewed(random, form)
    clusters, size = clusters_of(random, 300, 10, 12), 300 * 4 * (2 - len(tie))
    origin, point, direction = np.c_[random.normal(0, 0.5, (3, size)), np.zeros((3, 300))]
    objective = objective_of(weights, 4, origin, clusters=clusters, most_pairs=4500, **tie)
    value = objective(point, gradient := np.empty_like(point))

    heavy = objective.counts.observed.times(np.eye(300))
    sums = (light := N - heavy).sum(axis=1), light.sum(axis=0)
    rest = light - np.outer(*sums) / light.sum()
    by_row, by_column = (
        d[:, None] * x @ np.linalg.inv(x.T * d @ x) @ x.T
        for x, d in zip(objective.parameters.split(origin)[:2], sums, strict=True)
    )
    missed = (np.eye(300) - by_row) @ rest @ (np.eye(300) - by_column).T

    def formula(at, missed=missed):
        words, contexts, bias, signs = objective.parameters.split(at)
        contexts = contexts * (1 if signs is None else signs)
        whole = reference.far_objective(N, heavy > 0, words, contexts, bias, clusters, PENALTY)
        return whole - (missed * (words @ contexts.T)).sum()

    assert value == pytest.approx(formula(point), rel=1e-12)
    assert gradient @ direction == pytest.approx(reference.slope(formula, point, direction))
    shortfall = objective.normaliser.shortfall(objective.factors(point))
    assert shortfall == pytest.approx(formula(point, 0) - value) and abs(shortfall) > 0.1
