"""Each kernel against NumPy, on every instruction set that can run here."""

import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import exactvec as ev
import reference
from exactvec import _core
from exactvec.linalg.dense import scaled_columns
from exactvec.linalg.partition import blocked_partition
from exactvec.linalg.search import InvertedFile
from exactvec.linalg.sparse import TwoSided
from exactvec.matrices.weights import SparseWeights
from exactvec.objective.factors import Factors, Gradients
from exactvec.objective.far_field.pairs import ExactPairs
from exactvec.support.csr import Csr
from exactvec.support.resources import Resources
from exactvec.support.types import BFLOAT16
from reference import relative_error

TOLERANCES = {"float32": 1e-5, "float64": 1e-12}
SHAPES = [
    (1, 1, 1),
    (21, 257, 2),
    (257, 21, 7),
    (97, 95, 17),
    (193, 389, 100),
    (5, 1000, 128),
    (101, 103, 301),
]
WIDTHS = [1, 3, 8, 17, 100, 113, 257, 500]

pytestmark = pytest.mark.usefixtures("each_instruction_set")


@pytest.fixture(params=TOLERANCES)
def dtype(request):
    return request.param


@pytest.mark.parametrize(("rows", "columns", "dim"), SHAPES)
def test_energy_and_gradient_match_numpy(random, dtype, rows, columns, dim):
    w, v = (random.normal(0, dim**-0.25, (n, dim)).astype(dtype) for n in (rows, columns))
    P = random.random((rows, columns)) * 2 / columns
    log_z, of_w, of_v = reference.partition(w, v)
    found = ev.energy_and_gradient(P, w, v, algorithm="blocked", threads=2)
    assert relative_error(found.value, (w * (P @ v)).sum() - log_z.sum()) < TOLERANCES[dtype]
    assert relative_error(found.grad_w, P @ v - of_w) < TOLERANCES[dtype]
    assert relative_error(found.grad_v, P.T @ w - of_v) < TOLERANCES[dtype]


@pytest.mark.parametrize("largest", [29, 32, 95, 1e4])
def test_huge_logits_are_stable_wherever_the_peak_lies(dtype, largest):
    # The products are exact in float32, so any error is the kernel's.
    w = np.array([[1], [-1], [0], [0.5]], dtype)
    for v in np.linspace(0, largest, 300), np.linspace(largest, -largest, 300):
        v = np.rint(v).astype(dtype)[:, None]
        for found, expected in zip(
            blocked_partition(w, v, 1, True), reference.partition(w, v), strict=True
        ):
            assert relative_error(found, expected) < TOLERANCES[dtype]


def test_contexts_with_a_bias_of_minus_infinity_play_no_part(random, dtype):
    w, v = random.normal(size=(2, 150, 5)).astype(dtype)
    bias = np.where(np.arange(150) < 110, -np.inf, 0).astype(dtype)
    log_z, _, of_v = blocked_partition(w, v, 1, True, bias)
    assert relative_error(log_z, reference.partition(w, v[110:])[0]) < TOLERANCES[dtype]
    assert not of_v[:110].any()


@pytest.mark.parametrize("dim", [9, 64])
def test_the_tile_loop_gives_the_same_bytes_at_any_thread_count(random, dtype, dim):
    w, v = (random.normal(size=(rows, dim)).astype(dtype) for rows in (3500, 300))
    results = {
        b"".join(x.tobytes() for x in blocked_partition(w, v, threads, True))
        for threads in (1, 2, 3, 8)
    }
    assert len(results) == 1


@pytest.mark.parametrize("width", WIDTHS)
def test_sparse_products_match_scipy_at_any_thread_count(random, dtype, width):
    # Some rows are long enough to be cut into runs and bands, and some are empty.
    dense = random.random((40, 1500)) * (random.random((40, 1500)) < np.linspace(0, 1, 40)[:, None])
    weights = SparseWeights.from_scipy(sparse.csr_array(dense))
    for product, matrix in (weights.times, dense), (weights.transposed_times, dense.T):
        x = random.normal(size=(matrix.shape[1], width)).astype(dtype)
        assert relative_error(product(x, 1), matrix @ x) < TOLERANCES[dtype]
        assert len({product(x, threads).tobytes() for threads in (1, 2, 3, 8)}) == 1


