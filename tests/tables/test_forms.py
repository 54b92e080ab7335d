"""Baskets, matrices, points and test sets, in each form that people have them."""

import gzip
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

import exactvec as ev
from exactvec.model.evaluation import evaluate_analogies, evaluate_similarity
from exactvec.model.evaluation.labels import read_labels
from exactvec.support import resources
from exactvec.tables import TableOptions, read_field

WORDS = ["tea", "coffee", "milk", "bus", "tram"]
MODEL = ev.Embedding(WORDS, np.array([[1, 0.1], [0.9, 0.3], [0.7, 0.6], [-0.2, 1], [-0.1, 0.8]]))
BASKETS = [["tea", "milk"], ["soap", "towel"], ["tea", "sugar"]]
MARKET = "%%MatrixMarket matrix "


def contents(pairs):
    return pairs.keys, pairs.context_keys, (pairs.matrix @ np.eye(pairs.shape[1])).tolist()


EXPECTED = contents(ev.basket_pairs(BASKETS))


def test_a_basket_is_a_bill_and_not_a_customer(samples):
    pairs = ev.basket_pairs(samples / "baskets-bill-and-customer.csv")
    assert contents(pairs) == EXPECTED
    assert pairs.summary["columns used"] == '"BillNo" as basket, "Itemname" as item'


def test_a_customer_beside_an_unknown_column_is_questioned(samples, saved):
    path = saved((samples / "baskets-bill-and-customer.csv").read_text().replace("BillNo", "Beleg"))
    with pytest.raises(ev.InputError, match=r'could be "CustomerID" or "Beleg"'):
        ev.basket_pairs(path)
    assert contents(ev.basket_pairs(path, columns="Beleg,Itemname")) == EXPECTED
    assert ev.basket_pairs(saved("user,item,rating\n1,a,5\n1,b,3\n")).keys == ["a", "b"]


def test_several_columns_may_name_a_basket(samples):
    path = samples / "baskets-member-and-date.csv"
    with pytest.raises(ev.InputError, match="layout='lines'"):
        ev.basket_pairs(path)
    with pytest.raises(ev.InputError, match=r'"Date", or several together'):
        ev.basket_pairs(path, layout="long")
    columns = "Member_number,Date,itemDescription"
    for source in (path, pd.read_csv(path, parse_dates=["Date"], dayfirst=True)):
        assert contents(ev.basket_pairs(source, columns=columns)) == EXPECTED


def test_a_row_with_no_item_is_skipped_and_counted(samples):
    pairs = ev.basket_pairs(samples / "baskets-empty-cells.csv", columns="InvoiceNo,Description")
    assert (pairs.summary["baskets"], pairs.summary["rows with an empty key skipped"]) == (3, 1)
    assert ev.basket_pairs([["a", None, "b", np.nan]]).summary["missing items skipped"] == 2


def test_baskets_are_the_same_in_every_form(held):
    items = [item for basket in BASKETS for item in basket]
    assert contents(ev.basket_pairs(held({"order": [1, 1, 2, 2, 3, 3], "item": items}))) == EXPECTED
    wide = {"id": [1, 2, 3], "item 1": items[::2], "item 2": items[1::2], "item 3": [None] * 3}
    assert contents(ev.basket_pairs(held(wide), layout="labelled")) == EXPECTED


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(map(json.dumps, BASKETS)),
        json.dumps(BASKETS),
        json.dumps(BASKETS, indent=2),
        "```csv\ntea,milk\nsoap,towel,soap\nsugar,tea\n```\n",
    ],
)
def test_baskets_in_json_or_between_code_fences_are_read(saved, content):
    assert contents(ev.basket_pairs(saved(content))) == EXPECTED


def test_a_column_of_lists_holds_baskets(tmp_path):
    frame = pd.DataFrame({"order": [1, 2, 3], "items": BASKETS})
    frame.to_parquet(tmp_path / "b.parquet")
    for source in (frame, frame["items"], tmp_path / "b.parquet"):
        assert contents(ev.basket_pairs(source)) == EXPECTED
    assert list(read_field(tmp_path / "b.parquet", "items")) == BASKETS


class Tensor:
    """As in PyTorch, its elements are tensors too, and print as such."""

    def __init__(self, values):
        self.values = np.array(values)
        self.shape = self.values.shape

    def __iter__(self):
        return map(Tensor, self.values)

    def __array__(self, dtype=None, copy=None):
        return self.values

    def item(self):
        return self.values.item()


def test_a_tensor_of_ids_gives_plain_keys():
    assert ev.basket_pairs(Tensor([[1, 2], [1, 3]])).keys == ["1", "2", "3"]
    assert ev.graph_pairs(Tensor([[1, 1, 1], [2, 3, 4]])).keys == ["1", "2", "3", "4"]


