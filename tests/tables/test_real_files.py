"""Every reader, on its sample as people and spreadsheets would save it."""

import csv
import io
import pickle
import re
import struct

import numpy as np
import pytest

import exactvec as ev
from exactvec import InputError
from exactvec.model.evaluation import evaluate_analogies, evaluate_links, evaluate_similarity
from exactvec.model.evaluation.labels import read_labels
from exactvec.theory.paper import samples

NAMES = ["ana", "bo", "cy", "zoë", "ed"]
MODEL = ev.Embedding(NAMES, np.random.default_rng(0).standard_normal((5, 3)))
TRIPLES = "ana,bo,1.5\nbo,cy,2\ncy,zoë,0.25\nzoë,ed,4\ned,ana,3.5"
GRID = "ana,1.5,2\nbo,0,0.25\ncy,3,1\nzoë,4.5,2\ned,1,1"


def entries(pairs):
    return pairs.keys, (pairs.matrix @ np.eye(pairs.shape[1])).tolist()


def labels(path):
    table, rows = read_labels(MODEL, path)
    return rows.tolist(), table.keys["label"].tolist()


# A reader, its header, and its rows.
READERS = {
    "edges": (lambda path: entries(ev.graph_pairs(path)), "source,target,weight", TRIPLES),
    "triples": (lambda path: entries(ev.matrix_pairs(path)), "user,item,rating", TRIPLES),
    "grid": (lambda path: entries(ev.matrix_pairs(path)), "name,tea,milk", GRID),
    "points": (lambda path: entries(ev.point_pairs(path, threads=1)), "name,x,y", GRID),
    "purchases": (
        lambda path: entries(ev.basket_pairs(path, layout="long")),
        "order_id,item",
        "1,ana\n1,bo\n2,bo\n2,cy\n2,zoë",
    ),
    "labels": (labels, "node,label", "ana,red\nbo,blue\ncy,red\nzoë,blue\ned,red"),
    "similarity": (lambda path: evaluate_similarity(MODEL, path), "word 1,word 2,mean", TRIPLES),
    "links": (lambda path: evaluate_links(MODEL, path), "from,to", "ana,bo\nbo,cy\ncy,zoë\ned,ana"),
    "analogies": (
        lambda path: evaluate_analogies(MODEL, path),
        "word1,word2,word3,word4",
        "ana,bo,cy,zoë\nbo,cy,zoë,ed\ncy,zoë,ed,ana",
    ),
    "corpus": (
        lambda path: entries(ev.text_pairs(path, min_count=1, field="text", threads=1)),
        "id,text",
        "1,ana met bo\n2,bo met zoë\n3,zoë met ana",
    ),
}


def sheet(text, **dialect):
    written = io.StringIO()
    csv.writer(written, **dialect).writerows(csv.reader(text.splitlines()))
    return written.getvalue()


