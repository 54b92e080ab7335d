import pytest


@pytest.fixture
def small_far_field(tune):
    """Makes a few hundred keys a large problem: a far field, and several shards."""
    tune(FULL_LIMIT=50, EXACT_CONTEXTS=20, CLUSTERS=30, FEWEST_ROWS=40)
