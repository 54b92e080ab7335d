"""The weights and comments of edges, as other tools write them."""

import networkx as nx
import pytest

import exactvec as ev


@pytest.mark.parametrize("name", ["value", "Weight", "count"])
def test_an_attribute_with_a_usual_name_is_the_weight(tmp_path, name):
    graph = nx.Graph([("p", "q", {name: 5}), ("q", "r", {name: 2})])
    nx.write_graphml(graph, tmp_path / "g.graphml")
    for source in tmp_path / "g.graphml", graph, graph.edges(data=True), nx.to_dict_of_dicts(graph):
        assert sorted(ev.graph_pairs(source).weights.edges.matrix.data) == [2, 2, 5, 5]


def test_matrix_market_whose_size_is_a_comment_is_read_as_edges(saved):
    path = saved("%%MatrixMarket matrix coordinate pattern symmetric\n%4 4 3\n2 1\n3 2\n4 3\n")
    summary = ev.graph_pairs(path, format="edges").summary
    assert (summary["nodes"], summary["edges"]) == (4, 3)
