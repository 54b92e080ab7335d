"""A graph in each form that people have it, and the advice of each refusal, followed."""

import gzip
import io
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat

import exactvec as ev

EDGES = [("ana", "bo", 4), ("bo", "cy", 1), ("ana", "cy", 2), ("cy", "di", 9)]
WEIGHTED = {(a, b): weight for a, b, weight in EDGES}
PLAIN = dict.fromkeys(WEIGHTED, 1)
PATH = {("0", "1"): 1, ("1", "2"): 1}


def edges_of(*arguments, **options):
    pairs = ev.graph_pairs(*arguments, **options)
    entries, keys = pairs.weights.edges.matrix.todok().items(), pairs.keys
    return {
        (keys[row], keys[column]): weight
        for (row, column), weight in entries
        if pairs.settings["directed"] or keys[row] <= keys[column]
    }


def graph_of(kind=nx.Graph, attribute="weight"):
    graph = kind()
    graph.add_weighted_edges_from(EDGES, attribute)
    return graph


@pytest.mark.parametrize(
    ("name", "nodes", "weights"),
    [
        ("konect-bipartite.txt", 6, [1] * 6),
        ("ring.adjlist", 5, [1] * 5),
        ("hub-first.adjlist", 5, [1] * 6),
        ("nx-empty-dicts.edgelist", 4, [1] * 4),
        ("nx-weight-dicts.edgelist", 4, [1, 2, 4, 9]),
        ("path.graphml", 3, [1, 1]),
        ("pair.gml", 2, [1]),
        ("network.mat", 3, [1, 1]),
        ("graph-thousands.csv", 3, [2.5, 3, 1250.5]),
    ],
)
def test_a_published_form_gives_its_nodes_and_edges(samples, name, nodes, weights):
    assert len(ev.graph_pairs(samples / name).keys) == nodes
    assert sorted(edges_of(samples / name).values()) == weights


@pytest.mark.parametrize("format", ["graphml", "gml", "gexf", "pajek"])
def test_a_format_is_known_by_its_suffix_or_banner_or_is_named(saved, format):
    getattr(nx, f"write_{format}")(graph_of(), file := io.BytesIO())
    content = file.getvalue()
    assert edges_of(saved(gzip.compress(content), f"g.{format}.gz")) == WEIGHTED
    assert edges_of(saved(content, "g.txt")) == WEIGHTED
    assert edges_of(saved(content, "g.csv"), format=format) == WEIGHTED
    with pytest.raises(ev.InputError, match=f"cannot be read as {format}"):
        ev.graph_pairs(saved(content[:20], f"cut.{format}"))


@pytest.mark.parametrize("delimiter", " ,\t")
def test_networkxs_own_lists_are_read(tmp_path, delimiter):
    graph = graph_of(attribute="calls")
    graph.edges["ana", "bo"].update(calls=np.float64(4), kind="a, b")
    nx.write_edgelist(graph, tmp_path / "g.txt", delimiter=delimiter)
    assert edges_of(tmp_path / "g.txt", weight="calls") == WEIGHTED
    assert ev.graph_pairs(tmp_path / "g.txt").summary["edge attributes not used"] == "calls, kind"
    graph.add_node("lone")
    nx.write_adjlist(graph, tmp_path / "g.adjlist", delimiter=delimiter)
    assert edges_of(tmp_path / "g.adjlist") == PLAIN
    assert "lone" in ev.graph_pairs(tmp_path / "g.adjlist").keys


@pytest.mark.parametrize(
    ("graph", "options", "expected"),
    [
        (WEIGHTED, {}, WEIGHTED),
        (Counter(WEIGHTED).most_common(), {}, WEIGHTED),
        (graph_of().edges(data=True), {}, WEIGHTED),
        (graph_of().edges(data="weight"), {}, WEIGHTED),
        (pd.DataFrame(list(PLAIN), columns=["node", "node"]), {}, PLAIN),
        (graph_of().edges, {}, PLAIN),
        (graph_of(nx.MultiGraph).edges, {}, PLAIN),
        (graph_of(nx.MultiDiGraph).edges(keys=True, data=True), {}, WEIGHTED),
        (nx.MultiGraph([(0, 1), (0, 1), (1, 2)]).edges, {}, PATH | {("0", "1"): 2}),
        (graph_of(attribute="calls"), {"weight": "calls"}, WEIGHTED),
        (list(graph_of(attribute="calls").edges(data=True)), {"weight": "calls"}, WEIGHTED),
        (nx.to_dict_of_lists(graph_of()), {}, PLAIN),
        (nx.to_dict_of_dicts(graph_of()), {}, WEIGHTED),
        ({"ana": {"bo": 4, "cy": 2}, "cy": {"bo": 1, "di": 9}}, {}, WEIGHTED),
        (nx.to_pandas_adjacency(graph_of()), {}, WEIGHTED),
        (nx.to_pandas_adjacency(nx.path_graph("012")), {}, PATH),
        (np.array([[0, 1], [1, 2], [1, 2]]), {}, PATH | {("1", "2"): 2}),
        (np.array([[0, 1, 1, 2], [1, 0, 2, 1]]), {}, dict.fromkeys(PATH, 2)),
        (np.array([edge[:2] for edge in EDGES]), {}, PLAIN),
        (np.array([[0, 1], [1, 2]]), {"format": "edges"}, PATH),
        (np.array([[0, 1], [1, 2]]), {}, {("0", "1"): 1, ("1", "1"): 2}),
    ],
)
def test_a_graph_in_memory_gives_its_edges(graph, options, expected):
    assert edges_of(graph, **options) == expected


