import numpy as np
import pytest

from exactvec import Embedding
from exactvec.objective.definition import Definition
from exactvec.solve.report import Report


@pytest.fixture
def plain():
    """Random vectors under the keys k0, k1, ..."""

    def make(count=60, dim=8, seed=0, dtype=np.float32):
        vectors = np.random.default_rng(seed).normal(size=(count, dim)).astype(dtype)
        return Embedding([f"k{i}" for i in range(count)], vectors)

    return make


@pytest.fixture
def whole():
    """A rectangular model with every field. Its last key and last context were in no pair."""
    random = np.random.default_rng(1)
    words, contexts = random.normal(size=(6, 3)), random.normal(size=(5, 3))
    words[-1] = contexts[-1] = 0
    columns = np.array([8.0, 4, 2, 1, 0])
    return Embedding(
        ["ana", "bo b", "<b>", "$x$", "7", "idle"],
        words,
        ["tea", "milk", "7", "jam", "unsold"],
        words,
        contexts,
        np.array([0.5, 0, -1, -2, -np.inf]),
        Definition("softmax", 1.5, "none", np.array([5.0, 4, 3, 2, 1, 0]), columns),
        Report(
            -20.0, 0.1, 2, 3, False, "levelled off", "full softmax", 15.0, history=[-30, -21, -20]
        ),
        {"version": "0.1.0", "input": {"kind": "matrix", "summary": {"rows": 6}}},
        words * (1 + 0.05 * random.normal(size=(9, 6, 3))),
    )