@pytest.mark.parametrize(
    "grid", [np.eye(3, dtype=bool), pd.DataFrame(np.eye(3) > 0), sparse.csr_array(np.eye(3))]
)
def test_a_matrix_is_not_iterated_as_baskets(grid):
    with pytest.raises(ev.InputError, match=r"a column for each item|got csr_array"):
        ev.basket_pairs(grid)


def test_triples_are_the_same_in_every_form(held):
    expected = (["1", "2"], ["7", "8"], [[5, 3], [4, 0]])
    columns = [[1, 1, 2], [7, 8, 7], [5, 3, 4]]
    named = held(dict(zip(("user", "item", "rating"), columns, strict=True)))
    assert contents(ev.matrix_pairs(named)) == expected
    other = held(dict(zip("abc", columns, strict=True)))
    assert contents(ev.matrix_pairs(other, layout="triples", columns="a,b,c")) == expected
    assert contents(ev.matrix_pairs(list(zip(*columns, strict=True)), layout="triples")) == expected


def test_triples_with_an_unknown_heading_above_their_values_are_questioned(saved):
    path = saved("a,b,c\n1,7,5\n1,8,3\n2,7,4\n2,8,1\n")
    with pytest.raises(ev.InputError, match="layout='triples'"):
        ev.matrix_pairs(path)
    with pytest.raises(ev.InputError, match="say with `columns`"):
        ev.matrix_pairs(path, layout="triples")


def test_a_grid_is_the_same_in_every_form(held):
    table = held({"who": ["ana", "bo", "cy"], "x": [1, 0, 4], "y": [2.5, 3, 1]})
    expected = (["ana", "bo", "cy"], ["x", "y"], [[1, 2.5], [0, 3], [4, 1]])
    assert contents(ev.matrix_pairs(table)) == expected
    assert contents(ev.matrix_pairs(table, columns="y"))[1:] == (["y"], [[2.5], [3], [1]])
    assert contents(ev.point_pairs(table)) == contents(ev.point_pairs(expected[2], expected[0]))


def test_a_frames_index_names_its_rows_in_parquet_too(tmp_path):
    frame = pd.DataFrame({"word": [1, 2], "context": [3, 4]}, ["ana", "bo"])
    assert ev.matrix_pairs(frame).keys == ["ana", "bo"]
    frame.set_axis(["x", "y"], axis=1).to_parquet(tmp_path / "m.parquet")
    assert contents(ev.matrix_pairs(tmp_path / "m.parquet"))[:2] == (["ana", "bo"], ["x", "y"])


def test_a_cut_parquet_file_is_refused(tmp_path, saved):
    pd.DataFrame({"source": [1], "target": [2]}).to_parquet(tmp_path / "e.parquet")
    with pytest.raises(ev.InputError, match="cannot be read as Parquet"):
        ev.graph_pairs(saved((tmp_path / "e.parquet").read_bytes()[:-20], "cut.parquet"))


def test_small_integers_do_not_wrap_as_repeats_add_up(samples):
    assert ev.matrix_pairs(samples / "counts-uint8.npz").matrix.max() == 300


def test_matrix_market_is_known_by_its_banner(samples):
    assert ev.matrix_pairs(samples / "market-named.mm").shape == (3, 4)


def test_every_entry_of_a_matrix_market_file_is_checked(samples, saved):
    with pytest.raises(ev.InputError, match="line 4 should be 3 plain numbers"):
        ev.matrix_pairs(samples / "market-extra-field.mtx")
    symmetric = MARKET + "array real symmetric\n2 2\n1\n2\n"
    with pytest.raises(ev.InputError, match="claims 3 entries, but has 2"):
        ev.matrix_pairs(saved(symmetric))
    assert contents(ev.matrix_pairs(saved(symmetric + "3\n")))[2] == [[1, 2], [2, 3]]


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(resources, "available_memory", lambda: 20 << 20)


def test_a_matrix_market_file_that_inflates_past_memory_is_refused(saved, little_memory):
    top = gzip.compress(f"{MARKET}coordinate real general\n2 2 2\n".encode())
    with pytest.raises(ev.InputError, match=r"m\.mtx\.gz needs .* of memory"):
        ev.matrix_pairs(saved(top + gzip.compress(b"1 1 1\n" * 10**6) * 500, "m.mtx.gz"))


def test_many_large_baskets_are_sized_before_they_are_paired(little_memory):
    with pytest.raises(ev.InputError, match=r"pairing the items needs 1\.5G"):
        ev.basket_pairs(np.arange(50_000).reshape(-1, 2000))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,250.5", "1,250", "1,000,000"], [1250.5, 1250, 1e6]),
        (["1.250", "1.250,5", "2"], [1250, 1250.5, 2]),
        (["1,250", "2.5"], [1250, 2.5]),
        (["1,250", "2,5"], [1.25, 2.5]),
        (["1.001", "0,5"], [1001, 0.5]),
    ],
)
def test_one_cell_shows_which_mark_parts_the_thousands(saved, cells, values):
    path = saved("name;x\n" + "".join(f"k{i};{cell}\n" for i, cell in enumerate(cells)))
    assert ev.matrix_pairs(path).matrix.ravel().tolist() == values