def test_a_table_of_edges_is_the_same_in_every_form(held):
    source, target, calls = map(list, zip(*EDGES, ("ed", None, 1), strict=True))
    table = held({"calls": calls, "who": source, "whom": target})
    assert edges_of(table, weight="calls") == edges_of(table, columns="who,whom,calls") == WEIGHTED
    summary = ev.graph_pairs(table, columns=[2, 3]).summary
    assert summary["columns used"] == '"who" as source, "whom" as target'
    assert (summary["columns not used"], summary["rows with an empty key skipped"]) == (
        '"calls"',
        1,
    )


def test_a_matlab_file_may_hold_labels_beside_its_network(tmp_path):
    network = sparse.csc_array(nx.to_numpy_array(nx.path_graph(3)))
    savemat(tmp_path / "g.mat", {"group": np.ones((3, 2)), "network": network})
    assert edges_of(tmp_path / "g.mat") == PATH
    savemat(tmp_path / "g.mat", {"x": network, "y": network})
    with pytest.raises(ev.InputError, match=r"it holds \['x', 'y'\]"):
        ev.graph_pairs(tmp_path / "g.mat")


def test_konects_fourth_column_is_a_time(saved):
    path = saved("% sym positive\n% 2 3 3\n0 1 1 1200000000\n1 2 1 1200000001\n")
    assert edges_of(path) == PATH


def test_the_summary_names_a_bare_weight_and_times_from_zero_must_be_named(samples, saved):
    assert "column 3 as weight" in ev.graph_pairs(saved("1 2 5\n2 3 7\n")).summary["columns used"]
    with pytest.raises(ev.InputError, match=r"line 1: .* a zero and no heading.*columns='1,2'"):
        ev.graph_pairs(samples / "graph-relative-times.txt")
    assert list(edges_of(samples / "graph-relative-times.txt", columns="1,2").values()) == [1] * 4


STAR = {("0", "1"): 1, ("0", "2"): 1, ("0", "3"): 1}
LETTERS = {("a", "b"): 1, ("b", "c"): 1}
RING = "".join(f"n{i} n{(i + 1) % 9} 1\n" for i in range(9))


@pytest.mark.parametrize(
    ("content", "advice", "expected"),
    [
        ("0 1 0\n1 0 1\n0 1 0\n", {"format": "grid"}, PATH),
        ("0,1\n1,0\n", {"format": "grid"}, {("0", "1"): 1}),
        ("0,1\n1,0\n", {"format": "edges"}, {("0", "1"): 2}),
        (",a,b\na,0,3\nb,3,0\n", {"format": "grid"}, {("a", "b"): 3}),
        ("x,a,b,c\na,0,1,0\nb,1,0,1\nc,0,1,0\n", {"format": "grid"}, LETTERS),
        ("0 1 1 1\n1 0 0 0\n1 0 0 0\n1 0 0 0\n", {"format": "grid"}, STAR),
        ("0 1 2 3\n1 0\n2 0\n3 0\n", {"format": "adjlist"}, STAR),
        ("1 0\n2 0\n0 1 2 3\n3 0\n", {"format": "adjlist"}, STAR),
        ("a b c\nb a c\nc a b\n", {"format": "adjlist"}, LETTERS | {("a", "c"): 1}),
        ("0 1 1700000000\n1 2 1700000900\n", {"columns": "1,2"}, PATH),
        ("0 1 20200131\n1 2 20200201\n", {"columns": "1,2"}, PATH),
        ("0 1 1\n1 2 1\n2 0 0\n0 2 0\n", {"columns": "1,2,3"}, PATH),
        ("who,whom\na,b\nb,c\n", {"header": True}, LETTERS),
        ("from,to\nto,be\nbe,from\n", {"header": True}, {("be", "to"): 1, ("be", "from"): 1}),
        ("a,b\nb,c\n#a,c\n", {"comments": True}, LETTERS),
    ],
)
def test_the_advice_of_a_refusal_gives_the_graph(saved, content, advice, expected):
    ((name, value),) = advice.items()
    with pytest.raises(ev.InputError, match=f"{name}={value!r}"):
        ev.graph_pairs(saved(content))
    assert edges_of(saved(content), **advice) == expected


