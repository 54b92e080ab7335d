"""Reading files in threads."""

import bz2
import json
import threading

import numpy as np
import pytest

import exactvec as ev
from corpora import topic_lines
from exactvec.support.threads import ordered_map, read_ahead


def test_a_map_keeps_the_order_and_takes_few_items_ahead():
    items = iter(range(100))
    results = ordered_map(str, items, 3)
    assert [next(results), next(results)] == ["0", "1"]
    assert next(items) <= 5


def test_streams_are_read_side_by_side_and_come_in_order():
    both = threading.Barrier(2, timeout=20)

    def stream(name):
        both.wait()
        yield from (name + b"%d" % number for number in range(3))

    found = read_ahead(map(stream, [b"a", b"b", b"c", b"d"]), 2, 10)
    assert b"".join(found) == b"a0a1a2b0b1b2c0c1c2d0d1d2"


def test_an_error_comes_in_its_turn_and_stops_the_other_readers():
    closed, before = [], threading.active_count()

    def failing():
        yield b"sound"
        raise ValueError("damaged")

    def endless():
        try:
            while True:
                yield b"more"
        finally:
            closed.append(True)

    found = read_ahead([failing(), endless()], 2, 2)
    assert next(found) == b"sound"
    with pytest.raises(ValueError, match="damaged"):
        next(found)
    assert closed and threading.active_count() == before


def test_compressed_files_give_the_same_counts_at_any_thread_count(tmp_path):
    lines = [" ".join(line) for line in topic_lines(600, words=90)]
    for part in range(5):
        records = [json.dumps({"text": line}) for line in [*lines[part::5], None]]
        (tmp_path / f"{part}.jsonl.bz2").write_bytes(bz2.compress("\n".join(records).encode()))
    one, three = (ev.token_pairs(tmp_path, field="text", threads=n) for n in (1, 3))
    assert one.summary == three.summary and one.summary["missing records"] == 5
    assert np.array_equal(one.weights.rows.data, three.weights.rows.data)