@pytest.mark.parametrize("width", [1, 3, 17, 33, 100, 140])
@pytest.mark.parametrize("coefficients", [[2], [0, 0.5, -1, 0.25]])
def test_a_polynomial_in_a_sparse_matrix_matches_numpy_at_any_thread_count(
    random, dtype, width, coefficients
):
    # The first row is longer than a run, and the last ones are empty.
    matrix = random.random((600, 600)) * (random.random((600, 600)) < 0.05) / 15
    matrix[0], matrix[-3:] = 1 / 600, 0
    *pattern, values = SparseWeights.from_scipy(sparse.csr_array(matrix)).rows
    rows = *pattern, values.astype(dtype)
    x = power = random.normal(size=(600, width)).astype(dtype)
    expected = np.zeros(x.shape)
    for coefficient in coefficients:
        expected, power = expected + coefficient * power, matrix @ power
    found = [_core.polynomial_product(rows, coefficients, x, threads) for threads in (1, 2, 3, 8)]
    assert relative_error(found[0], expected) < TOLERANCES[dtype]
    assert len({product.tobytes() for product in found}) == 1


@pytest.mark.parametrize(("rows", "depth", "width"), [*SHAPES, (7000, 3, 5), (3, 900, 2)])
def test_dense_algebra_matches_numpy(random, dtype, rows, depth, width):
    a, b, c = (
        random.normal(size=shape).astype(dtype)
        for shape in [(rows, depth), (depth, width), (rows, width)]
    )
    wide, weights, tolerance = a.astype(float), random.random(rows), TOLERANCES[dtype]
    assert relative_error(_core.multiply(a, b, 2), wide @ b) < tolerance
    assert (
        relative_error(_core.transposed_multiply(a, weights, c, 2), wide.T * weights @ c)
        < tolerance
    )
    assert relative_error(_core.row_dots(a, a, 2), (wide**2).sum(axis=1)) < tolerance
    centre = random.normal(size=depth).astype(dtype)
    _core.scale_rows(a, weights, centre, 2)
    assert relative_error(a, (wide.astype(dtype) - centre) * weights[:, None]) < tolerance


@pytest.mark.parametrize("size", [1, 21, 70_001])
def test_long_vectors_match_numpy(random, dtype, size):
    vectors = random.random((3, size)).astype(dtype)
    wide = vectors.astype(float)
    assert (
        relative_error(_core.dots(list(vectors), list(vectors[:2]), 2), wide @ wide[:2].T)
        < TOLERANCES[dtype]
    )
    expected = np.array([1, 2, 0.5]) @ wide
    _core.combine([1, 2, 0.5], list(vectors), vectors[1], 2)
    assert relative_error(vectors[1], expected) < TOLERANCES[dtype]


def test_the_highest_logit_is_the_first_of_equals(random, dtype):
    w, v = (random.integers(-3, 4, shape).astype(dtype) for shape in [(200, 5), (333, 5)])
    bias = random.integers(0, 3, 333).astype(dtype)
    assert np.array_equal(_core.highest_logits(w, v, bias, 2), (w @ v.T + bias).argmax(axis=1))


def test_the_environment_chooses_the_instruction_set():
    def chosen(name):
        code = "from exactvec import _core; print(_core.instruction_set())"
        environment = os.environ | {"EXACTVEC_ISA": name}
        return subprocess.run(
            [sys.executable, "-c", code], env=environment, capture_output=True, text=True
        )

    assert chosen(_core.instruction_set()).stdout.strip() == _core.instruction_set()
    assert "this CPU can run" in chosen("z80").stderr