@pytest.mark.parametrize(
    ("title", "body"),
    [("Calls in 2020\n", RING), ("Survey 2020\n", "0 1\n1 2\n"), ("My calls\n", "a b\nb c\n")],
)
def test_a_title_with_the_shape_of_a_row_is_questioned(saved, title, body):
    with pytest.raises(ev.InputError, match=r"line 1: .*if it is a title, start it with '# '"):
        ev.graph_pairs(saved(title + body))
    assert edges_of(saved(f"# {title}{body}")) == edges_of(saved(body))


class UnknownTable:
    columns = ("a", "b")

    def __iter__(self):
        return iter([(1, 2, 3), (4, 5, 6)])


@pytest.mark.parametrize(
    ("graph", "options", "cause"),
    [
        (UnknownTable(), {}, "got UnknownTable"),
        ({"source": [1, 2], "target": [2, 3]}, {}, "the columns of a table"),
        (np.ones((2, 2, 2)), {}, "got ndarray"),
        (7, {}, "got int"),
        ({"a": "bc"}, {}, "each node to its neighbours"),
        (list(nx.MultiGraph([(0, 1), (0, 1)]).edges), {}, "a multigraph's keys"),
        (graph_of(), {"weight": "calls"}, 'no edge has the attribute "calls"'),
        (EDGES, {"weight": "calls"}, "weight does not apply"),
        (EDGES, {"format": "gml"}, "is for a file"),
        (np.full((5, 3), 2.5), {}, "must be square"),
        (pd.DataFrame(EDGES), {"separator": ";"}, "separator does not apply"),
    ],
)
def test_what_is_not_known_is_refused(graph, options, cause):
    with pytest.raises(ev.InputError, match=cause):
        ev.graph_pairs(graph, **options)


def test_the_command_line_takes_a_format_and_a_weight(saved, command_line):
    nx.write_graphml(graph_of(attribute="calls"), saved("", "g.xml"))
    status, output, _ = command_line("count graph g.xml --format graphml --weight calls -o p.npz")
    assert not status and 'the attribute "calls"' in output


def test_a_pipe_cannot_be_looked_at_first_so_its_format_is_named(cli):
    market = "%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 2\n"
    command = "count", "graph", "-", "-o", "p.npz", "--json"
    assert "--format mtx" in cli(*command, input=market, fails=True).stderr
    assert '"edges": 2' in cli(*command, "--format", "mtx", input=market).stdout


@pytest.mark.parametrize("banner", ["%bip unweighted", "% bip"])
def test_a_short_banner_says_bipartite_too(saved, banner):
    assert len(ev.graph_pairs(saved(f"{banner}\n1 1\n2 2\n1 2\n")).keys) == 4


def test_row_names_with_no_heading_are_not_taken_for_lists_of_neighbours(saved):
    written = '"from" "to"\n"1" "a" "b"\n"2" "b" "c"\n'
    with pytest.raises(ev.InputError, match="give every column a heading"):
        ev.graph_pairs(saved(written))
    assert ev.graph_pairs(saved('"row" ' + written)).keys == ["b", "a", "c"]


def test_the_weight_is_not_also_an_end_of_its_edge(saved):
    with pytest.raises(ev.InputError, match=r"2 columns .* but needs source, target"):
        ev.graph_pairs(saved("to,calls\na,5\nb,1\n"), weight="calls")


@pytest.mark.parametrize("name", ["pair.gml", "path.graphml"])
def test_a_piped_graph_is_known_by_its_banner(samples, monkeypatch, name):
    def piped(**options):
        stream = io.BufferedReader(io.BytesIO((samples / name).read_bytes()))
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(stream))
        return ev.graph_pairs("-", **options)

    suffix = name.split(".")[1]
    with pytest.raises(ev.InputError, match=f"pass format='{suffix}'"):
        piped()
    assert piped(format=suffix).keys == ev.graph_pairs(samples / name).keys
