"""Lists, categories, decimals and indexes keep their meaning, in every form of table."""

import json
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

import exactvec as ev
from exactvec.features.reading import read_features
from exactvec.recommend.reading import read_log

SQUARE = [(0, 1), (1, 2), (2, 3), (3, 0)]


def events(source, **options):
    log = read_log(source, "interactions", **options)
    return list(zip(log.owners.tolist(), log.items.tolist(), strict=True))


def features(source, **options):
    """For each key, its features and their values."""
    found = read_features(source, **options)
    rows = [
        {x: v for x, v in zip(found.names, row, strict=True) if v} for row in found.matrix.toarray()
    ]
    return dict(zip(found.keys, rows, strict=True))


@pytest.fixture(params=["pandas", "polars", "parquet", "jsonl"])
def typed(request, tmp_path):
    def hold(columns):
        frame, path = pl.DataFrame(columns), tmp_path / f"table.{request.param}"
        if request.param in ("pandas", "polars"):
            return pd.DataFrame(columns) if request.param == "pandas" else frame
        (frame.write_parquet if request.param == "parquet" else frame.write_ndjson)(path)
        return path

    return hold


def test_a_list_of_items_is_a_row_for_each(typed):
    table = typed({"user": ["u", "v", "w"], "item": [None, [7, 8], [8]]})
    assert events(table) == [("v", "7"), ("v", "8"), ("w", "8")]
    assert ev.basket_pairs(table).keys == ["8", "7"]
    assert ev.graph_pairs(table).summary["edges"] == 3
    with pytest.raises(ev.InputError, match="each user is a list"):
        events(table, columns="item,user")


def test_a_tuple_is_a_node_in_a_graph_and_a_list_elsewhere():
    frame = pd.DataFrame({"source": [(0, 0), (0, 1)], "target": [(0, 1), (1, 1)]})
    assert ev.graph_pairs(frame).keys == ["(0, 1)", "(0, 0)", "(1, 1)"]
    assert events(pd.DataFrame({"user": [1], "item": [("a", 2)]})) == [("1", "a"), ("1", "2")]


def test_a_list_column_is_tags_or_a_vector(typed):
    columns = {"id": [1, 2, 3], "tags": [None, ["sci fi", "c"], ["c"]], "ids": [[5], [5, 9], []]}
    found = features(typed(columns | {"embedding": [None, [0.25, -1.0], [2.0, 0.0]]}))
    vector = {"embedding=[0]": 0.25, "embedding=[1]": -1}
    assert found["2"] == {"tags=sci fi": 1, "tags=c": 1, "ids=5": 1, "ids=9": 1} | vector
    assert (found["1"], found["3"]) == ({"ids=5": 1}, {"tags=c": 1, "embedding=[0]": 2})


def test_a_dict_of_one_hot_lists_holds_vectors_and_one_of_ids_holds_tags(saved):
    assert features({"a": [0, 1, 0], "b": [1, 0, 0]}) == {"a": {"1": 1}, "b": {"0": 1}}
    ids = {"0": [5, 6], "1": [5]}
    expected = {"0": {"5": 1, "6": 1}, "1": {"5": 1}}
    assert features(ids) == features(saved(json.dumps(ids), "f.json")) == expected


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["1,0,0,1", "0,1,1,0"], {"feature=[0]": 1, "feature=[3]": 1}),
        (["[0.5 -2.]", "[1. 3.]"], {"feature=[0]": 0.5, "feature=[1]": -2}),
        (["512,87,301", "87", "9,44"], {"feature=512": 1, "feature=87": 1, "feature=301": 1}),
    ],
)
def test_several_numbers_in_a_cell_are_a_vector_or_tags(saved, cells, first):
    rows = "".join(f"{node}\t{cell}\t{node}\n" for node, cell in enumerate(cells))
    assert features(saved("node_id\tfeature\tlabel\n" + rows))["0"] == first


def test_ids_and_categories_are_no_quantities(saved):
    path = saved("node,category_id,language\n0,107,C\n1,114,C++\n2,107,C#\n3,121,C\n")
    languages = ["language=c", "language=c#", "language=c++"]
    assert sorted(read_features(path).names) == [
        *(f"category_id={x}" for x in (107, 114, 121)),
        *languages,
    ]
    frame = pd.DataFrame({"id": [1, 2], "size": pd.Categorical([36, 38]), "price": [5, 6]})
    assert features(frame)["2"] == {"size=38": 1, "price": 6}