def labels(path, **options):
    table = read_labels(MODEL, path, TableOptions(**options))[0]
    return [*zip(table.keys["key"].tolist(), table.keys["label"].tolist(), strict=True)]


def test_a_key_may_have_several_labels_on_its_line(samples, saved):
    found = labels(samples / "labels-several-a-line.txt")
    assert (len(dict(found)), len(found), found[:2]) == (5, 8, [("tea", "1"), ("tea", "2")])
    for content in ("tea 1 2\nbus 2 3\n", "node,label1,label2\ntea,1,2\nbus,2,3\n"):
        with pytest.raises(ev.InputError, match="each that holds a label, in `columns`"):
            labels(saved(content))
        assert [label for _, label in labels(saved(content), columns="1,2,3")] == list("1223")


def test_published_similarity_sets_need_no_option(samples, saved):
    expected = evaluate_similarity(MODEL, saved("tea coffee 8.5\nbus tram 9\nbus tea 0.5\n"))
    for path in (
        *samples.glob("similarity-*"),
        saved("tea\tcoffee\tV\t8.5\tSYN\nbus\ttram\tV\t9\tSYN\nbus\ttea\tV\t0.5\tNONE\n", "verbs"),
        saved("tea\tcoffee\t8.5\t8\t9\nbus\ttram\t9\t9\t9\t9\nbus\ttea\t0.5\t0\t1\n", "rare"),
        saved("Word 1,Word 2,Human (mean),1\ntea,coffee,8.5,1\nbus,tram,9,1\nbus,tea,.5,9\n", "ws"),
    ):
        assert evaluate_similarity(MODEL, path) == expected
    with pytest.raises(ev.InputError, match="say with `columns`"):
        evaluate_similarity(MODEL, saved("tea coffee 1 8.5\nbus tram 7 9\n"))


def test_analogies_may_have_other_columns(samples):
    score = evaluate_analogies(MODEL, samples / "analogies-extra-columns.csv")
    assert (score.used, score.total, list(score.details["sections"])) == (2, 2, ["drink"])


@pytest.mark.parametrize("index", ["BillNo", "Itemname", ["BillNo", "Itemname"]])
def test_a_wanted_column_may_be_in_a_frames_index(samples, index):
    frame = pd.read_csv(samples / "baskets-bill-and-customer.csv", sep=";").set_index(index)
    assert contents(ev.basket_pairs(frame)) == EXPECTED
    assert contents(ev.basket_pairs(frame, columns="BillNo,Itemname")) == EXPECTED


def test_grouped_ratings_and_a_batch_of_arrow_are_triples():
    frame = pd.DataFrame({"user": [1, 1, 2], "item": [7, 8, 7], "rating": [5, 3, 4]})
    for source in (frame.groupby(["user", "item"]).sum(), pa.RecordBatch.from_pandas(frame)):
        assert contents(ev.matrix_pairs(source)) == (["1", "2"], ["7", "8"], [[5, 3], [4, 0]])


def test_a_grid_passes_over_the_row_numbers_that_pandas_writes(saved):
    path = saved(",who,x,y\n0,ana,1,2.5\n1,bo,0,3\n")
    assert contents(ev.matrix_pairs(path)) == (["ana", "bo"], ["x", "y"], [[1, 2.5], [0, 3]])


def test_keys_stored_as_bytes_are_text():
    assert ev.graph_pairs(pa.table({"from": [b"a"], "to": ["é".encode()]})).keys == ["a", "é"]


def test_a_tensor_that_is_being_trained_is_read_and_a_sparse_one_refused():
    class Trained:
        requires_grad, shape = True, (2, 2)

        def __array__(self, dtype=None, copy=None):
            raise RuntimeError("it requires grad")

        def detach(self):
            return np.eye(2)

    class Sparse(Tensor):
        def __array__(self, dtype=None, copy=None):
            raise TypeError("use to_dense() first")

    assert contents(ev.matrix_pairs(Trained()))[2] == [[1, 0], [0, 1]]
    with pytest.raises(ev.InputError, match="to_dense"):
        ev.graph_pairs(Sparse(np.eye(3)))


def test_a_packed_binary_file_is_not_called_damaged(samples, saved):
    parquet = pd.DataFrame({"source": [1], "target": [2]}).to_parquet()
    for name, content in {"n.mat": (samples / "network.mat").read_bytes(), "e": parquet}.items():
        with pytest.raises(ev.InputError, match="unpack it first"):
            ev.graph_pairs(saved(gzip.compress(content), f"{name}.gz"))
