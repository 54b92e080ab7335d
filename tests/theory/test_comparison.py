import json

import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import block_diag
from scipy.sparse.linalg import aslinearoperator

import exactvec as ev
from exactvec.matrix.builder import as_weights
from exactvec.theory.result import paper_rho, pearson
from exactvec.theory.views import Banded


def two_communities(n):
    random = np.random.default_rng(0)
    sources = np.repeat(np.arange(n), 6)
    crossing = random.random(len(sources)) < 0.1
    targets = 2 * random.integers(0, n // 2, len(sources)) + (sources + crossing) % 2
    edges = sparse.csr_array((np.ones(len(sources)), (sources, targets)), (n, n))
    return edges + edges.T


def test_w_is_stationary_for_the_row_stochastic_matrix_and_signs_are_aligned():
    counts = two_communities(100).toarray()
    result = ev.compare(counts)
    P = counts / counts.sum(axis=1, keepdims=True)
    assert result.converged
    assert np.linalg.norm(ev.energy_and_gradient(P, result.w).grad_w) < 1e-6
    assert min(*result.rho.values(), *result.pearson.values()) > 0.9
    assert result.pearson["w_u"] == pytest.approx(np.corrcoef(result.w, result.u)[0, 1])
    assert "row-stochastic" in str(result).splitlines()[0]


def test_every_form_and_scale_of_p_gives_the_same_vectors():
    P = two_communities(100)
    expected = ev.compare(P)
    for form in (P.toarray() * 1e200, aslinearoperator(P), ev.matrix_pairs(P / 7)):
        for name, vector in ev.compare(form).vectors.items():
            np.testing.assert_allclose(vector, expected.vectors[name], atol=1e-5)


def test_a_sparse_p_past_the_crossover_gives_the_same_bytes_at_any_thread_count():
    one, three = (ev.compare(two_communities(4000), threads=threads) for threads in (1, 3))
    assert one.converged
    assert one.to_dict() == three.to_dict()
    assert one.w.tobytes() == three.w.tobytes()


def test_a_reordered_matrix_is_the_same_matrix():
    P = sparse.random_array((30, 30), density=0.1, random_state=0)
    banded = Banded(as_weights(P)).matrix
    np.testing.assert_allclose(banded @ np.eye(30), P.toarray())
    np.testing.assert_allclose(banded.T @ np.eye(30), P.toarray().T)


def test_the_spectral_normalisation_gives_norm_one():
    P = two_communities(40).toarray()
    result = ev.compare(P, "spectral")
    scaled = P / np.linalg.norm(P, 2)
    assert np.linalg.norm(ev.energy_and_gradient(scaled, result.w).grad_w) < 1e-6
    assert [bound.applies for bound in result.bounds] == [False, False, True]


def test_the_papers_rho_is_not_pearsons():
    a = np.array([1.0, 2, 3])
    assert pearson(a, a) == pytest.approx(1)
    assert paper_rho(a, a) == pytest.approx(2 / 14)
    assert pearson(a, np.full(3, 0.1)) is None


@pytest.mark.parametrize(
    ("P", "normalize", "said"),
    [
        (block_diag(np.ones((4, 4)), np.ones((4, 4))), "rows", "no maximum"),
        ([[5, 2], [2, 7]], "none", "w is not defined"),
        (np.roll(np.eye(3), 1, axis=1), "rows", "complex"),
        ([[0, 1], [1, 0]], "rows", "negative"),
        (np.eye(3) + 0.3, "rows", "repeated"),
        (block_diag([[2, 1], [1, 2]], [[0]]), "rows", "all zero"),
        (np.pad(np.zeros((9, 9)), (1, 0), constant_values=1), "rows", "frequencies alone"),
    ],
)
def test_hard_cases_are_explained_in_every_display(P, normalize, said):
    result = ev.compare(P, normalize)
    for display in (
        str(result),
        result._repr_html_(),
        json.dumps(result.to_dict(), allow_nan=False),
    ):
        assert said in display
    assert len(result.plot().axes[0].lines) == len(result.vectors)


def test_an_unbounded_energy_has_no_correlations_for_w():
    result = ev.compare([[5, 2], [2, 7]], "none")
    assert not result.converged
    assert result.rho["w_u"] is result.pearson["w_w_hat"] is None


@pytest.mark.parametrize(
    ("P", "message"),
    [
        (np.ones((2, 3)), r"square.*\(2, 3\)"),
        ([[1]], r"\(1, 1\)"),
        (np.ones((0, 0)), r"\(0, 0\)"),
        ([[1, 1], [-1, 1]], r"P\[1, 0\]"),
        ([[1, np.nan], [1, 1]], r"P\[0, 1\]"),
        (ev.matrix_pairs(np.eye(2), ["a", "b"], ["b", "a"]), "'a' meets column 'b'"),
    ],
)
def test_a_bad_p_is_named(P, message):
    with pytest.raises(ev.InputError, match=message):
        ev.compare(P)


def test_the_command_prints_json_and_draws_the_overlay(cli, tmp_path):
    points = np.random.default_rng(0).normal(size=(40, 2)) + np.repeat([[0], [3]], 20, axis=0)
    np.save(tmp_path / "points.npy", points)
    printed = cli("compare", "points", "points.npy", "--json", "--plot", "overlay.svg").stdout
    assert json.loads(printed) == ev.compare(ev.point_pairs(points)).to_dict()
    assert "second order" in (tmp_path / "overlay.svg").read_text(encoding="utf-8")