def test_a_column_of_type_token_may_mix_words_and_numbers(saved):
    path = saved("item_id:token\tyear:token\n1\t1951\n2\t1952\n3\tunknown\n")
    assert features(path)["3"] == {"year:token=unknown": 1}


def test_features_of_users_are_not_given_to_items(held):
    table = held({"user_id": [1, 2], "region": ["north", "south"]})
    with pytest.raises(ev.InputError, match='describes users, by its heading "user_id"'):
        ev.interaction_pairs([(1, 1), (1, 2), (2, 2)], features=table)


@pytest.mark.parametrize("name", [None, "id"])
def test_a_range_index_in_parquet_names_the_rows_as_in_its_frame(tmp_path, name):
    frame = pd.DataFrame({"x": [0.5, 1.5, 3.5], "y": [2.5, 1, 0]}, pd.RangeIndex(1, 4, name=name))
    frame.to_parquet(path := tmp_path / "f.parquet")
    assert features(path) == features(frame) and features(path)["1"] == {"x": 0.5, "y": 2.5}
    assert ev.point_pairs(path).keys == ["1", "2", "3"]
    pd.DataFrame({"item": ["a", "b"]}, pd.RangeIndex(5, 7, name="user")).to_parquet(path)
    assert events(path) == [("5", "a"), ("6", "b")]


def test_decimal_ids_are_whole_and_rounded_ones_are_refused():
    decimals = pa.array([Decimal(7), Decimal("7.5")], pa.decimal128(38, 9))
    assert events(pa.table({"user": decimals, "item": [1, 2]}))[0] == ("7", "1")
    for ids in np.array([1, 2.0**53]), np.array([1, 2**24], "f"):
        with pytest.raises(ev.InputError, match="row 1: the user is a float so large"):
            events(pd.DataFrame({"user": ids, "item": [1, 2]}))


def test_users_and_items_have_separate_ids(saved):
    assert events(saved("customer,product\n16218.0,16218\n")) == [("16218.0", "16218")]
    ratings = saved("userId,movieId,rating\n1,1,4\n1,2,3\n2,1,5\n")
    assert len(ev.graph_pairs(ratings, columns="userId,movieId,rating").keys) == 4


@pytest.mark.parametrize(
    ("headings", "role"),
    [
        ("user,item,product", "item"),
        ("user,item,customer", "user"),
        ("user,item,rating,quantity", "value"),
    ],
)
def test_two_columns_for_one_role_are_asked_about(held, headings, role):
    table = held({name: [at] for at, name in enumerate(headings.split(","))})
    with pytest.raises(ev.InputError, match=f"the {role} could be .* or .*`columns`"):
        events(table)
    assert events(table, columns="user,item") == [("0", "1")]


def test_relations_between_ids_are_not_nodes(saved):
    path = saved("017\tpart_of\t062\n062\tkind_of\t005\n005\tpart_of\t017\n088\tkind_of\t005\n")
    with pytest.raises(ev.InputError, match=r"a relation .* columns='1,3'"):
        ev.graph_pairs(path)
    assert len(ev.graph_pairs(path, columns="1,3").keys) == 4


def test_spaces_inside_tabbed_baskets_are_pointed_out(saved):
    path = saved("k1\ta1 a2\tz1 z2\nk2\ta2 a3\tz1\n")
    with pytest.raises(ev.InputError, match="separator='space'"):
        ev.basket_pairs(path)
    assert len(ev.basket_pairs(path, layout="labelled", separator="space").keys) == 5


def test_json_lines_are_a_table_whose_errors_name_the_line(saved):
    first = '{"reviewerID": "R1", "asin": 7, "overall": 5, "text": "a, \\"b"}\n\n'
    assert events(saved(first + '{"asin": "P2", "reviewerID": "R1", "overall": 3}\n')) == [
        ("R1", "7"),
        ("R1", "P2"),
    ]
    for line, cause in (
        ('{"asin": 8, "reviewerID": 1}', "the value is missing"),
        ('{"a":', "this is not a JSON"),
    ):
        with pytest.raises(ev.InputError, match=f"line 3: {cause}"):
            events(saved(first + line))


def test_a_user_and_then_their_items_is_a_log(saved):
    summary = ev.interaction_pairs(saved("0 11 12 13\n1 12 14 15 16\n2 11 13 15 17\n")).summary
    assert (summary["users"], summary["items"], summary["interactions"]) == (3, 7, 11)
    assert events(saved("ana,tea,milk\nbo,tea\n"), layout="lists")[1:] == [
        ("ana", "milk"),
        ("bo", "tea"),
    ]


