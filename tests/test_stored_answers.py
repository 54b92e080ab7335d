"""A stored file gives the same answers, whatever a later release tunes."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import exactvec as ev
from constants import CONSTANTS

STORED = Path(__file__).parent / "stored"
MODELS = [path for path in sorted(STORED.glob("*/*.npz")) if "vectors" in np.load(path)]
PAIRS = sorted(set(STORED.glob("*/*.npz")) - set(MODELS))
TEXT = "the walker was walking to new york and talked"


def named(path):
    return str(path.relative_to(STORED))


def changed(value):
    if isinstance(value, dict):
        return {name: changed(each) for name, each in value.items()}
    if isinstance(value, tuple):
        return tuple(map(changed, value))
    return 2 * value + 1 if isinstance(value, int) else 0.6 * value + 1e-9


def change_every_constant(monkeypatch):
    assert len(CONSTANTS) > 100
    for module, name in CONSTANTS:
        monkeypatch.setattr(module, name, changed(getattr(module, name)))


def answers(model):
    first, second = model.keys[:2]
    found = [model.most_similar(first), model.predict(first)]
    if model.keys == model.context_keys[: len(model)]:
        found += [model.recommend(items=first), model.recommend(items=[first, second])]
    if model.kind == "text":
        found += [model.tokenize(TEXT), model.embed_documents([TEXT, first]).tolist()]
    if model.subwords:
        found += [model.infer("walker").tolist()]
    if getattr(model, "histories", None):
        users = model.side("users")
        found += [users.vectors.tolist(), model.recommend(users.keys)]
    if model.replicates is not None:
        found += [model.stable_neighbours(first)]
    return found


@pytest.mark.parametrize("path", MODELS, ids=named)
def test_a_model_answers_the_same_with_other_constants_and_no_provenance(path, monkeypatch):
    before = answers(ev.load(path))
    change_every_constant(monkeypatch)
    assert answers(replace(ev.load(path), provenance={})) == before


@pytest.mark.parametrize("path", PAIRS, ids=named)
def test_pairs_hold_the_same_matrix_with_other_constants(path, monkeypatch):
    def matrix():
        pairs = ev.load_pairs(path)
        return pairs.matrix @ np.eye(pairs.shape[1])

    before = matrix()
    change_every_constant(monkeypatch)
    assert np.array_equal(matrix(), before)


@pytest.mark.parametrize("version", "46")
@pytest.mark.parametrize("name", ["graph", "text"])
def test_new_keys_land_in_the_same_place_with_other_constants(version, name, monkeypatch):
    """`embed` runs the solver, whose tolerance is a constant too, so the last digits may move."""
    path = STORED / version / f"{name}.npz"
    if name == "text":
        new = ev.text_pairs([TEXT], like=ev.load(path))
    else:
        new = ev.graph_pairs([("new", "3")], features={"new": {"side": 9.0}})
    before = ev.load(path).embed(new).vectors
    change_every_constant(monkeypatch)
    after = replace(ev.load(path), provenance={}).embed(new).vectors
    assert before.any() and np.allclose(after, before, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("text", "Text"),
        ("graph", "Graph"),
        ("log", "Interaction"),
        ("sessions", "Session"),
        ("baskets", "Basket"),
    ],
)
def test_a_model_opens_as_the_class_of_its_job(name, kind):
    assert type(ev.load(STORED / "6" / f"{name}.npz")).__name__ == f"{kind}Embedding"
