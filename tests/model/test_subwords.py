"""Vectors from spelling."""

import json
import pickle

import numpy as np
import pytest

import exactvec as ev
from corpora import topic_lines
from exactvec.model import subwords
from exactvec.model.evaluation import evaluate_similarity
from planted_groups import STEMS, inflected_lines

UNSEEN = [f"{stem}ing" for stem in STEMS[:5]]
LINES = inflected_lines(without=UNSEEN)


@pytest.fixture(scope="module")
def model():
    return ev.fit(ev.text_pairs(LINES), 12)


@pytest.mark.parametrize(
    "first",
    [ord("a"), ord("а"), 0x4E00, 0x20000],
    ids=["Latin", "Cyrillic", "Chinese", "rare Chinese"],
)
def test_an_unseen_form_finds_its_stem_in_any_script(first):
    script = {ord("a") + k: first + k for k in range(26)}
    pairs = ev.token_pairs([line.translate(script).split() for line in LINES])
    model = ev.fit(pairs, 12, subwords=True)
    for word in (word.translate(script) for word in UNSEEN):
        assert word not in model
        assert all(
            key.startswith(word[:-3]) for key, _ in model.most_similar(model.infer(word), topn=4)
        )


def test_a_known_word_gets_its_own_vector_and_case_is_folded(model):
    found = model.infer(["walk", "Walk", "walking", "WALKING"])
    assert np.array_equal(found[:2], model[["walk", "walk"]])
    assert np.array_equal(found[2], found[3]) and np.array_equal(found[2], model.infer("walking"))
    assert np.linalg.norm(found[2]) == pytest.approx(
        np.median(np.linalg.norm(model.vectors, axis=1)), rel=1e-4
    )
    assert model.infer([]).shape == (0, 12)
    for query in model.__getitem__, model.most_similar:
        with pytest.raises(KeyError):
            query("walking")


def test_a_words_vector_does_not_depend_on_its_batch(model, monkeypatch):
    words = [*UNSEEN, "walk" * 99, "painted-over"]
    together = model.infer(words)
    monkeypatch.setattr(subwords, "KEYS_AT_ONCE", 3)
    assert np.array_equal(model.infer(words), together)
    assert np.array_equal([model.infer(word) for word in words], together)


@pytest.mark.parametrize(
    ("word", "message"),
    [("zzz", "none of its character n-grams"), ("", "none of its"), (3.5, "keys are text")],
)
def test_a_word_that_cannot_be_inferred_is_refused(model, word, message):
    with pytest.raises(ev.InputError, match=message):
        model.infer(word)


def test_subwords_are_on_for_text_and_follow_a_start(model):
    tokens = ev.token_pairs([line.split() for line in LINES])
    plain = ev.fit(ev.text_pairs(LINES), 12, subwords=False)
    assert model.subwords.share > 0 and ev.fit(tokens, start=model).subwords
    assert not ev.fit(tokens, 4).subwords and not ev.fit(ev.text_pairs(LINES), start=plain).subwords
    with pytest.raises(KeyError, match="no subwords"):
        plain.infer("walking")
    # Only the directions of the vectors turn.
    assert np.array_equal(model.word_vectors, plain.word_vectors)
    assert np.allclose(*(np.linalg.norm(each.vectors, axis=1) for each in (model, plain)))


@pytest.mark.parametrize("words", [2, 60, 900])
@pytest.mark.parametrize("form", ["sku-{:06d}", "{:x}"])
def test_ids_are_not_blurred(random, words, form):
    ids = random.choice(10**6, words, replace=False)
    lines = [
        [form.format(ids[int(word[1:])]) for word in line] for line in topic_lines(1500, words)
    ]
    pairs = ev.token_pairs(lines, min_count=1)
    spelled, plain = (ev.fit(pairs, 8, max_iter=5, subwords=on) for on in (True, False))
    assert spelled.subwords.share == 0 and np.array_equal(spelled.vectors, plain.vectors)


def test_keys_that_share_no_n_gram_are_fitted_and_saved(tmp_path):
    ev.fit(ev.matrix_pairs([[1, 2]]), 2, subwords=True).save(tmp_path / "model.npz")
    with pytest.raises(KeyError, match="none of its character n-grams"):
        ev.load(tmp_path / "model.npz").infer("word")


def test_a_saved_or_pickled_model_infers_the_same(model, tmp_path):
    model.save(tmp_path / "model.npz")
    for copy in ev.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model)):
        assert np.array_equal(copy.infer(UNSEEN), model.infer(UNSEEN))


@pytest.mark.parametrize("damage", [lambda x: x[:-1], lambda x: x.astype("u1"), lambda x: 3])
def test_damaged_subwords_are_named(model, refuses_damage, damage):
    assert refuses_damage(model, "subwords", damage) == 3


def test_similar_infers_and_says_so(model, command_line, tmp_path):
    model.save(tmp_path / "model.npz")
    _, output, errors = command_line("similar model.npz Walking Cook --top 3 --json")
    assert errors.count("inferred") == 1 and "'walking'" in errors
    for typed, rows in json.loads(output).items():
        assert [row["key"][:4] for row in rows] == [typed[:4].lower()] * 3


def test_an_evaluation_covers_unseen_words_only_if_asked(model, saved):
    rated = (
        "walk walks 9\nwalk cook 1\nread reader 8\nwalking walked 9\nwalking jump 2\nzzz walk 3\n"
    )
    path = saved(rated.replace(" ", "\t"), "rated.tsv")
    assert evaluate_similarity(model, path).used == 3
    score = evaluate_similarity(model, path, infer=True)
    assert score.used == 5 and score.measures["pearson"] > 0.9
