"""Numbers as decimal text."""

import numpy as np
import pytest

from exactvec import _core


def lines(values, threads=1):
    return b"".join(_core.decimal_lines([b""] * len(values), values[:, None], " ", threads)).split()


def test_floats_are_written_in_the_fewest_digits_that_keep_their_bits():
    random = np.random.default_rng(0)
    sizes = np.concatenate([2 ** random.uniform(-15, 5, 20_000), np.arange(1, 9000) / 1000])
    powers = (2.0 ** np.arange(-15, 5)).astype(np.float32)
    edges = [powers, np.nextafter(powers, np.float32(0)), np.nextafter(powers, np.float32(99))]
    values = np.concatenate([sizes, -sizes[:99], *edges], dtype=np.float32)
    written = [text.decode() for text in lines(values)]
    assert np.array_equal(np.array(written, np.float64).astype(np.float32), values)
    digits = [len(text.split("e")[0].replace(".", "").strip("-0")) for text in written]
    fewest = [np.format_float_positional(value).replace(".", "").strip("-0") for value in values]
    assert digits == list(map(len, fewest))
    assert lines(values, threads=3) == lines(values)


def test_doubles_keep_all_their_bits_in_text():
    values = np.array([0.1, -2.2250738585072014e-308, 1 / 3, 1e300])
    assert list(map(float, lines(values))) == values.tolist()


@pytest.mark.parametrize(
    "rows", [np.ones((3, 2)), np.ones((2, 0)), np.ones((2, 4))[:, ::2], np.ones((2, 2), int)]
)
def test_the_formatter_refuses_arrays_that_do_not_fit(rows):
    with pytest.raises((TypeError, ValueError)):
        _core.decimal_lines([b"a", b"b"], rows, " ", 1)
