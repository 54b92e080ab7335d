import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag
from scipy.special import softmax

import exactvec as ev
from exactvec.theory.bounds import norm_bounds
from exactvec.theory.comparison import ridge_energy
from exactvec.theory.maximum import maximize_energy
from exactvec.theory.paper.examples import two_by_two_matrix
from exactvec.theory.spectral import second_order_maximizer

SEEDS, SIZES, DIMS = st.integers(0, 2**32), st.integers(2, 20), st.integers(1, 2)


def stochastic(matrix):
    return matrix / matrix.sum(axis=1, keepdims=True)


def cliques(*sizes):
    return stochastic(block_diag(*[np.ones((size, size)) for size in sizes]))


def clusters(seed, n, strength):
    """Row-stochastic, and nearly symmetric under swapping its halves, so w has a mean near 0."""
    half = np.arange(n) % 2
    noise = np.random.default_rng(seed).uniform(1, 1.2, (n, n))
    return stochastic(noise * (1 + strength * np.equal.outer(half, half)))


def bounds_of(P, dim):
    w = maximize_energy(P, dim, max_iter=300).w
    return norm_bounds(P, w, second_order_maximizer(P, dim).w)


@pytest.mark.parametrize("epsilon", [1e-4, 0.01, 0.1, 0.4])
@pytest.mark.parametrize("start", ["spectral", "random", [0.3, 0.1]])
def test_the_two_by_two_peak_matches_its_closed_form(epsilon, start):
    found = maximize_energy(two_by_two_matrix(epsilon), start=start, tol=1e-13)
    a = np.sqrt(np.log((1 - epsilon) / epsilon) / 2)
    assert found.converged
    np.testing.assert_allclose(np.sort(found.w), [-a, a], rtol=0, atol=1e-8)


def test_the_untied_maximum_at_full_rank_reproduces_p():
    P = stochastic(np.random.default_rng(0).uniform(0.2, 1, (4, 6)))
    for start in ("spectral", "random"):
        found = maximize_energy(P, 4, tied=False, start=start, tol=1e-9)
        assert found.converged
        np.testing.assert_allclose(softmax(found.w @ found.v.T, axis=1), P, atol=1e-7)


@pytest.mark.parametrize(
    "P", [cliques(5, 5), cliques(3, 40), cliques(4, 4, 4), np.eye(2), np.eye(30)]
)
@pytest.mark.parametrize("start", ["spectral", "random"])
@pytest.mark.parametrize(("dim", "tied"), [(1, True), (2, True), (1, False)])
def test_a_supremum_that_is_never_reached_is_not_convergence(P, start, dim, tied):
    found = maximize_energy(P, dim, tied=tied, start=start)
    assert not found.converged
    assert found.stop_reason.startswith("no maximum")


@pytest.mark.parametrize(
    ("P", "tied"),
    [
        (np.array([[5, 2], [2, 7]]), True),
        (np.diag([1.5, 0.1, 0.1]), True),
        (0.9 * clusters(0, 6, 1), False),
    ],
)
def test_an_unbounded_energy_is_recognised(P, tied):
    found = maximize_energy(P, tied=tied)
    assert found.unbounded
    assert not found.converged


def test_zero_is_stationary_but_is_not_taken_for_a_maximum():
    P = clusters(0, 10, 3)
    assert np.abs(ev.energy_and_gradient(P, np.zeros(10)).grad_w).max() == 0
    found = maximize_energy(P, start=np.zeros(10))
    assert found.converged
    assert found.value == pytest.approx(maximize_energy(P).value)


def test_there_are_local_maxima():
    ring = np.roll(np.eye(100), 1, axis=1)
    P = (ring + ring.T + 2 * np.eye(100)) / 4
    spectral, random = (maximize_energy(P, start=start) for start in ("spectral", "random"))
    assert spectral.converged
    assert random.converged
    assert spectral.value > random.value + 0.1


def test_frequency_alone_gains_n_times_its_divergence_from_uniform():
    P = stochastic(np.random.default_rng(0).random((8, 8)) * np.arange(1, 9))
    q, t = P.mean(axis=0), 1000
    limit = -8 * np.log(8) + 8 * (q * np.log(8 * q)).sum()
    assert ridge_energy(P.sum(axis=0)) == pytest.approx(limit)
    assert ev.energy(P, t + np.log(q) / t) == pytest.approx(limit, abs=1e-4)


def test_the_limit_on_iterations_is_not_convergence():
    found = maximize_energy(clusters(0, 10, 3), start="random", max_iter=2)
    assert (found.iterations, found.converged) == (2, False)


@given(SEEDS, SIZES, DIMS, st.floats(0.1, 0.999))
def test_theorem_2_2_and_the_second_order_bound_hold_below_norm_one(seed, n, dim, norm):
    P = np.random.default_rng(seed).random((n, n)) ** 8 + np.eye(n)
    generic, _, second_order = bounds_of(P * norm / np.linalg.norm(P, 2), dim)
    assert generic.limit == pytest.approx(np.sqrt(n * np.log(n) / (1 - norm)))
    for bound in (generic, second_order):
        assert bound.applies
        assert bound.norm <= bound.limit


@given(SEEDS, st.integers(2, 10), st.floats(2, 10))
def test_theorem_2_3_holds_where_theorem_2_2_never_applies(seed, half, strength):
    generic, row_stochastic, _ = bounds_of(clusters(seed, 2 * half, strength), 1)
    assert not generic.applies
    assert row_stochastic.applies
    assert 0 < row_stochastic.norm <= row_stochastic.limit


def test_theorem_2_3_says_which_hypothesis_fails():
    P, w = clusters(0, 6, 3), np.array([1.0, -1] * 3)
    cases = {"row-stochastic": (P / 2, w), "not below 1": (np.eye(6), w), "above": (P, w + 1)}
    for reason, (matrix, vector) in cases.items():
        bound = norm_bounds(matrix, vector, vector)[1]
        assert not bound.applies
        assert reason in bound.reason


def test_the_proof_of_theorem_2_3_needs_a_weaker_constant_than_it_prints():
    s = np.linspace(0, 0.999, 1000)
    x = (1 - s) / 3
    quotient = x**2 + s * x * np.sqrt(1 - x**2) + s * (1 - x**2)
    assert (quotient > 0.2 + 0.8 * s).any()
    assert (quotient <= (1 + 2 * s) / 3).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": "zero"}, "spectral, random"),
        ({"start": [1, 2, 3]}, r"\(2, 2\)"),
        ({"start": [1, 2], "dim": 2}, "dimension 1"),
        ({"start": [1, 2], "tied": False}, "pair"),
        ({"dim": 3}, "limit is 2"),
    ],
)
def test_a_wrong_start_or_dimension_is_refused(options, message):
    with pytest.raises(ev.InputError, match=message):
        maximize_energy(two_by_two_matrix(0.1), **options)
