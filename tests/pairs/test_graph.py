import io
import tracemalloc

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import mmwrite

import exactvec as ev

EDGES = [("ana", "bo", 1.5), ("bo", "cy", 2), ("cy", "ana", 0.5), ("cy", "di", 1)]


def counts(pairs):
    return pairs.matrix @ np.eye(len(pairs.keys))


def by_name(pairs):
    order = np.argsort(pairs.keys)
    return sorted(pairs.keys), counts(pairs)[np.ix_(order, order)].round(12).tolist()


def simulated_counts(adjacency, window, walks=200_000):
    """Walks start in proportion to out-weight and end at a sink; step k weighs window − k + 1."""
    random, size = np.random.default_rng(0), len(adjacency)
    out = adjacency.sum(1)
    starts = here = random.choice(size, walks, p=out / out.sum())
    seen = np.zeros((size, size))
    for weight in range(window, 0, -1):
        starts, here = starts[out[here] > 0], here[out[here] > 0]
        thresholds = random.random(len(here)) * out[here]
        here = (adjacency.cumsum(1)[here] <= thresholds[:, None]).sum(1)
        np.add.at(seen, (starts, here), weight)
    return (seen + seen.T) / (2 * seen.sum())


@pytest.mark.parametrize("window", [1, 4])
@pytest.mark.parametrize("directed", [False, True])
def test_expected_counts_match_simulated_walks(window, directed):
    edges = [(0, 1, 3), (1, 2, 1), (2, 0, 0.5), (2, 2, 2), (1, 3, 1), (4, 0, 1), (5, 6, 1)]
    pairs = ev.graph_pairs(edges, window, directed)
    adjacency = np.zeros((7, 7))
    for source, target, weight in edges:
        row, column = pairs.keys.index(str(source)), pairs.keys.index(str(target))
        adjacency[row, column] = weight
        if not directed:
            adjacency[column, row] = weight
    expected = counts(pairs)
    np.testing.assert_allclose(
        expected / expected.sum(), simulated_counts(adjacency, window), atol=3e-3
    )


@pytest.mark.parametrize(
    "name", ["graph-clean.tsv", "graph-spreadsheet.csv", "graph-snap.txt", "graph-repeated.tsv"]
)
def test_each_saved_form_is_the_same_graph(cases, name):
    pairs, clean = ev.graph_pairs(cases / name), ev.graph_pairs(EDGES[::-1])
    assert pairs.keys == clean.keys == ["bo", "cy", "ana", "di"]
    assert np.array_equal(counts(pairs), counts(clean))


def test_frames_matrices_and_networkx_give_the_same_graph(saved):
    graph = nx.Graph()
    graph.add_weighted_edges_from([*EDGES, ("di", "di", 3)])
    adjacency, market = nx.to_scipy_sparse_array(graph), io.BytesIO()
    mmwrite(market, adjacency, symmetry="symmetric")
    forms = [
        ev.graph_pairs(graph),
        ev.graph_pairs(nx.to_pandas_edgelist(graph)),
        ev.graph_pairs(adjacency, keys=graph),
        ev.graph_pairs(adjacency.toarray(), keys=graph),
        ev.graph_pairs(sparse.triu(adjacency), directed=False, keys=graph),
        ev.graph_pairs(saved(market.getvalue(), "g.mtx"), keys=saved("\n".join(graph))),
    ]
    for pairs in forms:
        assert by_name(pairs) == by_name(ev.graph_pairs([*EDGES, ("di", "di", 3)]))


def test_a_directed_object_stays_directed():
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(EDGES)
    assert by_name(ev.graph_pairs(graph)) == by_name(ev.graph_pairs(EDGES, directed=True))
    assert by_name(ev.graph_pairs(graph, directed=False)) == by_name(ev.graph_pairs(EDGES))