@pytest.mark.parametrize("width", [1, 7, 8, 17, 100])
@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("rounds", [False, True])
def test_exact_pairs_match_numpy_at_any_thread_count(random, dtype, width, symmetric, rounds):
    N = random.random((900, 900)) * (random.random((900, 900)) < np.linspace(0.2, 0, 900))
    N[0] = random.random(900)  # It is longer than a run.
    N = (N + N.T if symmetric else N[:, :700]).astype(dtype)
    w, v = (random.normal(0.1, 0.3, (size, width)).astype(dtype) for size in N.shape)
    if rounds:  # Numbers that bfloat16 holds exactly, so that the result is as accurate.
        w, v = (np.clip(np.round(128 * x), -255, 255) / 128 for x in (w, v))
    v, signs = w if symmetric else v, random.choice([-1, 1], width).astype(dtype)
    rates, masses = random.random(900), random.random(N.shape[1])
    block = np.arange(900) % 3 == 0, np.arange(N.shape[1]) % 3 == 0
    extra = random.integers(-1, N.shape[1], (900, 3), np.int32)
    held = N > 0
    held[np.nonzero(extra >= 0)[0], extra[extra >= 0]] = True
    held = held | held.T if symmetric else held

    def results(threads):
        carried = TwoSided(rows_of(N), N.shape[1], Resources(threads), symmetric, rounds)
        pairs, factors = ExactPairs(carried, extra, masses, block), Factors(w, v, None, signs)
        sums, of_w, of_v = np.empty(900), np.zeros_like(w), np.zeros_like(v)
        linear, table = pairs.exponentiate(factors, sums)
        assert (table.dtype == BFLOAT16) == (rounds and w.dtype == "float32")
        pairs.add_gradients(factors, table, rates, Gradients(of_w, of_w if symmetric else of_v))
        return np.array(linear), sums, of_w, of_v, carried.times(w, True), carried.times(v)

    logits = w.astype(float) * signs @ v.T
    odds = np.exp(logits) * held * ~np.outer(*block)
    G = N - rates[:, None] * masses * odds
    of_w, of_v = G @ v * signs, G.T @ w * signs
    gradients = (of_w + of_v, 0 * of_v) if symmetric else (of_w, of_v)
    products = N.T.astype(float) @ w, N.astype(float) @ v
    expected = (N * logits).sum(), odds @ masses, *gradients, *products
    for found, wanted in zip(results(1), expected, strict=True):
        assert relative_error(found, wanted) < TOLERANCES[dtype]
    assert len({b"".join(x.tobytes() for x in results(threads)) for threads in (1, 2, 3, 8)}) == 1


def rows_of(N):
    return Csr.from_scipy(sparse.csr_array(N))


def test_heavy_entries_reach_a_floor_or_are_their_rows_own(random, dtype):
    N = (random.random((60, 50)) * (random.random((60, 50)) < 0.5)).astype(dtype)
    by_row, by_column, own = random.random(60), random.random(50), random.integers(-1, 50, 60, "i4")
    starts, columns, values = _core.heavy_entries(rows_of(N), own, by_row, by_column, np.empty, 2)
    kept = (np.minimum.outer(by_row, by_column) <= N) | (np.arange(50) == own[:, None])
    assert np.array_equal(starts[1:], kept.sum(axis=1).cumsum())
    assert np.array_equal(columns, kept.nonzero()[1]) and np.array_equal(values, N[kept])


@pytest.mark.parametrize("threads", [1, 3])
def test_a_sparse_transpose_is_scipys(random, dtype, threads):
    N = (random.random((300, 20)) * (random.random((300, 20)) < 0.4)).astype(dtype)
    N[:, 7] = N[-5:] = 0
    found = _core.transpose(rows_of(N), 20, np.empty, threads)
    assert all(map(np.array_equal, found, rows_of(N.T)))


@pytest.mark.parametrize("width", [1, 16, 37])
def test_columns_are_scaled_and_rounded_to_the_nearest_bfloat16(random, width):
    x, factors = random.normal(size=(600, width)).astype("f"), random.random(width).astype("f")
    assert np.array_equal(scaled_columns(x, factors, 2), x * factors)
    widened = (scaled_columns(x, factors, 2, BFLOAT16).astype(np.uint32) << 16).view("f")
    assert abs(widened / (x * factors) - 1).max() <= 2**-8


def test_an_outer_product_is_added(random, dtype):
    x, left, right = (
        random.normal(size=(700, 9)).astype(dtype),
        random.random(700),
        random.random(9),
    )
    expected = x + np.outer(left, right)
    _core.add_outer(x, left, right.astype(dtype), 2)
    assert relative_error(x, expected) < TOLERANCES[dtype]


