"""Files from earlier releases still open. Never rewrite one: add a folder for a new version."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import exactvec as ev
import reference
from exactvec.objective.parameters import Free
from exactvec.solve.checkpoint import Checkpoint

FIRST = Path(__file__).parent / "stored" / "1"
SECOND, THIRD, FOURTH, FIFTH = map(FIRST.with_name, "2345")


@pytest.fixture
def unbounded_penalty(tune):
    """The default penalty as it was up to 0.3.0, so that a checkpoint's last value still holds."""
    tune(PRIOR_PENALTY=np.inf)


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


def test_a_checkpoint_resumes(tmp_path, unbounded_penalty):
    folder = shutil.copytree(FIRST / "checkpoint", tmp_path / "checkpoint")
    saved = Checkpoint(folder).load("fitting").state
    model = ev.fit(ev.load_pairs(FIRST / "counts.npz"), dim=2, checkpoint=folder)
    assert saved.iterations == 2
    assert model.report.history[:3] == saved.history
    assert model.report.objective > saved.history[-1]


def resumed(folder, tmp_path):
    """The state that was saved, and the fit that carries on from it."""
    copy = shutil.copytree(folder, tmp_path / "checkpoint")
    saved = Checkpoint(copy).load("fitting").state
    return saved, ev.fit(ev.load_pairs(FIRST / "groups.npz"), dim=2, checkpoint=copy)


def test_a_checkpoint_of_the_first_far_field_is_evaluated_again_and_resumes(tmp_path, tune):
    tune(FULL_LIMIT=20, EXACT_CONTEXTS=4, CLUSTERS=3, BLOCK_TERMS_A_PAIR=0)
    saved, model = resumed(FIRST / "far-checkpoint", tmp_path)
    counts = ev.load_pairs(FIRST / "groups.npz").matrix
    counts, definition = counts / model.definition.unit, model.definition
    words, contexts, bias = Free(30, 2, 30).split(saved.point.astype(float))[:3]
    exact, penalty = (counts > 0) | np.eye(30, dtype=bool), definition.penalty / definition.unit
    clusters = np.load(FIRST / "far-checkpoint" / "exactvec-checkpoint-fitting.npz")["clusters"]
    now = reference.far_objective(counts, exact, words, contexts, bias, clusters, penalty)
    assert model.report.history[:2] == [definition.unit * value for value in saved.history[:2]]
    assert model.report.history[2] == pytest.approx(definition.unit * now, rel=1e-6)
    assert model.report.objective > model.report.history[2]


def test_a_model_of_the_first_far_field_still_embeds_new_rows():
    model, pairs = ev.load(FIRST / "far-model.npz"), ev.load_pairs(FIRST / "groups.npz")
    assert (model.report.rough_iterations, model.definition.clusters.max()) == (0, 2)
    assert np.corrcoef(model.embed(pairs).vectors.ravel(), model.vectors.ravel())[0, 1] > 0.98


def test_a_model_of_the_second_version_opens():
    report = ev.load(SECOND / "model.npz").report
    assert (report.rough_iterations, report.iterations, len(report.history)) == (12, 16, 17)


def test_a_checkpoint_of_rough_iterations_resumes_and_ends_on_the_full_softmax(
    tmp_path, rough_start, unbounded_penalty
):
    saved, model = resumed(SECOND / "checkpoint", tmp_path)
    assert np.allclose(model.report.history[:3], model.definition.unit * np.array(saved.history))
    assert model.report.solved == "full softmax"
    assert 2 < model.report.rough_iterations < model.report.iterations


@pytest.mark.parametrize(
    "path", [FIRST / "model.npz", FIRST / "far-model.npz", SECOND / "model.npz"]
)
def test_an_older_model_is_a_start_and_hands_on_its_rule_for_vectors(path, tmp_path):
    old = ev.load(path)
    pairs = ev.load_pairs(FIRST / ("counts.npz" if len(old) == 5 else "groups.npz"))
    ev.fit(pairs, start=old, max_iter=1).save(tmp_path / "new.npz")
    new = ev.load(tmp_path / "new.npz")
    added = new.context_vectors if old.provenance["input"]["kind"] != "matrix" else 0
    assert np.allclose(new.vectors, new.word_vectors + added, atol=1e-6)
    assert np.corrcoef(new.vectors.ravel(), old.vectors.ravel())[0, 1] > 0.9
    embedded = old.embed(pairs)
    assert np.array_equal(embedded.vectors, embedded.word_vectors)


def test_a_checkpoint_of_two_matrices_carries_on_so_on_a_symmetric_input(tmp_path):
    folder = shutil.copytree(FIRST / "checkpoint", tmp_path / "checkpoint")
    pairs = ev.load_pairs(FIRST / "counts.npz")
    model = ev.fit(pairs, dim=2, checkpoint=folder)
    parts = model.word_vectors, model.context_vectors, model.bias, model.definition.penalty
    assert pairs.weights.symmetric and model.definition.signs is None
    assert model.report.objective == pytest.approx(
        reference.softmax_objective(pairs.matrix.toarray(), *parts), rel=1e-5
    )


