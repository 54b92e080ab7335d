import numpy as np
import pytest

from exactvec import _core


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
def small_far_field(tune):
    """Makes a few hundred keys a large problem: a far field, and several shards."""
    tune(FULL_LIMIT=50, EXACT_CONTEXTS=20, CLUSTERS=30, FEWEST_ROWS=40)