def test_a_sparse_matrix_of_users_and_items_is_a_log(tmp_path):
    matrix = sparse.csr_matrix([[1, 0, 0, 2], [0, 0, 0, 0], [0, 0, 3, 1]])
    sparse.save_npz(path := tmp_path / "log.npz", matrix)
    assert events(matrix) == events(path) == [("0", "0"), ("0", "3"), ("2", "2"), ("2", "3")]
    with pytest.raises(ev.InputError, match="no order"):
        ev.session_pairs(matrix)


def test_a_folder_of_parquet_parts_is_read_in_their_order(tmp_path):
    for part in 2, 10:
        (tmp_path / f"user=u {part}".replace(" ", "%20")).mkdir()
        pq.write_table(pa.table({"item": [part]}), tmp_path / f"user=u%20{part}" / "part.parquet")
    (tmp_path / "_common_metadata").write_text("not a table")
    assert events(tmp_path) == [("u 2", "2"), ("u 10", "10")]


def test_frames_that_arrow_cannot_take_are_refused_with_the_cure():
    frame = pl.DataFrame({"user": pl.Series([2**100], dtype=pl.Int128), "item": [1]})
    with pytest.raises(ev.InputError, match="128-bit integers to text"):
        events(frame)
    assert events(frame.cast({"user": pl.String})) == [(str(2**100), "1")]
    lazy = pytest.importorskip("dask.dataframe").from_pandas(
        pd.DataFrame({"user": [1], "item": [2]})
    )
    with pytest.raises(ev.InputError, match=r"dask's; pass its \.compute"):
        events(lazy)
    assert events(lazy.compute(scheduler="sync")) == [("1", "2")]


def test_a_small_parquet_file_cannot_inflate_without_limit(tmp_path):
    repeated = pa.DictionaryArray.from_arrays(np.zeros(2000, "i4"), ["x" * 500_000])
    table, path = pa.table({"user": repeated, "item": range(2000)}), tmp_path / "log.parquet"
    pq.write_table(table, path, compression="zstd", store_schema=False, write_statistics=False)
    call = f"import exactvec as ev, pyarrow as pa\ntry: ev.interaction_pairs({str(path)!r})\n"
    call += "except ev.InputError as error: print(pa.default_memory_pool().max_memory(), error)"
    peak, message = subprocess.check_output([sys.executable, "-c", call], text=True).split(" ", 1)
    assert "inflates past the limit" in message and int(peak) < 50e6


def test_many_words_of_features_stay_within_the_memory_or_are_refused(saved, cli, random):
    words = random.integers(30_000, size=(12_000, 40))
    saved(
        "item,text\n" + "".join(f"{at},w{' w'.join(map(str, x))}\n" for at, x in enumerate(words)),
        "f.csv",
    )
    saved("user,item\n" + "".join(f"{at // 9},{at % 6000}\n" for at in range(30_000)), "log.csv")
    command = "train interactions log.csv --features f.csv --memory 256M -o m.npz"
    assert "memory" in cli(*command.split(), fails=True).stderr


def test_each_table_of_an_evaluation_has_its_own_columns(saved, command_line):
    ev.fit(ev.graph_pairs([*SQUARE, (0, 4)]), 2).save(saved("", "m.npz"))
    saved("x,y,z\n0,2,9\n1,3,9\n", "links.csv")
    saved("p,q,r,s\n9,0,1,3\n9,0,2,1\n9,3,4,2\n", "pairs.csv")
    both = "evaluate m.npz --links links.csv --similarity pairs.csv --json"
    status, output, _ = command_line(f"{both} --links-columns x,y --similarity-columns q,r,s")
    assert status == 0 and [x["total"] for x in json.loads(output)["results"]] == [3, 2]
    saved("tea,milk,1\n", "pairs.csv")
    assert "lacks 'tea'" in command_line("evaluate m.npz --similarity pairs.csv")[2]


@pytest.mark.parametrize("cells", [("$2.50", "$4"), ("2,5", "1 250,75"), ("2.5 kg", "1.25 kg")])
def test_amounts_are_not_taken_for_words_or_lists(saved, cells):
    path = saved("id;price;shop_id\n1;{};7.0\n2;{};8.0\n".format(*cells))
    with pytest.raises(ev.InputError, match="is not a number; to leave that column out"):
        features(path)
    assert features(path, columns="id,shop_id")["1"] == {"shop_id=7": 1}
