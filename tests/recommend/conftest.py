import pytest

import exactvec as ev
from planted_groups import clicks, tastes


@pytest.fixture(scope="session")
def of_users():
    return ev.fit(ev.interaction_pairs(tastes()), 8)


@pytest.fixture(scope="session")
def of_sessions():
    return ev.fit(ev.session_pairs(clicks()), 8)
