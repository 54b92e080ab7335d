"""Uncertainty from reweighted documents."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

import exactvec as ev
from corpora import bits, topic_lines
from exactvec.matrices.weights import SparseWeights
from exactvec.support import spool

LINES, WORDS, DIM = 1200, 80, 5


def count_tokens(lines, **options):
    return ev.token_pairs(lines, min_count=1, sample=0, **options)


def draw(lines, seed):
    return topic_lines(lines, WORDS, seed, dim=DIM)


@pytest.mark.parametrize(
    ("count", "tol"), [(count_tokens, None), (count_tokens, 1e-4), (ev.basket_pairs, 1e-4)]
)
def test_ninety_percent_intervals_cover_the_answer_about_that_often(count, tol):
    # The answer is the fit to the counts that such a corpus has on average.
    many = count(draw(40 * LINES, seed=99))
    mean = SparseWeights(many.weights.rows, many.shape, many.weights.scale / 40, many.weights.unit)
    answer = ev.fit(replace(many, weights=mean), DIM, tol=tol, threads=1)
    covered = []
    for seed in range(4):
        pairs = count(draw(LINES, seed), keep_documents=True)
        model = ev.fit(pairs, DIM, tol=tol, bootstrap=8, threads=1)
        for keys in combinations(answer.keys[seed:72:4], 2):
            low, high = model.similarity_interval(*keys)
            covered.append(low <= answer.similarity(*keys) <= high)
    assert 0.80 <= np.mean(covered) <= 0.97


def test_replicates_leave_the_model_alone_and_do_not_depend_on_threads(pairs, small_far_field):
    plain = ev.fit(pairs, 4)
    one, three = (ev.fit(pairs, 4, bootstrap=2, threads=threads) for threads in (1, 3))
    assert np.array_equal(one.vectors, plain.vectors) and one.report == plain.report
    assert np.array_equal(one.replicates, three.replicates)
    assert not np.allclose(*one.replicates, atol=1e-3)


def test_what_a_fit_left_undone_does_not_pass_for_noise(pairs):
    unchanged = replace(pairs, recount=lambda seed: pairs)
    model = ev.fit(unchanged, 3, bootstrap=2)
    converged = ev.fit(pairs, start=model, tol=1e-5)
    undone = np.linalg.norm(converged.vectors - model.vectors)
    assert np.linalg.norm(model.replicates[0] - model.vectors) < undone / 10


def test_train_stores_replicates_and_similar_shows_them(run):
    assert "replicates" in run("train text corpus.txt -o a.npz --dim 4 --bootstrap 3")[1]
    assert "stability" in run("similar a.npz w1")[1]
    Path("b.csv").write_text("tea,milk,jam\ntea,lemon\njam,bread,tea,milk\n")
    run("train baskets b.csv -o b.npz --dim 2 --bootstrap 2")
    assert ev.load("b.npz").replicates.shape == (2, 5, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("graph corpus.txt -o a.npz --bootstrap 5", "text, tokens or baskets"),
        ("text corpus.txt -o a.txt --bootstrap 5", "-o MODEL.npz"),
        ("text corpus.txt -o a.npz --bootstrap 1", "2 or more"),
        ("text corpus.txt -o a.npz --bootstrap 5 --method spectral", "no effect"),
    ],
)
def test_a_bootstrap_that_would_show_nothing_is_refused(run, arguments, message):
    errors = run(f"train {arguments}")[2]
    assert errors.startswith("error: ") and message in errors


def test_pairs_without_their_documents_are_refused():
    with pytest.raises(ev.InputError, match="keep_documents=True"):
        ev.fit(ev.basket_pairs([["tea", "milk"]]), bootstrap=2)


def test_recounts_in_threads_and_after_pickling_are_the_same(pairs, monkeypatch):
    monkeypatch.setattr(spool, "BLOCK_ITEMS", 64)
    alone = bits(pairs.recount([1]))
    with ThreadPoolExecutor(8) as pool:
        assert all(bits(each) == alone for each in pool.map(pairs.recount, [[1]] * 24))
    assert bits(pickle.loads(pickle.dumps(pairs)).recount([1])) == alone
    assert bits(copy.deepcopy(pairs).recount([1])) == alone