SAVINGS = {
    "tabs": lambda header, body: sheet(f"{header}\n{body}", delimiter="\t"),
    "decimal commas": lambda header, body: f"{header}\n{body}".replace(",", ";").replace(".", ","),
    "quotes": lambda header, body: sheet(f"{header}\n{body}", quoting=csv.QUOTE_ALL),
    "a byte-order mark and CRLF": lambda header, body: "\ufeff" + sheet(f"{header}\n{body}"),
    "blank rows": lambda header, body: f"\n{header}\n{body}\n,,\n".replace("\nbo", "\n \nbo"),
    "empty last columns": lambda header, body: re.sub("(?m)$", ",,", f"{header}\n{body}"),
    "capitals": lambda header, body: f"{header.upper()}\n{body}",
    "a title": lambda header, body: f"May's report,,\n,,\n{header}\n{body}",
    "export details": lambda header, body: f"Exported,today\nBy,Kim\n\n{header}\n{body}",
    "no header": lambda header, body: body,
}
# Where the file could mean two things, or is not of the reader's form.
CAUSES = {
    ("corpus", "no header"): 'has no column "text"',
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("reader", READERS)
def test_a_saved_table_gives_the_clean_result_or_names_the_cause(saved, reader, saving):
    read, header, body = READERS[reader]
    path = saved(SAVINGS[saving](header, body), "saved.csv")
    if cause := CAUSES.get((reader, saving)):
        with pytest.raises(InputError, match=cause):
            read(path)
    else:
        assert read(path) == read(saved(f"{header}\n{body}\n", "clean.csv"))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
@pytest.mark.parametrize("reader", READERS)
def test_utf_16_is_refused_with_the_option_that_reads_it(saved, reader, encoding):
    read, header, body = READERS[reader]
    content = f"{header}\n{body}".replace("ë", "e").encode(encoding)
    with pytest.raises(InputError, match="encoding='utf-16"):
        read(saved(content, "saved.csv"))


BASKETS = "tea,milk\nmilk,egg,tea\negg,tea\n"
MARKET = "%%MatrixMarket matrix coordinate {} general\n2 2 2\n{}\n2 1 2\n"


def keyed(path):
    return ev.matrix_pairs(np.eye(2), keys=path).keys


@pytest.mark.parametrize(
    ("read", "name", "content", "cause"),
    [
        (ev.basket_pairs, "b.csv", "My shop\n" + BASKETS, "line 1: this could be a title"),
        (ev.basket_pairs, "b.csv", "Ware 1,Ware 2\n" + BASKETS, "line 1: this could be a title"),
        (ev.basket_pairs, "b.csv", "tea,milk,egg\nx,,x\n,x,x\n", "a column for each item"),
        (ev.basket_pairs, "b.csv", "tea,milk,egg\negg,NA,NA\n", 'line 2: .* padded with "NA"'),
        (ev.basket_pairs, "b.txt", "['tea', 'milk']\n['egg', 'tea']\n", "a list in brackets"),
        (ev.point_pairs, "p.txt", "My data\n\n0.5 1 2\n1.5 2 3\n1 3 4\n", "if it is a title"),
        (ev.point_pairs, "p.txt", "My data\n0.5 1 2\n1.5 2 3\n", "line 2: 3 fields"),
        (ev.matrix_pairs, "m.mtx", MARKET.format("real", "1 2 1,5"), "line 3 should be 3 plain"),
        (ev.matrix_pairs, "m.mtx", MARKET.format("pattern", "1 2 5"), "line 3 should be 2 plain"),
        (keyed, "k.csv", "0,ana\n1,bo\n", "line 1: 2 fields"),
        (keyed, "k.txt", "name\nana\nbo\n", "has no header"),
        (ev.load, "v.txt", "0.5 1.5 2\n0.25 1 2\n", "put a key before each vector"),
        (ev.load, "v.txt", '"ana" 1 2\n"bo" 3 4\n', "every key is in quotes"),
        (ev.load, "v.txt", "word 0 1 2\nana 0.5 1 2\n", "looks like headings"),
        (ev.load, "v.txt", "ana 1,5 2\n", "'1,5' is not a number"),
        (ev.load, "v.txt", "It was\nIt is\n", "line 1: expected the header"),
        (ev.load, "v.txt", b"1 2\nana " + struct.pack("<2f", 1, 2), r"give it the suffix \.bin"),
        (ev.load, "v.bin", "2 2\na 0.1 0.25\nb 0.5 0.75\n", r"give it the suffix \.txt"),
        (ev.load, "v.model", pickle.dumps({"a": "\r"}, 4), "save_word2vec_format"),
        (ev.load_pairs, "p.npz", "ana bo\n", r"is not an \.npz file"),
    ],
)
def test_a_file_that_would_pass_for_another_is_refused(saved, read, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(content, name))


def test_a_matrix_market_file_that_says_integer_keeps_its_fractions(saved):
    path = saved(MARKET.format("integer", "1 2 1.5"), "m.mtx")
    assert entries(ev.matrix_pairs(path))[1] == [[0, 1.5], [2, 0]]


def test_keys_from_a_spreadsheet_lose_its_empty_columns(saved):
    assert keyed(saved('ana;;\r\n"b; o";;\r\n', "k.csv")) == ["ana", "b; o"]


@pytest.mark.parametrize(
    ("traces", "cause"),
    [
        (np.ones((5, 64, 2)), "must have 2 dimensions"),
        (np.ones((4, 64)), "match its events"),
        (np.ones((5, 8)), "at least 4 traces of 24 samples"),
        (np.full((5, 64), np.nan), "finite numbers"),
        (np.full((5, 64), "1"), "finite numbers"),
    ],
)
def test_the_papers_data_in_another_form_is_refused(tmp_path, traces, cause):
    np.savez(tmp_path / "traces.npz", traces=traces, events=NAMES)
    with pytest.raises(InputError, match=cause):
        list(samples.seismic(tmp_path / "traces.npz"))