def test_long_vectors_in_half_precision_are_the_nearest_upper_halves(random):
    x, half = random.normal(size=5000).astype("float32"), np.empty(5000, np.uint16)
    _core.combine([1], [x], half, 2)
    widened = (half.astype(np.uint32) << 16).view("float32")
    assert abs(widened / x - 1).max() <= 2**-8
    assert _core.dots([half, x], [half], 2)[:, 0] == pytest.approx(
        [widened @ widened, x @ widened], rel=1e-5
    )


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("rows", "depth", "width"), SHAPES)
def test_a_product_is_added_in_place(random, dtype, rows, depth, width, weighted):
    a, b, out = (
        random.normal(size=shape).astype(dtype)
        for shape in [(rows, depth), (depth, width), (rows, width)]
    )
    weights = random.random(rows) if weighted else None
    expected = out + (weights[:, None] if weighted else 1) * (a.astype(float) @ b)
    _core.add_multiplied(out, weights, a, b, 2)
    assert relative_error(out, expected) < TOLERANCES[dtype]


@pytest.mark.parametrize(("dim", "count"), [(1, 1), (7, 10), (100, 96)])
def test_a_search_finds_the_best_of_each_bin_in_the_lists_that_it_probes(random, dtype, dim, count):
    queries, points = (random.normal(size=(n, dim)).astype(dtype) for n in (150, 1200))
    starts, bias = np.array([0, 5, 5, 200, 1200]), random.normal(size=1200).astype(dtype)
    bias[::7] = -np.inf
    probes = random.permuted(np.tile(np.int32([-1, 0, 1, 2, 3]), (150, 1)), axis=1)[:, :2].copy()
    lists = starts, np.arange(1200, dtype=np.int32), bias
    found = _core.search_lists(queries, points, lists, probes, count, 3)

    owners = np.repeat(np.arange(4), np.diff(starts))
    bins = (np.arange(1200) - starts[owners]) % _core.BLOCK_ROWS
    for query, probed, answer in zip(queries, probes, found, strict=True):
        scores = np.where(np.isin(owners, probed), points.astype(float) @ query + bias, -np.inf)
        order = np.argsort(-scores)[: np.isfinite(scores).sum()]
        best = order[np.sort(np.unique(bins[order], return_index=True)[1])][:count]
        assert sorted(answer) == [-1] * (count - len(best)) + sorted(best)


def test_an_inverted_file_finds_most_of_the_highest_products(random):
    points = random.normal(size=(100, 16)).repeat(30, axis=0) + random.normal(0, 0.3, (3000, 16))
    bias = np.where(np.arange(3000) % 10, random.normal(size=3000), -np.inf)
    found = InvertedFile(points, 2).search(points, bias, 32)
    best = np.argsort(-(points @ points.T + bias), axis=1)[:, :8]
    assert np.mean([np.isin(*rows).mean() for rows in zip(best, found, strict=True)]) > 0.8
    assert np.isfinite(bias[found[found >= 0]]).all()
    assert np.array_equal(found, InvertedFile(points, 5).search(points, bias, 32))


@pytest.mark.parametrize(("queries", "points", "dim"), [(1, 9000, 37), (3, 20, 5), (200, 9000, 16)])
def test_the_nearest_rows_are_those_of_a_full_sort(random, dtype, queries, points, dim):
    x, q = (random.integers(-3, 4, (n, dim)).astype(dtype) / 8 for n in (points, queries))
    is_zero, excluded = random.random(points) < 0.1, random.integers(-1, points, (queries, 9), "i4")
    scores = np.where(is_zero, -np.inf, np.clip(q @ x.T, -1, 1))  # They are exact, with many ties.
    scores[np.nonzero(excluded >= 0)[0], excluded[excluded >= 0]] = -np.inf
    order = np.argsort(-scores, axis=1, kind="stable")[:, :15]
    best = np.take_along_axis(scores, order, 1)
    for threads in 1, 3:
        found, cosines = _core.nearest(q, x, is_zero, excluded, 15, threads)
        assert np.array_equal(found, np.where(best > -np.inf, order, -1))
        assert np.array_equal(cosines, np.where(best > -np.inf, best, 0))
