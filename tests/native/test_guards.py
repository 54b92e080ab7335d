"""No argument can crash the core: each argument of each function is damaged in turn.

A stray read may go unnoticed in a plain run; under `.ci/check sanitizers` it ends the process.
"""

import inspect
import weakref
from contextlib import suppress

import numpy as np
import pytest

from core_calls import WITHOUT_A_CALL, Csr, function, sound_calls
from exactvec import _core

REFUSALS = (TypeError, ValueError)
ODD_INTEGERS = [-(2**63), -1, 0, 1, 1025, 2**63 - 1, 2**64]
ODD_FLOATS = [np.nan, np.inf, -np.inf, 0.0, -1.0, 1e-45, 3e38, -3e38]
NAMES = list(sound_calls("float32"))


@pytest.fixture(params=NAMES)
def name(request):
    return request.param


def parts(value, kind, path=()):
    """Each part of the nested arguments that is a `kind`, with its path."""
    if isinstance(value, kind) and path:
        yield path, value
    if isinstance(value, tuple | list):
        for index, part in enumerate(value):
            yield from parts(part, kind, (*path, index))


def replaced(value, path, new):
    """A copy of the nested arguments, with `new` at `path`."""
    if path == ():
        return new
    if not isinstance(value, tuple | list):
        return value.copy() if isinstance(value, np.ndarray) else value
    copy = [
        replaced(part, path[1:] if path and path[0] == index else None, new)
        for index, part in enumerate(value)
    ]
    return copy if isinstance(value, list) else tuple(copy)


def damaged_calls(name, kind, damage):
    """The arguments, with one part that is a `kind` replaced by each of damage(part)."""
    for real in "float32", "float64":
        arguments = sound_calls(real)[name]
        for path, part in parts(arguments, kind):
            for index, new in enumerate(damage(part)):
                label = f"{real}, argument {path}, damage {index}"
                yield label, real, replaced(arguments, path, new)


def accepted(name, kind, damage):
    """The damaged calls that were not refused."""
    labels = []
    for label, real, arguments in damaged_calls(name, kind, damage):
        call = function(name, real)
        with suppress(*REFUSALS):
            call(*arguments)
            labels.append(label)
    return labels


def with_entry(array, index, value):
    copy = array.copy()
    copy.flat[index] = value
    return copy


def unreadable(array):
    yield np.repeat(array, 2, axis=-1)[..., ::2]
    yield array[::-1]
    yield np.broadcast_to(array.flat[0], array.shape)
    if array.ndim > 1:
        yield np.asfortranarray(array)
    if array.itemsize > 1:
        yield np.ndarray(array.shape, array.dtype, bytearray(b"\0" + array.tobytes()), offset=1)
        yield array.astype(array.dtype.newbyteorder())
    yield from (
        array.astype(dtype)
        for dtype in (bool, "u1", "i2", "f2", "c8", "O", "U2")
        if dtype != array.dtype
    )
    yield from (array[None], np.array(array.flat[0]), array.tolist(), "text")


def malformed(matrix):
    starts, columns, values = matrix
    for index, start in (0, -1), (1, starts[2] + 1), (1, 2**62), (-1, len(columns) + 1):
        yield with_entry(starts, index, start), columns, values
    for index, column in (0, -1), (0, 2**31 - 1), (-1, -(2**31)), (-1, 1000):
        yield starts, with_entry(columns, index, column), values
    yield starts[:0], columns, values
    yield starts, columns[:-1], values
    yield starts, columns, values[:-1]
    yield starts, columns


def odd(value):
    """Values that a function may either refuse or work on."""
    yield None
    if isinstance(value, np.ndarray):
        yield from odd_arrays(value)
    elif isinstance(value, int):
        yield from (*ODD_INTEGERS, value - 1, value + 1)
    elif isinstance(value, float):
        yield from ODD_FLOATS
    elif isinstance(value, list | tuple | bytes | str):
        yield from (value[:0], value[:-1], value * 2)
    elif isinstance(value, np.dtype):
        yield from map(np.dtype, ("i1", "f2", ">f4", "O"))
    elif value is np.empty:
        yield lambda size, dtype: np.empty(size // 2, dtype)
        yield lambda size, dtype: np.empty(size, "i1")
        yield lambda size, dtype: None


def odd_arrays(array):
    for axis, size in enumerate(array.shape):
        for new_size in 0, 1, size - 1, size + 1:
            yield array.take(np.arange(new_size), axis, mode="clip")
    yield from (array.astype(dtype) for dtype in ("f4", "f8", "i4", "i8", "u8"))
    if array.dtype.kind == "f":
        entries = [*ODD_FLOATS, np.finfo(array.dtype).max]
    elif array.dtype == bool:
        entries = [False, True]
    else:
        limits = np.iinfo(array.dtype)
        entries = [limits.min, max(limits.min, -1), 0, array.max() + 1, limits.max]
    for entry in entries:
        yield from (with_entry(array, index, entry) for index in (0, -1, slice(None)))


def test_every_function_of_the_core_is_covered():
    found = set()
    for name, member in inspect.getmembers(_core, callable):
        methods = vars(member) if inspect.isclass(member) else ()
        found |= {f"{name}.{method}" for method in methods if method[0] != "_"} or {name}
    assert found | {"NgramTrie"} == {*NAMES, *WITHOUT_A_CALL}


def test_arrays_of_the_wrong_layout_or_type_are_refused(name):
    assert accepted(name, np.ndarray, unreadable) == []


def test_malformed_sparse_rows_are_refused(name):
    assert accepted(name, Csr, malformed) == []


def test_columns_out_of_order_are_refused():
    def reverse(matrix):
        return [matrix._replace(indices=matrix.indices[::-1].copy())]

    # Only matrix_sum needs no order.
    assert [name for name in NAMES if accepted(name, Csr, reverse)] == ["matrix_sum"]


@pytest.mark.parametrize("real", ["float32", "float64"])
def test_an_array_that_a_call_writes_is_refused_if_read_only(name, real):
    arguments, originals = sound_calls(real)[name], sound_calls(real)[name]
    function(name, real)(*arguments)
    for (path, after), (_, before) in zip(
        parts(arguments, np.ndarray), parts(originals, np.ndarray), strict=True
    ):
        frozen = np.frombuffer(before.tobytes(), before.dtype).reshape(before.shape)
        call = replaced(originals, path, frozen)
        if np.array_equal(after, before):  # An input, as from a mapped file.
            function(name, real)(*call)
        else:
            with pytest.raises(ValueError, match="read-only"):
                function(name, real)(*call)


def test_odd_sizes_and_values_are_refused_or_survived(name):
    with np.printoptions(threshold=0, edgeitems=0):  # pybind11 prints the arguments it refuses.
        assert len(accepted(name, object, odd)) < len(list(damaged_calls(name, object, odd)))


@pytest.mark.parametrize("name", ["window_counter", "matrix_sum"])
def test_a_source_of_rows_keeps_its_arrays_alive(name):
    arguments = sound_calls("float32")[name]
    first = weakref.ref(next(parts(arguments, np.ndarray))[1])
    source = getattr(_core, name)(*arguments)
    del arguments
    assert first() is not None
    del source
    assert first() is None
