import click
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import exactvec as ev
from exactvec.cli.options import given_table_options, second_table_options, together
from exactvec.features.reading import read_features
from exactvec.tables import TableOptions

SIGNED = np.array([[0.5, 0], [-1, 2]])


def by_node(features):
    assert features.matrix.format == "csr" and features.matrix.dtype == np.float64
    return {
        key: {name: value for name, value in zip(features.names, row, strict=True) if value}
        for key, row in zip(features.keys, features.matrix.toarray().tolist(), strict=True)
    }


def test_a_long_table_is_the_same_in_every_form(held):
    source = held({"node": [1, 1, 2], "feature": ["Red", "big", "big"], "value": [1, -2, 3]})
    assert by_node(read_features(source)) == {"1": {"Red": 1, "big": -2}, "2": {"big": 3}}


def test_a_grid_has_numbers_words_and_tags_in_every_form(held):
    columns = {
        "movieId": [1, 2, None],
        "title": ["Toy Story (1995)", None, "x"],
        "genres": ["Sci-Fi|Comedy", "Comedy", None],
        "score": [-0.5, None, 1],
    }
    features = read_features(held(columns))
    words = ("title=toy", "title=story", "title=1995", "genres=sci-fi", "genres=comedy")
    assert by_node(features) == {
        "1": {"score": -0.5} | dict.fromkeys(words, 1),
        "2": {"genres=comedy": 1},
    }
    assert features.notes["rows with an empty key skipped"] == 1
    assert features.notes["empty numbers taken as 0"] == 1


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("1 red\n1 big\n2 big\n", {}, {"1": {"red": 1, "big": 1}, "2": {"big": 1}}),
        ("id,genre\n1,red\n1,big\n", {}, {"1": {"red": 1, "big": 1}}),
        ("id,colour\n1,Red\n2,red\n", {}, {"1": {"colour=red": 1}, "2": {"colour=red": 1}}),
        ("node,age\n1,30\n2,41\n", {}, {"1": {"age": 30}, "2": {"age": 41}}),
        ("a 0.5 1\nb 2 0\n", {}, {"a": {"column2": 0.5, "column3": 1}, "b": {"column2": 2}}),
        ("id,x,y\n1,2,3\n", {"columns": "id,y"}, {"1": {"y": 3}}),
        (",node,x\n0,a,2\n1,b,3\n", {}, {"a": {"x": 2}, "b": {"x": 3}}),
        ("1 7\n2 8\n", {"layout": "long"}, {"1": {"7": 1}, "2": {"8": 1}}),
        ("1 7\n2 8\n", {"row_keys": True}, {"1": {"column2": 7}, "2": {"column2": 8}}),
        ('1::"Up" (2009)::A|B\n', {"columns": "3"}, {"1": {"column3=a": 1, "column3=b": 1}}),
    ],
)
def test_the_layout_is_found_or_given(saved, content, options, expected):
    assert by_node(read_features(saved(content), **options)) == expected


@pytest.mark.parametrize(
    ("content", "cause", "flag"),
    [
        ("1 7\n2 8\n", "could have a row for each node", "--features-layout long"),
        ("31 0 1 1\n7 1 0 0\n", "nodes or values", "--no-features-row-keys"),
        ("id,x\na,1\nb,2\nc,about 3\n", 'line 4: value "about 3"', "--features-columns"),
        ("who,town\nana,rome\nbo,oslo\n", "could be a header", "--features-header"),
        ("id,x,y,z\na,1,2,3\na,1,2,3\n", 'line 3: "a" is also the node', "--features-layout"),
    ],
)
def test_a_doubt_is_settled_by_the_tables_own_options(saved, content, cause, flag):
    with pytest.raises(ev.InputError, match=cause) as refusal:
        read_features(saved(content))
    assert flag in refusal.value.with_flags


def test_a_bare_matrix_has_no_keys(tmp_path):
    np.save(tmp_path / "x.npy", SIGNED)
    sparse.save_npz(tmp_path / "x.npz", sparse.coo_array(SIGNED))
    for source in (SIGNED, SIGNED.tolist(), sparse.csc_matrix(SIGNED), *tmp_path.glob("x.*")):
        features = read_features(source)
        assert features.keys is None and np.array_equal(features.matrix.toarray(), SIGNED)
    with pytest.raises(ev.InputError, match=r"\[1, 0\] is nan"):
        read_features(np.array([[1, 2], [np.nan, 0]]))


def test_a_model_an_index_and_a_dict_name_their_rows():
    vectors = dict(zip("ab", SIGNED, strict=True))
    for source in (ev.Embedding(["a", "b"], SIGNED), pd.DataFrame(SIGNED, ["a", "b"]), vectors):
        features = read_features(source)
        assert features.keys == ["a", "b"] and np.array_equal(features.matrix.toarray(), SIGNED)
    listed = read_features({1: ["red", 7], 2: [], 3: {"size": -2, "town": "Rome"}})
    assert by_node(listed) == {"1": {"red": 1, "7": 1}, "2": {}, "3": {"size": -2, "town=Rome": 1}}


def test_a_second_table_has_options_of_its_own():
    command = click.command()(together(second_table_options("names"))(lambda **values: values))
    values = command(["--names-columns", "a,b", "--no-names-header"], standalone_mode=False)
    assert given_table_options(values, "names") == TableOptions(["a", "b"], header=False)


def test_a_row_of_totals_is_no_node(saved):
    rows = "id,kind,sold,year\na,u,1,1990\nb,v,3,1991\n"
    with pytest.raises(ev.InputError, match='line 4: "Grand Total" is the sum of the rows above'):
        read_features(saved(rows + "Grand Total,,4,\n"))
    assert read_features(saved(rows + "total,u,9,1992\n")).keys == ["a", "b", "total"]


def test_a_long_frame_may_have_its_nodes_in_its_index():
    frame = pd.DataFrame({"item": [1, 1, 2], "tag": ["a", "b", "a"]})
    assert by_node(read_features(frame.set_index("item"))) == by_node(read_features(frame))
