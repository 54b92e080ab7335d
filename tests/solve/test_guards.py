"""The core refuses arrays that it cannot read safely."""

import numpy as np
import pytest

from exactvec import _core
from exactvec.solve.partition import blocked_partition

X = np.ones((3, 4))


@pytest.mark.parametrize(
    ("starts", "columns"),
    [
        ([0, 2], [0, 3]),
        ([0, 2], [-1, 0]),
        ([0, 2], [1, 0]),
        ([0, 3], [0, 1]),
        ([2, 0], [0, 1]),
        ([-1, 2], [0, 1]),
        ([], [0, 1]),
    ],
)
def test_malformed_sparse_rows_are_refused(starts, columns):
    matrix = np.array(starts, np.int64), np.array(columns, np.int32), np.ones(2)
    with pytest.raises(ValueError, match=r"out of|length"):
        _core.sparse_product(matrix, X, 1)


@pytest.mark.parametrize(
    "other",
    [
        np.ones((3, 8))[:, ::2],
        X.astype("float32"),
        X.astype(">f8"),
        np.ones((3, 5)),
        np.ones((0, 4)),
        np.ones(4),
    ],
)
def test_arrays_of_the_wrong_layout_type_or_shape_are_refused(other):
    with pytest.raises((TypeError, ValueError), match="contexts"):
        blocked_partition(X, other, 1, True)


def test_a_read_only_array_is_not_written():
    frozen = np.frombuffer(bytes(24))
    with pytest.raises(ValueError, match="read-only"):
        _core.combine([1], [np.ones(3)], frozen, 1)
