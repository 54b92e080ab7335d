"""Graphs, baskets, points and matrices, from a file to vectors."""

import numpy as np
import pytest
from scipy import sparse

import exactvec as ev

RANDOM = np.random.default_rng(0)
EDGES = [(a, b, w + 1) for a, b, w in RANDOM.integers(0, 700, (4000, 3)).tolist()]
BASKETS = [RANDOM.integers(0, 700, size).tolist() for size in RANDOM.integers(1, 12, 900)]
# Enough for several blocks of distances, by a tree and by products.
FLAT_POINTS, WIDE_POINTS = RANDOM.normal(size=(17_000, 2)), RANDOM.normal(size=(2200, 20))
MATRIX = sparse.random(900, 500, 0.02, random_state=0)

BUILDERS = {
    "graph": lambda threads: ev.graph_pairs(EDGES),
    "directed graph": lambda threads: ev.graph_pairs(EDGES, directed=True),
    "baskets": lambda threads: ev.basket_pairs(BASKETS),
    "dense points": lambda threads: ev.point_pairs(WIDE_POINTS, threads=threads),
    "sparse points": lambda threads: ev.point_pairs(WIDE_POINTS, neighbors=5, threads=threads),
    "sparse matrix": lambda threads: ev.matrix_pairs(MATRIX),
    "dense matrix": lambda threads: ev.matrix_pairs(MATRIX.toarray()),
}


@pytest.mark.parametrize("build", BUILDERS.values(), ids=BUILDERS)
def test_the_model_file_is_the_same_at_any_thread_count(tmp_path, build):
    files = set()
    for threads in (1, 2, 3, 8):
        ev.fit(build(threads), dim=5, max_iter=2, threads=threads).save(tmp_path / "model.npz")
        files.add((tmp_path / "model.npz").read_bytes())
    assert len(files) == 1


def test_a_tree_search_is_the_same_at_any_thread_count():
    one, many = (ev.point_pairs(FLAT_POINTS, threads=threads).matrix for threads in (1, 3))
    assert (one != many).nnz == 0


def test_keys_with_spaces_train_to_npz_and_are_refused_early_for_text(cli, cases, tmp_path):
    edges = cases / "graph-spaces.csv"
    cli("train", "graph", edges, "--dim", 2, "-o", "model.npz")
    assert sorted(ev.load(tmp_path / "model.npz").keys) == ["Boston", "New York", "Washington, DC"]
    refusal = cli("train", "graph", edges, "--dim", 2, "-o", "x.txt", fails=True).stderr
    assert "New York" in refusal and ".npz" in refusal and "fitting" not in refusal
    assert not (tmp_path / "x.txt").exists()


@pytest.mark.parametrize(
    ("arguments", "text", "keys"),
    [
        ("graph --columns b,a --bipartite --directed", "a,b\n1,1\n2,1\n", ["b:1", "a:1", "a:2"]),
        ("baskets --layout labelled --min-count 2", "1,a,b\n2,a,b,c\n", ["a", "b"]),
        ("points --row-keys --neighbors 1", "7,0\n5,1\n6,3\n", ["7", "5", "6"]),
        ("matrix --layout triples --no-header", "1 1 5\n2 1 1\n2 2 3\n", ["1", "2"]),
    ],
)
def test_each_kind_takes_its_options_and_standard_input(cli, tmp_path, arguments, text, keys):
    cli("train", *arguments.split(), "-", "--dim", 2, "-o", "model.npz", input=text)
    assert ev.load(tmp_path / "model.npz").keys == keys
