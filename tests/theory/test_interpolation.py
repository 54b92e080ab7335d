import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exactvec import _core

N, M = 257, 301
CASES = {
    "normal": lambda r: (r.normal(size=N), r.normal(size=M)),
    "logits of 500": lambda r: (r.uniform(-25, 25, N), r.uniform(-20, 20, M)),
    "heavy tails": lambda r: (r.standard_cauchy(N), r.standard_cauchy(M)),
    "heavier tails": lambda r: (r.standard_cauchy(N) ** 3, r.standard_cauchy(M) ** 3),
    "constant w": lambda r: (np.full(N, -20.0), r.uniform(-25, 25, M)),
    "constant v": lambda r: (r.normal(size=N), np.full(M, 3.0)),
    "both constant": lambda r: (np.full(N, 22.0), np.full(M, 22.0)),
    "zero w": lambda r: (np.zeros(N), r.normal(size=M)),
    "small": lambda r: (r.normal(size=N) * 1e-5, r.normal(size=M) * 1e-5),
    "far from zero": lambda r: (r.normal(22, 0.01, N), r.normal(-22, 0.01, M)),
    "lopsided": lambda r: (r.normal(size=N) * 1e-6, r.normal(size=M) * 1e7),
    "one row": lambda r: (np.array([-2.0]), r.normal(size=M)),
    "one column": lambda r: (r.normal(size=N), np.array([3.0])),
}


def assert_matches_direct_sums(w, v):
    """Signed terms can cancel, so a gradient's error is relative to the sum of their sizes."""
    log_z, grad_w, grad_v = _core.interpolated_partition(w, v, 2, True)
    w, v = w.astype(np.longdouble), v.astype(np.longdouble)
    logits = np.outer(w, v)
    peak = logits.max(axis=1)
    terms = np.exp(logits - peak[:, None])
    softmax = terms / terms.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(log_z, peak + np.log(terms.sum(axis=1)), rtol=1e-12, atol=2e-14)
    assert (np.abs(grad_w - softmax @ v) <= 1e-12 * (softmax @ np.abs(v))).all()
    assert np.abs(grad_v - w @ softmax).max() <= 1e-12 * (np.abs(w) @ softmax).max()


@pytest.mark.parametrize("case", CASES)
def test_partition_and_gradients_match_the_direct_sums(case):
    assert_matches_direct_sums(*CASES[case](np.random.default_rng(0)))


@given(st.integers(0, 2**32), st.floats(-3, 4), st.floats(-3, 4), st.floats(-2, 2))
def test_any_scale_and_offset_matches_the_direct_sum(seed, w_power, v_power, offset):
    random = np.random.default_rng(seed)
    w, v = random.normal(offset, 1, 21) * 10**w_power, random.normal(offset, 1, 33) * 10**v_power
    assert_matches_direct_sums(w, v)


@pytest.mark.parametrize("gap", [5, 10, 14, 18, 25, 40])
def test_a_million_equal_terms_below_one_peak_keep_their_accuracy(gap):
    w, v = np.array([0.3, 0.7, 1.0]), np.append(np.full(10**6, 1.0 - gap), 1)
    crowd = 10**6 * np.exp(-gap * w)
    log_z, grad_w, _ = _core.interpolated_partition(w, v, 1, True)
    np.testing.assert_allclose(log_z, w + np.log1p(crowd), rtol=1e-12)
    np.testing.assert_allclose(grad_w, 1 - gap * crowd / (1 + crowd), rtol=1e-12)


def test_bytes_do_not_depend_on_the_thread_count():
    w, v = np.random.default_rng(1).standard_t(3, (2, 150_001))
    one, three = (_core.interpolated_partition(w, v, threads, True) for threads in (1, 3))
    assert [part.tobytes() for part in one] == [part.tobytes() for part in three]
    assert _core.interpolated_partition(w, v, 2, False)[0].tobytes() == one[0].tobytes()


@pytest.mark.parametrize("w", [[], [np.inf], [1e308], [np.nan]])
def test_the_core_refuses_what_it_cannot_place(w):
    with pytest.raises(ValueError, match=r"empty|overflow"):
        _core.interpolated_partition(np.array(w), np.array([-1.0, 1.0]), 1, True)
