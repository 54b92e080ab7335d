import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import exactvec as ev
from exactvec.matrix.kernel import DEFAULT_NEIGHBORS, DENSE_BY_DEFAULT, MAX_DENSE_POINTS


def cloud(count, dimension):
    return np.random.default_rng(0).normal(size=(count, dimension))


def entries(pairs):
    return sparse.csr_array(pairs.matrix).toarray()


def by_rows(kernel):
    return kernel / kernel.sum(1, keepdims=True)


@pytest.mark.parametrize("offset", [0, 1e7])
def test_the_dense_kernel_is_the_papers(offset):
    points = cloud(40, 3) + offset
    squares = cdist(points, points, "sqeuclidean")
    scale = 2 * np.sort(squares)[:, 1].max()
    pairs = ev.point_pairs(points)
    assert pairs.settings == {"neighbors": None, "scale": pytest.approx(scale)}
    np.testing.assert_allclose(pairs.matrix, by_rows(np.exp(-squares / scale)), rtol=1e-10)


@pytest.mark.parametrize("dimension", [1, 3, 40])
def test_the_sparse_kernel_keeps_the_nearest_points_and_those_that_chose_them(dimension):
    points = cloud(60, dimension)
    squares = cdist(points, points, "sqeuclidean")
    chosen = squares <= np.sort(squares)[:, 5:6]
    expected = by_rows(np.exp(-squares / dimension) * (chosen | chosen.T))
    pairs = ev.point_pairs(points, neighbors=5, scale=dimension)
    np.testing.assert_allclose(entries(pairs), expected, rtol=1e-10)


def test_many_points_are_sparse_by_default():
    pairs = ev.point_pairs(cloud(DENSE_BY_DEFAULT + 1, 2))
    assert pairs.settings["neighbors"] == DEFAULT_NEIGHBORS
    assert pairs.matrix.nnz < 2 * (DEFAULT_NEIGHBORS + 1) * len(pairs.keys)


@pytest.mark.parametrize("neighbors", [None, 5])
@pytest.mark.parametrize("dimension", [2, 20])
def test_copies_of_a_point_get_equal_rows_and_equal_vectors(neighbors, dimension):
    points = cloud(50, dimension)
    points[30:] = points[3]
    pairs = ev.point_pairs(points, neighbors=neighbors)
    rows, vectors = entries(pairs), ev.fit(pairs, dim=3).vectors
    assert (rows[30:] == rows[3]).all()
    assert np.count_nonzero(rows[3, :30]) > 5
    assert np.abs(vectors[30:] - vectors[3]).max() < 1e-5 < np.abs(vectors[3]).max()


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        (np.ones((4, 2)), {}, "all 4 points are equal"),
        ([[0, 1], [2, 3], [4, np.nan]], {}, "row 2: coordinate 1 is NaN"),
        ([1, 2, 3], {}, r"its shape is \(3,\)"),
        (np.eye(3), {"scale": 0}, "scale must be above zero"),
        (np.eye(3), {"neighbors": 0}, "neighbors must be"),
        (cloud(MAX_DENSE_POINTS + 1, 1), {"neighbors": MAX_DENSE_POINTS}, "limit"),
    ],
)
def test_bad_points_are_refused_with_the_cause(points, options, message):
    with pytest.raises(ev.InputError, match=message):
        ev.point_pairs(points, **options)


@pytest.mark.parametrize(
    ("content", "options", "keys"),
    [
        ("0.5,1\n2,-1\n3,4\n", {}, "012"),
        ("x;y\n0,5;1\n2;-1\n3;4\n", {}, "012"),
        ("name\tx\ty\na\t0.5\t1\nb\t2\t-1\nc\t3\t4\n", {}, "abc"),
        ("sample_id,x,y\n7,0.5,1\n5,2,-1\n9,3,4\n", {}, "759"),
        ("7,0.5,1\n5,2,-1\n9,3,4\n", {"row_keys": True}, "759"),
        ("x,y,kind\n0.5,1,a\n2,-1,a\n3,4,b\n", {"columns": ["x", "y"]}, "012"),
    ],
)
def test_a_table_of_points_is_read_with_its_keys(saved, content, options, keys):
    pairs = ev.point_pairs(saved(content), **options)
    assert pairs.keys == list(keys)
    assert np.array_equal(pairs.matrix, ev.point_pairs([[0.5, 1], [2, -1], [3, 4]]).matrix)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1,0.5\n2,0.7\n3,0.1\n4,0.2\n", "row_keys=True or row_keys=False"),
        ("0,1\n0.5,0.7\n0.3,0.1\n", "line 1: .*header=True or header=False"),
        (",1.5\n0.5,0.7\n0.3,0.1\n", "line 1: the value is missing"),
        ("x,y\n0.5,0.7\n0.3,NaN\n", 'line 3: value "NaN"'),
        ("x,y,kind\n0.5,1,a\n2,-1,a\n", 'line 2: value "a" .*`columns`'),
    ],
)
def test_a_doubtful_table_of_points_is_refused(saved, content, message):
    with pytest.raises(ev.InputError, match=message):
        ev.point_pairs(saved(content))
