"""The recipes of docs/architecture.md, followed with nothing else changed."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

import exactvec as ev
from exactvec.matrices.weights import SparseWeights, Weights
from exactvec.objective.losses import LOSSES, Loss
from exactvec.objective.shards import Shard


class Ring(Weights):
    """Each key with the two beside it, as an operator."""

    shape = (120, 120)

    def times(self, x, threads):
        return np.roll(x, 1, axis=0) + np.roll(x, -1, axis=0)

    transposed_times = times

    def observed(self):
        return SparseWeights.from_scipy(self.times(np.eye(120), 1))


def test_a_new_form_of_matrix_is_fitted_with_a_far_field(tune):
    tune(FULL_LIMIT=50, EXACT_CONTEXTS=10, CLUSTERS=30)
    keys = list(map(str, range(120)))
    model = ev.fit(ev.Pairs(keys, keys, Ring(), "ring"), 30)
    assert "far field" in model.report.solved
    assert model.predict("60", topn=1)[0][0] in ("59", "61")


@dataclass(frozen=True)
class SquaresShard(Shard):
    def evaluate(self, rows, columns, grad_columns, threads):
        words, grad_words, _ = rows
        counts = sparse.csr_array(self.entries[::-1], (len(words), len(columns.vectors)))
        residuals = counts.toarray() - words @ columns.vectors.T
        grad_words[:], grad_columns.vectors[:] = residuals @ columns.vectors, residuals.T @ words
        grad_columns.bias[:] = 0
        return -np.square(residuals).sum() / 2


@dataclass(frozen=True)
class Squares(Loss):
    name, normalised = "least squares", False

    def shard_maker(self, column_sums, dtype):
        return SquaresShard

    def baseline(self, counts):
        return -np.square(counts.entries[2]).sum() / 2


def test_a_new_loss_is_a_method(monkeypatch, tmp_path):
    monkeypatch.setitem(LOSSES, "squares", Squares)
    N = np.random.default_rng(0).random((9, 7))
    N /= N.mean()
    options = {"method": "squares", "penalty": 0, "dtype": "float64", "tol": 1e-9, "max_iter": 999}
    ev.fit(ev.matrix_pairs(N), 2, **options).save(tmp_path / "model.npz")
    model, (u, s, vt) = ev.load(tmp_path / "model.npz"), np.linalg.svd(N)
    assert model.report.solved == "least squares"
    assert np.allclose(model.word_vectors @ model.context_vectors.T, u[:, :2] * s[:2] @ vt[:2])
