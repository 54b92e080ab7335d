"""The counting core checks what it is handed, and indexes with 64 bits."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exactvec import _core
from exactvec.support.resources import cgroup_limits, resolve_memory


def window(reach=1):
    return _core.Window([1.0], 1, reach, 1.0, left=True, right=True)


def run(starts, columns):
    return np.array(starts), np.array(columns, np.int32), np.ones(len(columns), np.uint64)


def fill(source, begin=0):
    starts, room = np.zeros(source.size() + 1, np.int64), source.most_entries()
    return source.fill(begin, starts, np.empty(room, np.int32), np.empty(room, np.uint64))


@given(st.lists(st.sampled_from([b"a", b"\0", b"abcdefg", b"\x7f", b"\xfe", b"\xff"])))
def test_the_token_table_agrees_with_a_dict(parts):
    block = b"".join(parts) * 300
    numbers, expected = {}, []
    for line in block.split(b"\xfe"):
        tokens = filter(None, line.split(b"\xff"))
        expected += [*(numbers.setdefault(token, len(numbers)) for token in tokens), -1]
    table = _core.TokenTable()
    assert table.encode(block, 2).tolist() == expected[:-1]
    assert table.tokens(np.arange(len(table))) == [token.decode() for token in numbers]


def test_rows_can_lie_past_two_to_the_31_entries(tmp_path):
    far = 2**31 + 5
    # Sparse files: only the last page of each is ever touched.
    columns = np.memmap(tmp_path / "columns", np.int32, "w+", shape=far + 1)
    values = np.memmap(tmp_path / "values", np.uint64, "w+", shape=far + 1)
    values[far] = 7
    source = _core.matrix_sum(((np.array([far, far + 1]), columns, values),) * 2, 1, 1)
    starts, sums = np.array([far, 0]), np.zeros(1, np.uint64)
    assert source.fill(0, starts, np.zeros(1, np.int32), sums) == 1
    assert (starts[1], sums[0]) == (far + 1, 14)


@pytest.mark.parametrize(
    "call",
    [
        lambda: _core.TokenTable().tokens(np.array([0])),
        lambda: window(reach=0),
        lambda: _core.window_counter(np.int32([1]), None, 0, 1, np.ones(1), window(), 1),
        lambda: _core.window_counter(np.int32([-2]), None, 0, 1, np.ones(1), window(), 1),
        lambda: _core.window_counter(np.int32([0]), None, 0, 2, np.ones(1), window(), 1),
        lambda: _core.window_counter(np.int64([0]), None, 0, 1, np.ones(1), window(), 1),
        lambda: _core.window_counter(np.int32([0]), None, 0, 1, np.array([np.nan]), window(), 1),
        lambda: _core.window_counter(np.int32([0]), np.float32([]), 0, 1, np.ones(1), window(), 1),
        lambda: _core.matrix_sum((run([0, 2], [0]),), 1, 1),
        lambda: _core.matrix_sum((run([1, 0], [0]),), 1, 1),
        lambda: _core.matrix_sum((([0, 1], [0], [1]),), 1, 1),
        lambda: fill(_core.matrix_sum((run([0, 1], [1]),), 1, 1)),
        lambda: fill(_core.matrix_sum((run([0, 1], [-1]),), 1, 1)),
        lambda: fill(_core.matrix_sum((run([0, 1], [0]),), 1, 1), begin=-1),
    ],
)
def test_malformed_arguments_raise(call):
    with pytest.raises((ValueError, TypeError)):
        call()


def test_sizes_are_read_as_people_write_them():
    assert {resolve_memory(size) for size in (3 << 19, "1.5M", "1536 kb", "1.5MiB")} == {3 << 19}


def test_a_limit_on_any_enclosing_cgroup_is_found(tmp_path):
    files = {
        "proc/self/cgroup": "4:memory:/old\n0::/job/step\n",
        "sys/fs/cgroup/memory/old/memory.limit_in_bytes": "2000\n",
        "sys/fs/cgroup/job/memory.max": "1000\n",
        "sys/fs/cgroup/job/step/memory.max": "max\n",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert list(cgroup_limits(tmp_path)) == [2000, 1000]
