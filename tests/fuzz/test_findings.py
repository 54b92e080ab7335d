"""Inputs on which the fuzzer once made a reader fail with something other than InputError."""

import pytest

from fuzz.targets import CUT, TARGETS, run

BAD_TYPE = b"{'descr': '<,8', 'fortran_order': False, 'shape': (1,)}\n"
FINDINGS = [
    ("features", b"node,feeart\x06a,\n[ea\n,y,-\x11\n,y,-\x11\n"),
    ("pairs", b"header.npy" + CUT + b"\x93NUMPY\x01\x00" + bytes([len(BAD_TYPE), 0]) + BAD_TYPE),
    ("model", b"header.npy" + CUT + b"\x93NUMPY\x01\x00\x02\x00{\n"),
]


@pytest.mark.parametrize(("name", "data"), FINDINGS)
def test_a_finding_is_refused(name, data, tmp_path):
    assert run(name, data, tmp_path) is None


@pytest.mark.parametrize("name", TARGETS)
def test_each_target_starts_from_an_input_that_is_read(name, tmp_path):
    assert any(run(name, seed, tmp_path) is not None for seed in TARGETS[name].seeds)
