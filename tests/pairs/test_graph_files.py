"""Graph files that networkx or a table reader would misread are read right, or refused."""

import networkx as nx
import numpy as np
import pytest

import exactvec as ev

VERTICES = '*Vertices 4\n1 "p"\n2 "q"\n3 "r"\n4 "s"\n'
LINKS = "1 2 1\n2 3 1\n3 4 1\n"
PATH = {("p", "q"): 1, ("q", "r"): 1, ("r", "s"): 1}
METIS = "4 3 0\n2\n1 3\n2 4\n3\n"


def edges_of(graph, **options):
    pairs = ev.graph_pairs(graph, **options)
    entries, keys = pairs.weights.edges.matrix.todok().items(), pairs.keys
    return {(keys[i], keys[j]): weight for (i, j), weight in entries if keys[i] <= keys[j]}


@pytest.mark.parametrize(
    ("content", "directed"),
    [
        (f"{VERTICES}*Arcs\n*Edges\n{LINKS}", False),
        (f"{VERTICES}*Edges\n\n*Arcs\n{LINKS}*Edgeslist\n", True),
        (f"% a path\n*Network path\n{VERTICES}\n% its edges\n*Edges\n% 1 4\n{LINKS}% end", False),
        (f"\ufeff{VERTICES}*Arcs\n\n*Edges\n{LINKS}".replace("\n", "\r\n"), False),
        (f"{VERTICES}*Matrix\n0 1 0 0\n0 0 1 0\n0 0 0 1\n0 0 0 0\n", True),
    ],
)
def test_pajeks_comments_and_empty_sections_are_passed_over(saved, content, directed):
    path = saved(content, "g.net")
    assert edges_of(path) == PATH
    assert ev.graph_pairs(path).keys == list("pqrs")
    assert ev.graph_pairs(path).settings["directed"] == directed


@pytest.mark.parametrize(
    "content",
    [
        f"{VERTICES}*Edgeslist\n1 2 3 4\n",
        f"{VERTICES}*Arcslist\n1 2 3 4\n",
        f"{VERTICES}*Arcs\n1 4\n*Edges\n{LINKS}",
        f"{VERTICES.replace('q', 'p')}*Edges\n{LINKS}",
        f"{VERTICES.replace('q', 'p')}*Edges\n1 5\n",
        f"{VERTICES}*Edges\n1 5\n",
        f"*Vertices 4\n*Edges\n{LINKS}",
    ],
)
def test_pajek_that_networkx_misreads_is_refused(saved, content):
    with pytest.raises(ev.InputError, match=r"g\.net cannot be read as pajek: .* list of edges"):
        ev.graph_pairs(saved(content, "g.net"))


@pytest.mark.parametrize(
    "content", ["p q r # the hub\ns t\n", "p q r # hub, or centre\ns t #\n", "p,q,r # hub\ns,t\n"]
)
def test_a_comment_may_follow_a_nodes_neighbours(saved, content):
    assert ev.graph_pairs(saved(content, "g.adjlist")).keys == list("pqrst")


def test_a_hash_that_may_start_a_name_is_questioned(saved):
    path = saved("p C# #hub\n", "g.adjlist")
    with pytest.raises(ev.InputError, match=r"line 1: .*comments=True or comments=False"):
        ev.graph_pairs(path)
    assert ev.graph_pairs(path, comments=True).keys == ["p", "C#"]
    assert ev.graph_pairs(path, comments=False).keys == ["p", "C#", "#hub"]


@pytest.mark.parametrize("weight", ["weight", "calls"])
def test_an_edge_without_a_weight_takes_graphmls_default(saved, weight):
    path = saved(
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
        f'<key id="w" for="edge" attr.name="{weight}" attr.type="double"><default>5</default></key>'
        '<graph edgedefault="undirected"><edge source="p" target="q"/>'
        '<edge source="q" target="r"><data key="w">2</data></edge></graph></graphml>'
    )
    graph, options = nx.read_graphml(path), {"weight": weight} if weight == "calls" else {}
    for source in path, graph:
        assert edges_of(source, **options) == {("p", "q"): 5, ("q", "r"): 2}
    assert graph.edges["p", "q"] == {}


@pytest.mark.parametrize("format", [None, "adjlist"])
@pytest.mark.parametrize(
    "content",
    [
        METIS,
        "% a ring\n4 4\n2 4\n1 3\n2 4\n1 3\n",
        "3 1\n3\n\n1\n",
        "3 2 011\n70 2 9\n80 1 9 3 8\n90 2 8\n",
    ],
)
def test_metis_is_refused_by_name(saved, content, format):
    with pytest.raises(ev.InputError, match="METIS"):
        ev.graph_pairs(saved(content, "g.graph"), format=format)


def test_edges_that_only_look_like_metis_are_read_as_advised(saved):
    content = "3 3\n2 3\n1 3\n1 2\n"
    with pytest.raises(ev.InputError, match="start it with a line that holds just '#'"):
        ev.graph_pairs(saved(content))
    assert len(edges_of(saved(f"#\n{content}"))) == 4
    assert len(edges_of(saved("3 3\n1 2\n2 3\n1 3\n", "g.graph"))) == 4


@pytest.mark.parametrize(
    ("graph", "by_row"),
    [
        ([(2, 1), (1, 0)], "012"),
        (nx.Graph([(2, 1), (1, 0)]), "012"),
        ({2: [1], 1: [0]}, "012"),
        (nx.Graph([(3, 1), (1, 2)]), "312"),
    ],
)
def test_row_i_of_the_features_is_node_i_if_the_nodes_count_from_zero(graph, by_row):
    pairs = ev.graph_pairs(graph, features=np.array([[10.0], [20.0], [30.0]]))
    found = dict(zip(pairs.keys, pairs.features.rows.data.tolist(), strict=True))
    assert found == dict(zip(by_row, [10, 20, 30], strict=True))
