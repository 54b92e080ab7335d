import numpy as np
import pytest

from exactvec import _core
from exactvec.solve import far_field, shards


@pytest.fixture(params=_core.instruction_sets())
def each_instruction_set(request):
    before = _core.instruction_set()
    _core.use_instruction_set(request.param)
    yield
    _core.use_instruction_set(before)


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def small_far_field(monkeypatch):
    """Makes a few hundred keys a large problem: a far field, and several shards."""
    monkeypatch.setattr(far_field, "FULL_LIMIT", 50)
    monkeypatch.setattr(far_field, "EXACT_CONTEXTS", 20)
    monkeypatch.setattr(far_field, "CLUSTERS", 30)
    monkeypatch.setattr(shards, "FEWEST_ROWS", 40)
    monkeypatch.setattr(shards, "WORK_PER_CONTEXT", 20)
