"""Continuing from a model."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import exactvec as ev
from corpora import topic_lines
from exactvec.model.neighbours import unit_rows
from exactvec.objective.far_field.clusters import EXACT
from exactvec.solve.readout import Readout

LINES = topic_lines(2200, words=300, dim=8)


@pytest.fixture(scope="module")
def before():
    return ev.token_pairs(LINES[:2000], min_count=20)


@pytest.fixture(scope="module")
def grown():
    return ev.token_pairs(LINES, min_count=20)


def cosines(a, b, keys):
    return (unit_rows(a[keys]) * unit_rows(b[keys])).sum(axis=1)


@pytest.mark.parametrize("method", ["softmax", "sgns"])
def test_after_a_tenth_more_text_about_half_the_work_reaches_a_fresh_fit(before, grown, method):
    old, fresh = (ev.fit(pairs, 8, method=method) for pairs in (before, grown))
    warm = ev.fit(grown, start=old, method=method)
    assert len(warm) > len(old)
    needed = np.flatnonzero(np.array(warm.report.history) >= fresh.report.objective)[0]
    cut_short = ev.fit(grown, start=old, method=method, max_iter=needed)
    assert cut_short.report.evaluations <= 0.6 * fresh.report.evaluations


def test_the_old_coordinates_are_kept_whatever_they_are(before, grown):
    old, turn = ev.fit(before, 8), np.linalg.qr(np.random.default_rng(0).random((8, 8)))[0]
    words, contexts = old.word_vectors @ turn, old.context_vectors @ turn
    # As 0.2.0 made them: two matrices, and their sum.
    parts = {"word_vectors": words, "context_vectors": contexts, "vectors": words + contexts}
    readout = Readout(np.zeros(8), np.eye(8), adds_contexts=True)
    old = replace(old, **parts, readout=readout, definition=replace(old.definition, signs=None))
    new = ev.fit(grown, start=old)
    assert np.median(cosines(old, new, old.keys)) > 0.97
    assert np.allclose(new.vectors, new.word_vectors + new.context_vectors, atol=1e-6)
    newer = ev.fit(grown, start=new)
    assert np.allclose(newer.vectors, newer.word_vectors + newer.context_vectors, atol=1e-6)


def test_a_tied_model_continues_tied_and_keeps_its_readout(before, grown, tmp_path):
    ev.fit(before, 8).save(tmp_path / "old.npz")
    new = ev.fit(grown, start=(old := ev.load(tmp_path / "old.npz")))
    assert np.array_equal(new.context_vectors, new.word_vectors * old.definition.signs)
    assert np.array_equal(new.readout.matrix, old.readout.matrix)
    assert np.median(cosines(old, new, old.keys)) > 0.97


def test_a_tied_model_continues_on_one_sided_pairs(before):
    old = ev.fit(before, 8)
    new = ev.fit(ev.token_pairs(LINES, min_count=20, side="right"), start=old)
    assert new.definition.signs is None and np.median(cosines(old, new, old.keys)) > 0.9


def test_new_keys_start_near_where_they_end(grown):
    old = ev.fit(ev.token_pairs(LINES, min_count=20, max_vocab=200), 8)
    first, last = (ev.fit(grown, start=old, max_iter=limit) for limit in (0, None))
    assert np.median(cosines(first, last, [key for key in last if key not in old])) > 0.9


def test_shared_contexts_keep_their_clusters_and_new_ones_join_them(before, grown, small_far_field):
    old = ev.fit(before, 8)
    warm = ev.fit(grown, start=old, max_iter=3)  # After that they are drawn again.
    clusters = dict(zip(warm.context_keys, warm.definition.clusters, strict=True))
    assert [clusters.pop(key) for key in old.context_keys] == old.definition.clusters.tolist()
    assert clusters and set(clusters.values()) <= set(old.definition.clusters) - {EXACT}


def test_the_vocabulary_may_shrink_or_outgrow_the_far_fields_limit(grown, small_far_field):
    small = ev.token_pairs(LINES, max_vocab=15)
    larger = ev.fit(grown, start=ev.fit(small, 4))
    assert "far field" in larger.report.solved
    for keys in 15, 22:
        smaller = ev.fit(ev.token_pairs(LINES, max_vocab=keys), start=larger)
        assert np.isfinite(smaller.vectors).all() and len(smaller) == keys


def test_a_grown_graph_places_its_new_node_with_its_neighbours(saved):
    cliques = "".join(f"{g}{a} {g}{b}\n" for g in "xy" for a in range(5) for b in range(a))
    old = ev.fit(ev.graph_pairs(saved(cliques + "x0 y0\n")), 2)
    warm = ev.fit(ev.graph_pairs(saved(cliques + "x0 y0\nnew y1\nnew y2\n")), start=old)
    assert old.most_similar(warm["new"], topn=1)[0][0].startswith("y")


def test_an_empty_row_has_a_zero_vector_whatever_the_start_had():
    old = ev.fit(ev.matrix_pairs([[4, 1, 0], [1, 4, 2], [0, 2, 5]]), 2)
    warm = ev.fit(ev.matrix_pairs([[4, 1, 0], [1, 4, 0], [0, 0, 0]]), start=old)
    assert warm.vectors.any(axis=1).tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("corpus.txt --start old.npz --dim 5", "the start has 4"),
        ("corpus.txt --start old.txt", "plain vectors"),
        ("corpus.txt --start old.npz --method spectral", "no effect"),
        ("corpus.txt --start old.npz --method sgns", "--method softmax"),
        ("corpus.txt --start old.npz -o old.npz", "also an input"),
        ("other.txt --start old.npz", "shares no keys"),
    ],
)
def test_a_start_that_cannot_serve_is_refused(run, arguments, message):
    Path("other.txt").write_text("tea milk\n" * 5)
    run("train tokens corpus.txt -o old.npz -o old.txt --dim 4")
    assert message in run(f"train tokens {arguments} -o new.npz")[2]


def test_the_command_takes_its_dim_from_the_start_and_records_it(run):
    run("train tokens corpus.txt -o old.npz --dim 4")
    for threads in 1, 3:
        run(f"train tokens corpus.txt -o {threads}.npz --start old.npz --threads {threads}")
    assert Path("1.npz").read_bytes() == Path("3.npz").read_bytes()
    assert ev.load("1.npz").dim == 4 and ev.load("1.npz").provenance["settings"]["start"]
