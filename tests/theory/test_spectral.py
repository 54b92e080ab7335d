import numpy as np
import pytest
from scipy import linalg, optimize, sparse
from scipy.sparse.linalg import aslinearoperator

import exactvec as ev
from exactvec.matrix.builder import as_weights
from exactvec.theory import krylov
from exactvec.theory.expansion import expansion, second_order_energy
from exactvec.theory.spectral import (
    leading_eigenvector,
    operator_norm,
    second_order_maximizer,
    singular_vectors,
)

# Small matrices are solved whole, and the others by the Krylov method.
SIZES = pytest.mark.parametrize("n", [12, 150])


def kernel(n):
    return ev.point_pairs(np.random.default_rng(0).normal(size=(n, 3)) * [3, 2, 1]).matrix


def ring(n):
    return np.roll(np.eye(n), 1, axis=1)


def blocks(pattern, n):
    """The eigenvalues of `pattern`, and zeros."""
    size = n // len(pattern)
    return np.kron(pattern, np.full((size, size), 1 / size))


@SIZES
@pytest.mark.parametrize("dim", [1, 3])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, aslinearoperator])
def test_w_hat_is_the_top_eigenvector_of_the_symmetric_part(n, dim, form):
    P = kernel(n)
    values, vectors = np.linalg.eigh((P + P.T) / 2 - 1 / n)
    expected = vectors[:, -dim:] * np.sqrt(n * values[-dim:])
    w_hat = second_order_maximizer(form(P), dim).w.reshape(n, dim)
    np.testing.assert_allclose(w_hat @ w_hat.T, expected @ expected.T, atol=1e-8)
    gain = second_order_energy(P, w_hat) + n * np.log(n)
    assert gain == pytest.approx(n * (values[-dim:] ** 2).sum() / 2)


def test_a_general_optimiser_finds_the_closed_form_maximum_of_3():
    P, start = kernel(12), np.random.default_rng(1).normal(size=12)
    found = optimize.minimize(lambda w: -second_order_energy(P, w), start)
    assert -found.fun == pytest.approx(second_order_energy(P, second_order_maximizer(P).w))


def test_w_hat_is_zero_where_no_eigenvalue_is_positive():
    found = second_order_maximizer([[0, 0.9], [0.9, 0]])
    assert not found.w.any()
    assert "not positive" in found.caveat


@SIZES
def test_u_is_the_first_diffusion_coordinate_shifted_and_is_not_w_hat(n):
    P = kernel(n)
    values, vectors = np.linalg.eig(P)
    second = np.argsort(values.real)[-2]
    value, phi = values[second].real, vectors[:, second].real
    expected = phi - phi.mean() / value
    expected *= np.sqrt(value * n) / np.linalg.norm(expected)
    u = leading_eigenvector(P).w
    np.testing.assert_allclose(u * np.sign(u @ expected), expected, atol=1e-8)
    assert np.abs(np.abs(u) - np.abs(second_order_maximizer(P).w)).max() > 0.01


@SIZES
@pytest.mark.parametrize(
    ("pattern", "fault"),
    [
        (ring(3), "complex"),
        (ring(2), "negative"),
        (np.eye(3) * 0.7 + 0.1, "repeated"),
        (np.array([[0.9, 0.1], [0.9, 0.1]]), "zero"),
    ],
)
def test_u_is_not_defined_unless_its_eigenvalue_is_positive_and_simple(n, pattern, fault):
    found = leading_eigenvector(blocks(pattern, n))
    assert found.w is None
    assert fault in found.caveat


def test_a_double_eigenvalue_amid_a_full_spectrum_is_seen():
    P = (ring(80) + ring(80).T + 2 * np.eye(80)) / 4
    assert "repeated" in leading_eigenvector(P).caveat
    assert "repeated" in second_order_maximizer(P).caveat


@SIZES
def test_singular_vectors_maximise_the_untied_expansion(n):
    P = kernel(n + 5)[:n]
    left, values, right = np.linalg.svd(P - 1 / (n + 5))
    found = singular_vectors(P, 2)
    expected = (n + 5) * (left[:, :2] * values[:2]) @ right[:2]
    np.testing.assert_allclose(found.w @ found.v.T, expected, atol=1e-7)
    best = expansion(P, found.w, found.v)
    assert all(expansion(P, scale * found.w, found.v) < best for scale in (0.99, 1.01))


@SIZES
def test_operator_norms_match_the_dense_ones(n):
    P = kernel(n)
    restricted = P @ linalg.null_space(np.ones((1, n)))
    assert operator_norm(as_weights(P), 1).value == pytest.approx(np.linalg.norm(P, 2), 1e-10)
    assert operator_norm(as_weights(P), 1, True).value == pytest.approx(linalg.norm(restricted, 2))


def test_a_tiny_gap_ends_at_the_work_limit_and_says_so(monkeypatch):
    monkeypatch.setattr(krylov, "step_limit", lambda n: 30)
    path = sparse.diags_array([0.25, 0.5, 0.25], offsets=[-1, 0, 1], shape=(3000, 3000))
    found = second_order_maximizer(path)
    assert not found.converged
    assert "work limit" in found.caveat
    assert 0.99 < found.values[0] < 1
