"""Files from earlier releases still open. Never rewrite one: add a folder for a new version."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import exactvec as ev
from exactvec.solve.checkpoint import Checkpoint

FIRST = Path(__file__).parent / "stored" / "1"


def test_counts_open():
    pairs = ev.load_pairs(FIRST / "counts.npz")
    assert pairs.keys == ["milk", "sugar", "tea", "flour", "lemon"]
    assert pairs.matrix.toarray()[0].tolist() == [0, 8, 4, 2, 0]


@pytest.mark.parametrize(
    ("name", "expected"), [("dense", [[1, 2], [3, 0]]), ("walks", [[1, 2], [2, 1]])]
)
def test_the_other_forms_of_pairs_open(name, expected):
    assert np.allclose(ev.load_pairs(FIRST / f"{name}.npz").matrix @ np.eye(2), expected)


def test_a_model_opens_whole():
    model = ev.load(FIRST / "model.npz")
    assert np.array_equal(model.vectors, model.word_vectors + model.context_vectors)
    assert model.definition.row_sums.tolist() == [14, 14, 10, 6, 4]
    assert model.replicates.shape == (2, 5, 2)
    assert model.report.solved == "full softmax"
    assert model.provenance["input"]["summary"]["tokens read"] == 32
    assert model.predict("lemon", topn=1)[0][0] == "tea"


def test_a_checkpoint_resumes(tmp_path):
    folder = shutil.copytree(FIRST / "checkpoint", tmp_path / "checkpoint")
    saved = Checkpoint(folder).load("fitting").reached
    model = ev.fit(ev.load_pairs(FIRST / "counts.npz"), dim=2, checkpoint=folder)
    assert saved.iterations == 2
    assert model.report.history[:3] == saved.history
    assert model.report.objective > saved.history[-1]
