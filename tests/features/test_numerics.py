"""The ridge regression, the encoding and the operator, against their dense formulas."""

import numpy as np
import pytest
from scipy import sparse

import reference
from exactvec.features.encoding import Encoding, FeatureTable
from exactvec.features.tuning import LARGEST_FEATURE
from exactvec.graph import tuning
from exactvec.graph.weights import Balance, FeatureWeights
from exactvec.linalg.ridge import Ridge
from exactvec.linalg.sparse import TwoSided
from exactvec.matrices.walks import WalkWeights
from exactvec.matrices.weights import SparseWeights
from exactvec.objective.counts import Form, weigh
from exactvec.objective.definition import Definition
from exactvec.objective.objective import Objective
from exactvec.support.csr import Csr
from exactvec.support.resources import Resources


def sparse_values(random, rows, columns, share):
    return random.random((rows, columns)) * (random.random((rows, columns)) < share)


def ridge_on(features, weights, threads=1):
    rows = sparse.csr_array(features.astype(np.float32))
    return Ridge(
        TwoSided(Csr.from_scipy(rows), features.shape[1], Resources(threads)), weights, 0.5
    )


@pytest.mark.parametrize(
    ("rows", "columns", "dim"), [(1, 1, 1), (21, 97, 5), (257, 21, 33), (95, 95, 70)]
)
def test_the_ridge_matches_a_dense_solve(random, tune, rows, columns, dim):
    features, weights = sparse_values(random, rows, columns, 0.1), random.random(rows)
    weights[1::7] = 0
    targets = random.normal(3, 1, (rows, dim))
    centre = weights @ targets / weights.sum()
    weighted = features.T * weights
    effects = np.linalg.solve(
        weighted @ features + 0.5 * np.eye(columns), weighted @ (targets - centre)
    )

    usual = ridge_on(features, weights).solve(targets)
    assert (
        np.allclose(usual[0], centre)
        and np.linalg.norm(usual[1] - effects) <= 0.1 * np.linalg.norm(effects) + 1e-6
    )
    assert np.array_equal(ridge_on(features, weights, 3).solve(targets)[1], usual[1])
    tune(RIDGE_STEPS=60)
    assert np.allclose(ridge_on(features, weights).solve(targets)[1], effects, atol=1e-5)


def test_agreement_is_judged_on_held_out_rows(random):
    features, weights = sparse_values(random, 600, 40, 0.1), np.ones(600)
    assert ridge_on(features, weights).agreement(features @ random.normal(size=(40, 8))) > 0.8
    # A feature for each row would fit any targets, but predicts none.
    assert (
        ridge_on(np.c_[features, np.eye(600)], weights).agreement(random.normal(size=(600, 8))) < 0
    )


def encoded(values):
    rows = sparse.csr_array(values)
    table = FeatureTable(list(map(str, range(values.shape[1]))), Csr.from_scipy(rows))
    return Encoding.fitted(table).encode(table).toarray()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_measurements_are_standardised_and_tags_only_scaled(random, scale):
    tag, height = 7.0 * (random.random(200) < 0.2), random.uniform(150, 190, 200)
    height[:5] = 0.0, 0.0, 170, 170, 170
    z = np.clip((height - height.mean()) / height.std(), -4, 4)
    expected = np.c_[tag / 7, np.maximum(z, 0), np.ones(200), np.maximum(-z, 0)]
    assert np.allclose(encoded(scale * np.c_[tag, height, np.full(200, 3)]), expected)


@pytest.mark.filterwarnings("error")
def test_stray_values_leave_the_others_as_they_were(random):
    values = random.normal(size=(200, 3))
    strays = np.diag([999_999, -1e300, 1e12])
    found = encoded(np.r_[values, strays + values.mean(axis=0), [[1e3, 1e3, 1e3]]])
    assert np.allclose(found[:200], encoded(values), atol=0.05)
    assert found.max() == LARGEST_FEATURE


def reciprocals(values):
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)


def operator_and_formula(random, nodes, directed, window=3, share=0.6):
    """Some nodes have no edge, some no features, and one neither."""
    edges, own = (
        sparse_values(random, nodes, nodes, 3 / nodes),
        sparse_values(random, nodes, 7, 0.2),
    )
    edges[:3] = edges[:, :3] = own[0] = 0
    edges = edges if directed else edges + edges.T
    own *= reciprocals(own.sum(axis=1))[:, None]
    walks = WalkWeights(SparseWeights.from_scipy(sparse.csr_array(edges)), window, directed)
    balance = Balance(share, tuning.FEATURE_ROW_SUM, tuning.FEATURE_DEGREE_POWER, 2)
    weights = FeatureWeights(walks, SparseWeights.from_scipy(sparse.csr_array(own)), balance)

    both = edges + edges.T
    step = both * reciprocals(both.sum(axis=1))[:, None]
    halves = [walks.matrix @ np.eye(nodes), (np.eye(nodes) + step + step @ step) @ own]
    sums = np.stack([half.sum(axis=1) for half in halves])
    shares = (sums > 0) * np.array([[1 - share], [share]])
    totals = tuning.FEATURE_ROW_SUM * (1 + (both > 0).sum(axis=1)) ** tuning.FEATURE_DEGREE_POWER
    factors = shares * reciprocals(shares.sum(axis=0)) * totals * reciprocals(sums)
    return weights, np.hstack(
        [half * by[:, None] for half, by in zip(halves, factors, strict=True)]
    )


@pytest.mark.parametrize("nodes", [21, 97, 257])
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(("dtype", "error"), [("float32", 1e-5), ("float64", 1e-12)])
def test_both_products_match_the_formula_at_any_thread_count(random, nodes, directed, dtype, error):
    weights, formula = operator_and_formula(random, nodes, directed)
    for product, matrix in (weights.times, formula), (weights.transposed_times, formula.T):
        x = random.normal(size=(matrix.shape[1], 5)).astype(dtype)
        before, found = x.copy(), product(x, 1)
        assert reference.relative_error(found, matrix @ x) < error
        assert np.array_equal(product(x, 3), found) and np.array_equal(x, before)


@pytest.mark.parametrize("directed", [False, True])
def test_the_objectives_gradient_matches_finite_differences(random, directed):
    weights, formula = operator_and_formula(random, 41, directed)
    counts = weigh(
        weights, "none", 1, np.dtype(float), Form(True, False, None, False, np.inf), Resources(2)
    )
    definition = Definition("softmax", 0.7, "none", counts.row_sums, counts.column_sums)
    point = random.normal(0, 0.5, sum(formula.shape) * 4 + formula.shape[1])
    objective = Objective(counts, definition, definition.parameters(4), point, Resources(2))

    def expected(at):
        words, contexts, bias, _ = objective.parameters.split(at)
        used = formula.any(axis=0)
        unused = reference.penalty_term(0.7, words[:0], contexts[~used])
        return (
            reference.softmax_objective(formula[:, used], words, contexts[used], bias[used], 0.7)
            - unused
        )

    gradient = np.empty_like(point)
    assert objective(point, gradient) == pytest.approx(expected(point), rel=1e-12)
    for part in range(3):
        direction = np.zeros_like(point)
        piece = objective.parameters.split(direction)[part]
        piece[:] = random.normal(size=piece.shape)
        assert gradient @ direction == pytest.approx(
            reference.slope(expected, point, direction), rel=1e-6
        )
