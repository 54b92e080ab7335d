import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from scipy.special import logsumexp

import exactvec as ev
from exactvec.theory.energy import interpolation_is_cheaper
from exactvec.theory.expansion import expansion, second_order_energy
from exactvec.theory.paper.examples import expansion_errors

FORMS = [np.asarray, sparse.csr_array, aslinearoperator, ev.matrix_pairs]
SHAPES = [((), "blocked"), ((), "interpolated"), ((1,), "interpolated"), ((3,), "auto")]


def plain_energy(P, w, v):
    logits = w.reshape(len(w), -1) @ v.reshape(len(v), -1).T
    return (P * logits).sum() - logsumexp(logits, axis=1).sum()


def problem(n, m, tail=()):
    random = np.random.default_rng(0)
    return random.random((n, m)), random.normal(size=(n, *tail)), random.normal(size=(m, *tail))


def finite_differences(function, x):
    steps = 1e-6 * np.eye(x.size).reshape(-1, *x.shape)
    return np.reshape([(function(x + h) - function(x - h)) / 2e-6 for h in steps], x.shape)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("tail", "algorithm"), SHAPES)
def test_untied_energy_and_gradients_match_the_formula(form, tail, algorithm):
    P, w, v = problem(7, 11, tail)
    found = ev.energy_and_gradient(form(P), w, v, algorithm=algorithm)
    assert found.value == pytest.approx(plain_energy(P, w, v), rel=1e-13)
    assert ev.energy(form(P), w, v, algorithm=algorithm) == pytest.approx(found.value, rel=1e-14)
    of_w = finite_differences(lambda x: plain_energy(P, x, v), w)
    of_v = finite_differences(lambda x: plain_energy(P, w, x), v)
    for gradient, expected in (found.grad_w, of_w), (found.grad_v, of_v):
        assert (gradient.shape, gradient.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_allclose(gradient, expected, atol=1e-7)


@pytest.mark.parametrize(("tail", "algorithm"), SHAPES)
def test_the_tied_gradient_covers_both_parts_that_w_plays(tail, algorithm):
    P, w, _ = problem(9, 9, tail)
    found = ev.energy_and_gradient(P, w, algorithm=algorithm)
    expected = finite_differences(lambda x: plain_energy(P, x, x), w)
    np.testing.assert_allclose(found.grad_w, expected, atol=1e-7)
    assert found.grad_v is None


@pytest.mark.parametrize("algorithm", ["blocked", "interpolated"])
def test_float32_stays_float32_and_anything_else_is_float64(algorithm):
    P, w, v = problem(7, 11)
    single = w.astype(np.float32), v.astype(np.float32)
    found = ev.energy_and_gradient(P, *single, algorithm=algorithm)
    assert found.grad_w.dtype == found.grad_v.dtype == np.float32
    assert found.value == pytest.approx(plain_energy(P, w, v), rel=1e-5)
    assert ev.log_partition(*single, algorithm=algorithm).dtype == np.float32
    assert ev.log_partition(single[0], v, algorithm=algorithm).dtype == np.float64


@pytest.mark.parametrize("algorithm", ["blocked", "interpolated"])
def test_strided_read_only_and_whole_number_arrays_are_accepted(algorithm):
    w, v = np.arange(-6.0, 6)[::2], np.array([3, 0, 1], np.uint8)
    w.flags.writeable = False
    expected = logsumexp(np.outer(w, v), axis=1)
    np.testing.assert_allclose(ev.log_partition(w, v, algorithm=algorithm), expected, atol=1e-13)


def test_an_operator_that_returns_its_argument_does_not_change_w():
    w = np.array([0.5, -1.0])
    identity = LinearOperator((2, 2), np.asarray, np.asarray, np.asarray, float, np.asarray)
    ev.energy_and_gradient(identity, w)
    assert w.tolist() == [0.5, -1.0]


def test_interpolation_is_chosen_only_where_it_is_cheaper():
    w = np.random.default_rng(0).normal(size=(100_000, 1))
    assert interpolation_is_cheaper(w, w)
    assert not interpolation_is_cheaper(w[:100], w[:100])
    assert not interpolation_is_cheaper(w, w[:3])
    assert not interpolation_is_cheaper(w[:3000] * 1e30, w[:3000])
    assert not interpolation_is_cheaper(w.reshape(-1, 2), w.reshape(-1, 2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1, -2], [0, 1]], [1, 2]), r"P\[0, 1\]"),
        ((sparse.csr_array([[1, 0], [np.nan, 1]]), [1, 2]), r"P\[1, 0\]"),
        ((np.ones((2, 3)), [1, 2]), r"\(2, 3\)"),
        ((np.ones((0, 0)), [1, 2]), r"\(0, 0\)"),
        ((np.ones(2), [1, 2]), r"\(2,\)"),
        ((np.eye(2), [1, np.nan]), "row 1 of w holds nan"),
        ((np.eye(2), [1, 2], [-np.inf, 0]), "row 0 of v holds -inf"),
        ((np.eye(2), [1j, 2]), "real numbers"),
        ((np.eye(2), []), r"\(0,\)"),
        ((np.eye(2), np.ones((2, 2)), [1, 2]), "dimension 2, but v has 1"),
        ((np.eye(2), np.float32([1e30, 0])), "overflow float32"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ev.InputError, match=message):
        ev.energy(*arguments)


def test_interpolation_is_refused_past_one_dimension():
    with pytest.raises(ev.InputError, match="d = 2"):
        ev.log_partition(np.ones((3, 2)), algorithm="interpolated")


def test_the_expansion_errs_as_1_over_n_printed_and_1_over_n_squared_corrected():
    orders = np.log2(expansion_errors(256) / expansion_errors(512))
    np.testing.assert_allclose(orders, [1, 2], atol=0.02)


def test_the_corrected_expansion_is_the_taylor_series_in_any_dimension():
    P, w, v = problem(7, 11, (3,))

    def error(scale):
        return expansion(P, scale * w, v, corrected=True) - plain_energy(P, scale * w, v)

    assert error(2e-3) / error(1e-3) == pytest.approx(8, rel=0.05)


def test_the_second_order_energy_is_the_papers_formula_3():
    P, w, _ = problem(9, 9)
    expected = w @ P @ w - w.sum() ** 2 / 9 - (w @ w) ** 2 / 18 - 9 * np.log(9)
    assert second_order_energy(P, w) == pytest.approx(expected, rel=1e-14)