def test_a_model_of_the_third_version_opens_whole():
    model = ev.load(THIRD / "model.npz")
    assert set(model.definition.signs) == {1, -1}
    assert np.array_equal(model.context_vectors, model.word_vectors * model.definition.signs)
    x = (model.word_vectors - model.readout.centre) @ model.readout.matrix
    assert np.allclose(
        model.vectors, x / np.linalg.norm(x, axis=1, keepdims=True) ** 0.5, atol=1e-5
    )
    assert model.report.true_objective != model.report.objective and model.definition.inflation != 1


def test_a_checkpoint_of_the_third_version_resumes(tmp_path, tune):
    tune(FULL_LIMIT=20, EXACT_CONTEXTS=4, CLUSTERS=3, WHOLE_MEMORY_NUMBERS=0)
    folder = shutil.copytree(THIRD / "checkpoint", tmp_path / "checkpoint")
    saved = Checkpoint(folder).load("fitting")
    model = ev.fit(ev.load_pairs(THIRD / "counts.npz"), dim=3, checkpoint=folder)
    assert saved.state.iterations == 2 and saved.outdated
    assert model.report.history[:2] == saved.state.history[:2]
    assert np.array_equal(model.definition.signs, saved.signs) and model.report.iterations > 2


def test_a_model_of_text_keeps_its_phrases_and_subwords():
    model = ev.load(FOURTH / "text.npz")
    assert model.tokenize("New York") == ["new_york"]
    assert np.allclose(model.infer("walker"), [1.36179, -0.51888, -0.03525], atol=1e-4)


def test_a_model_of_a_log_recommends_as_it_did():
    model = ev.load(FOURTH / "log.npz")
    assert dict(model.recommend("u0", 2)) == pytest.approx({"a0": 0.26822, "a4": 0.05229}, abs=1e-4)
    assert model.recommend(items=["b1"], topn=1, allowed=["a4", "b4"])[0][0] == "b4"


def test_the_pairs_of_a_log_keep_its_values_times_and_features():
    pairs = ev.load_pairs(FOURTH / "log-pairs.npz")
    histories = pairs.histories
    assert histories.is_ordered and np.ptp(histories.rows.data) > 0
    assert ev.fit(pairs, 2).most_similar("a4", topn=1)[0][0].startswith("a")


def test_a_model_of_a_graph_with_features_places_a_new_node():
    model = ev.load(FOURTH / "graph.npz")
    new = model.embed(ev.graph_pairs([], features={"new": {"side": 1.0}}))
    assert all(int(node) >= 20 for node, _ in model.most_similar(new["new"]))


def test_a_checkpoint_whose_files_are_marked_resumes(tmp_path, unbounded_penalty):
    folder = shutil.copytree(FOURTH / "checkpoint", tmp_path / "checkpoint")
    saved = Checkpoint(folder).load("fitting").state
    model = ev.fit(ev.load_pairs(FOURTH / "graph-pairs.npz"), 3, checkpoint=folder)
    assert saved.iterations == 2 and model.report.history[:2] == saved.history[:2]
    assert model.report.history[2] == pytest.approx(saved.history[2], rel=1e-7)


def test_an_older_checkpoint_resumes_under_todays_default_penalty(tmp_path):
    folder = shutil.copytree(FOURTH / "checkpoint", tmp_path / "checkpoint")
    pairs = ev.load_pairs(FOURTH / "graph-pairs.npz")
    model, fresh = ev.fit(pairs, 3, checkpoint=folder), ev.fit(pairs, 3)
    assert model.definition.penalty == fresh.definition.penalty
    assert model.report.objective == pytest.approx(fresh.report.objective, rel=1e-3)


def test_a_model_with_a_block_and_highest_logits_opens_whole():
    model, pairs = ev.load(FIFTH / "model.npz"), ev.load_pairs(THIRD / "counts.npz")
    assert (model.definition.block, model.definition.highest) == (15, 3)
    assert model.report.light_share > 0
    assert np.allclose(model.embed(pairs).word_vectors[0], [-0.95, -0.56, -0.22], atol=0.01)


def test_a_checkpoint_with_the_far_fields_origin_resumes(tmp_path, tune):
    tune(FULL_LIMIT=20, EXACT_CONTEXTS=4, CLUSTERS=3, PAIRS_IN_ANY_CASE=0, PAIRS_A_KEY=4)
    tune(HIGHEST_LOGITS=(3, 3))
    folder = shutil.copytree(FIFTH / "checkpoint", tmp_path / "checkpoint")
    saved = Checkpoint(folder).load("fitting")
    model = ev.fit(ev.load_pairs(THIRD / "counts.npz"), dim=3, checkpoint=folder)
    assert saved.origin is not None and not np.array_equal(saved.origin, saved.state.point)
    assert model.report.history[:5] == saved.state.history[:5]
    assert np.allclose(model.vectors, ev.load(FIFTH / "model.npz").vectors, atol=0.05)
