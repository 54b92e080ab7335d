import gzip
import io
import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import mmwrite
from scipy.sparse.linalg import LinearOperator, aslinearoperator

import exactvec as ev

VALUES = np.array([[1, 0, 2.5], [0, 3, 1]])
ROWS, COLUMNS = ["bo", "ana"], ["tea", "milk", "jam"]
MARKET = "%%MatrixMarket matrix coordinate real general\n"


def entries(pairs):
    return pairs.weights.times(np.eye(pairs.shape[1]), 1)


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "form",
    [np.asfortranarray, np.ndarray.tolist, aslinearoperator, pd.DataFrame, sparse.csr_matrix]
    + [getattr(sparse, f"{name}_array") for name in ("coo", "csc", "lil", "dok", "dia", "bsr")],
)
def test_every_form_of_a_matrix_gives_its_entries_and_keeps_the_keys_in_order(form):
    pairs = ev.matrix_pairs(form(VALUES), ROWS, COLUMNS)
    assert (pairs.keys, pairs.context_keys) == (ROWS, COLUMNS)
    assert np.array_equal(entries(pairs), VALUES)


@pytest.mark.parametrize("form", [np.array, sparse.csc_array])
@pytest.mark.parametrize(
    ("value", "word"), [(-1, "negative"), (np.nan, "NaN"), (np.inf, "infinite")]
)
def test_a_bad_entry_is_named(form, value, word):
    with pytest.raises(ev.InputError, match=re.escape(f"P[2, 1] is {word}")):
        ev.matrix_pairs(form([[1, 2], [0, 0], [0, value]]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones(3),), "its shape is (3,)"),
        ((np.ones((0, 4)),), "is empty: its shape is (0, 4)"),
        ((sparse.csr_array((2, 2)),), "is all zeros"),
        (([[1, 2], [3]],), "rectangular array"),
        ((np.eye(2) * 1j,), "real numbers"),
        ((aslinearoperator(-np.eye(2)),), "the sum of row 0 of P is negative"),
        ((LinearOperator((2, 2), lambda x: x),), "no rmatvec"),
        ((np.eye(2), ["a", "a"]), '"a" occurs 2 times'),
        ((np.eye(2), ["a"]), "1 were given, but 2 are needed"),
    ],
)
def test_a_bad_matrix_is_refused_with_the_cause(arguments, message):
    with pytest.raises(ev.InputError, match=re.escape(message)):
        ev.matrix_pairs(*arguments)


@pytest.mark.parametrize(
    ("form", "part", "values"),
    [
        ("csr", "indices", [0, 10**6]),
        ("csc", "indices", [-1, 1]),
        ("csr", "indptr", [0, 10**6, 0]),
        ("csr", "indptr", [0, 1, 10**6]),
        ("coo", "row", [0, 10**6]),
    ],
)
def test_malformed_sparse_indices_are_refused(form, part, values):
    matrix = sparse.eye_array(2, format=form)
    getattr(matrix, part)[:] = values
    with pytest.raises(ev.InputError, match="malformed"):
        ev.matrix_pairs(matrix)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("m.npy", lambda file: np.save(file, VALUES)),
        ("m.NPZ", lambda file: np.savez_compressed(file, VALUES)),
        ("m.npz", lambda file: sparse.save_npz(file, sparse.csr_array(VALUES))),
        ("m.mtx", lambda file: mmwrite(file, VALUES)),
        (
            "m.mtx.gz",
            lambda f: f.write(
                gzip.compress(written(lambda g: mmwrite(g, sparse.coo_array(VALUES))))
            ),
        ),
        ("m.txt", lambda file: np.savetxt(file, VALUES)),
    ],
)
def test_each_file_format_gives_the_matrix(saved, name, write):
    pairs = ev.matrix_pairs(saved(written(write), name), keys=saved("bo\nana\n"))
    assert pairs.keys == ROWS
    assert np.array_equal(entries(pairs), VALUES)


@pytest.mark.parametrize(
    "content",
    [
        ",tea,milk,jam\nbo,1,0,2.5\nana,0,3,1\n",
        "Sales\n\nwho;tea;milk;jam\nbo;1;0;2,5\nana;0;3;1\n",
        '"tea" "milk" "jam"\n"bo" 1 0 2.5\n"ana" 0 3 1\n',
        "bo,tea,1\nana,milk,3\nbo,jam,2\nbo,jam,0.5\nana,jam,1\n",
        "userId,movieId,rating,timestamp\nbo,tea,1,9\nana,milk,3,9\nbo,jam,2.5,9\nana,jam,1,9\n",
    ],
)
def test_labelled_grids_and_triples_keep_their_keys(saved, content):
    pairs = ev.matrix_pairs(saved(content))
    assert (pairs.keys, pairs.context_keys) == (ROWS, COLUMNS)
    assert np.array_equal(entries(pairs), VALUES)


def test_numbers_can_be_keys_on_both_sides(saved):
    pairs = ev.matrix_pairs(saved(",101,102,103\n007,1,0,2.5\n7,0,3,1\n"))
    assert (pairs.keys, pairs.context_keys) == (["007", "7"], ["101", "102", "103"])


def test_triples_with_the_same_keys_on_both_sides_give_them_one_order(saved):
    pairs = ev.matrix_pairs(saved("a,b,1\nb,a,2\n"))
    assert pairs.keys == pairs.context_keys == ["a", "b"]
    assert entries(pairs).tolist() == [[0, 1], [2, 0]]


def test_three_columns_of_numbers_need_the_layout_named(saved):
    path = saved("1 1 5\n1 2 3\n2 1 4\n2 2 1\n")
    with pytest.raises(ev.InputError, match="layout="):
        ev.matrix_pairs(path)
    assert entries(ev.matrix_pairs(path, layout="triples")).tolist() == [[5, 3], [4, 1]]
    assert ev.matrix_pairs(path, layout="grid").shape == (4, 3)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.csv", ",a,b\nx,1,2\ny,3,-4\n", "line 3: value 2 is negative"),
        ("m.csv", ",a,b\nx,1,2\nx,3,4\n", 'line 3: "x" is also the key of line 2'),
        ("m.csv", ",a,b\nx,1,2\ny,3,4\nTotal,4,6\n", "line 4: .* sum of the rows above"),
        ("m.csv", ",a,b\nx,1,2\n,3,4\n", "line 3: the row's key is missing"),
        ("m.csv", "film,17,40,52,88\nx,1,0,2,0\ny,3,4,0,0\n", "line 1: .*headings or values"),
        ("m.mtx", MARKET + "2 2 1000000000000\n1 1 1\n", "claims"),
        ("m.mtx", MARKET + "2000000000 2 1\n1 1 1\n", "claims"),
        ("m.mtx", MARKET + "2 2 1\n3 1 1\n", "cannot be read"),
        ("m.npy", written(lambda file: np.save(file, np.ones((9, 9))))[:-8], "cannot be read"),
        ("m.npz", written(lambda file: np.savez(file, a=VALUES, b=VALUES)), "holds: a, b"),
        ("m.npy", written(lambda f: np.save(f, VALUES)).replace(b"}", b" "), "cannot be read"),
        ("m.npz", b"not an archive", "cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_refused_with_the_place(saved, name, content, message):
    with pytest.raises(ev.InputError, match=message):
        ev.matrix_pairs(saved(content, name))
