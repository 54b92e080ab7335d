import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from exactvec.graph.adjacency import adjacency_of, describe_graph


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("choices", [[1.0], [0, 0.1, 0.7, 3]], ids=["plain", "weighted"])
@pytest.mark.parametrize("edges", [1, 30, 60, 2000])
def test_the_adjacency_matrix_and_its_components_are_those_of_the_edges(edges, choices, directed):
    random = np.random.default_rng(edges)
    sources, targets = random.integers(0, 57, (2, edges), np.int32)
    weights = random.choice(choices, edges)
    expected = np.zeros((57, 57))
    np.add.at(expected, (sources, targets), weights)
    if not directed:
        expected += expected.T - np.diag(expected.diagonal())

    adjacency = adjacency_of(sources, targets, weights, 57, directed)
    found = adjacency.matrix.toarray()
    np.testing.assert_allclose(found, expected, rtol=1e-14)
    assert adjacency.rows.data.all()
    assert directed or (found == found.T).all()
    components = describe_graph(adjacency, directed)["components"]
    assert components == connected_components(expected, directed=False)[0]


def test_a_long_path_in_any_order_is_one_component():
    path = np.random.default_rng(0).permutation(20_000)
    adjacency = adjacency_of(path[:-1], path[1:], np.ones(len(path) - 1), len(path), True)
    assert describe_graph(adjacency, True)["components"] == 1