def test_ids_come_back_exactly_as_typed(cases):
    typed = {"007", "7", "NA", "null", "9007199254740993", "9007199254740992"}
    assert sorted(ev.graph_pairs(cases / "graph-ids.tsv").keys) == sorted(typed)


def test_an_id_is_one_node_whether_pandas_holds_it_as_integer_or_float():
    assert ev.graph_pairs(pd.DataFrame({"a": [1, 2], "b": [2.0, 3.0]})).keys == ["2", "1", "3"]


def test_a_negative_weight_names_its_line(cases):
    with pytest.raises(ev.InputError, match='line 2: weight "-3" is negative'):
        ev.graph_pairs(cases / "graph-negative.tsv")


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (pd.DataFrame({"source": ["a", None], "target": [None, "c"]}), {}, "every row lacks"),
        ([("a", "b", 1), ("b", "c", np.nan)], {}, "row 1: weight nan"),
        ([("a", "b", 1), ("b", "c")], {}, "row 1: expected"),
        (["ab", "bc"], {}, "row 0: expected"),
        ([], {}, "no rows"),
        ([("a", "b", 0)], {}, "no edge with a weight above zero"),
        (nx.Graph([("a", "b", {"weight": -1})]), {}, 'from "a" to "b" is negative'),
        (nx.Graph([(1, "1")]), {}, '"1" occurs 2 times'),
        (np.ones((5, 2)), {}, r"square; its shape is \(5, 2\)"),
        (EDGES, {"window": 1001}, "the limit is 1,000"),
        (EDGES, {"header": True}, "header does not apply"),
        (np.eye(2), {"bipartite": True}, "bipartite does not apply"),
    ],
)
def test_bad_graphs_are_refused_with_the_cause(graph, options, message):
    with pytest.raises(ev.InputError, match=message):
        ev.graph_pairs(graph, **options)


def test_isolated_nodes_sinks_and_zero_weights_get_finite_rows_and_are_counted():
    pairs = ev.graph_pairs([*EDGES, ("ana", "lone", 0)], directed=True)
    assert [pairs.summary[name] for name in ("isolated nodes", "sinks", "zero-weight edges")] == [
        1
    ] * 3
    vectors = dict(zip(pairs.keys, ev.fit(pairs, dim=2).vectors, strict=True))
    assert np.isfinite(list(vectors.values())).all()
    assert vectors["di"].any() and not vectors["lone"].any()


def test_bipartite_ids_stay_apart_and_a_timestamp_is_no_weight(saved):
    path = saved("user,item,timestamp\n7,7,1700000000\n7,8,1700000999\n")
    pairs = ev.graph_pairs(path, window=1, bipartite=True)
    assert pairs.keys == ["user:7", "item:7", "item:8"]
    assert counts(pairs).tolist() == [[0, 1, 1], [1, 0, 0], [1, 0, 0]]


def test_a_star_takes_memory_linear_in_its_edges():
    edges = [("hub", leaf) for leaf in range(50_000)]
    tracemalloc.start()
    model = ev.fit(ev.graph_pairs(edges), dim=2, max_iter=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * len(edges)
    assert np.isfinite(model.vectors).all()


def test_every_component_is_embedded_and_none_collapses():
    graph = nx.disjoint_union_all([nx.karate_club_graph(), nx.cycle_graph(12), nx.path_graph(6)])
    pairs = ev.graph_pairs(list(graph.edges))
    assert pairs.summary["components"] == 3
    vectors = ev.fit(pairs, dim=16).vectors
    parts = np.digitize(list(map(int, pairs.keys)), [34, 46])
    lengths = np.linalg.norm(vectors, axis=1)
    cosines = vectors @ vectors.T / np.outer(lengths, lengths)
    assert lengths.min() > 0.1 * lengths.max()
    assert (parts[(cosines - 2 * np.eye(52)).argmax(1)] == parts).all()
    assert all(cosines[np.ix_(parts == part, parts == part)].min() < 0.99 for part in range(3))
