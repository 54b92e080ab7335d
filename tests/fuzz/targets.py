"""The Python readers that are fuzzed. Given any bytes, each must succeed or raise InputError."""

import io
import warnings
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import exactvec as ev
from exactvec.model.evaluation.words import evaluate_analogies
from exactvec.text.corpus.vocabulary import HEADER

TESTS = Path(__file__).parents[1]
STORED = TESTS / "stored" / "1"
# Divides an input into the names and contents of an archive's members.
CUT = b"\n--\n"
MODEL = ev.Embedding(list("abcde"), np.eye(5) + 1)


class Target(NamedTuple):
    file_name: str
    read: Callable
    seeds: list[bytes]
    pack: Callable = bytes


def run(name, data, folder):
    """What the reader returns, or None if it refuses the input."""
    target = TARGETS[name]
    path = folder / target.file_name
    path.unlink(missing_ok=True)  # The last one may still be mapped.
    path.write_bytes(target.pack(data))
    with warnings.catch_warnings(), suppress(ev.InputError):
        warnings.simplefilter("error", RuntimeWarning)
        return target.read(path)


def open_model(path):
    model = ev.load(path)
    assert np.isfinite(model.vectors).all() and len(set(model.keys)) == len(model.vectors)
    return model.most_similar(model.keys[0]), model._repr_html_()


def open_pairs(path):
    pairs = ev.load_pairs(path)
    return pairs.matrix @ np.ones(pairs.shape[1]), pairs._repr_html_()


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return CUT.join(name.encode() + CUT + archive.read(name) for name in archive.namelist())


def archive_of(data):
    """With sound checksums, and sound lengths for JSON, so that damage reaches what lies behind."""
    pieces, file = data.split(CUT), io.BytesIO()
    members = {
        name.decode("latin-1"): content
        for name, content in zip(pieces[::2], pieces[1::2], strict=False)
    }
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            with archive.open(zipfile.ZipInfo(name), "w") as member:
                description, _, text = content.partition(b"\n")
                if b"'|u1'" in description:
                    np.save(member, np.frombuffer(text, np.uint8))
                else:
                    member.write(content)
    return file.getvalue()


def cases(pattern):
    return [path.read_bytes() for path in sorted((TESTS / "cases").glob(pattern))]


PAIRS = [STORED / f"{name}.npz" for name in ("counts", "dense", "walks")]
PAIRS.append(STORED.with_name("4") / "graph-pairs.npz")
GRID = [b"1 2\n3 4.5\n", b"Title\n\n;a;b\r\na;1,5;0\r\nb;2e3;1\r\n"]
LOGS = [
    b"user,item,rating,time\na,x,4,2020-01-02\na,y,2,2020-01-02\n",
    b"1::7::5::9783\n1::8::3::9790\n",
]
FEATURES = [b"node,feature,value\na,x,2\nb,y,-1\n", b"id,size,tags\na,1.5,x|y\nb,-2,y\n"]
MARKET = b"%%MatrixMarket matrix coordinate real symmetric\n% note\n3 3 2\n2 1 1.5\n3 2 1\n"
VOCABULARY = HEADER.encode() + (
    b'{"kind": "text", "min_count": 1, "max_vocab": null, "dropped": 0, "keys": 2}\na\t2\nb\t1\n'
)
words = partial(ev.text_pairs, min_count=1, threads=1)

TARGETS = {
    "vectors": Target("in.txt", open_model, cases("vectors-*.txt") + cases("vectors-*.vec")),
    "binary": Target("in.bin", open_model, cases("vectors-*.bin")),
    "archive": Target("in.npz", open_pairs, [path.read_bytes() for path in PAIRS]),
    "pairs": Target("in.npz", open_pairs, list(map(members_of, PAIRS)), archive_of),
    "model": Target("in.npz", open_model, [members_of(STORED / "model.npz")], archive_of),
    "edges": Target("in.csv", ev.graph_pairs, cases("graph-*")),
    "baskets": Target("in.csv", ev.basket_pairs, [*cases("baskets-*"), b"a,b\nb,c,a\n"]),
    "matrix": Target("in.csv", ev.matrix_pairs, [*GRID, b"row,column,value\na,b,1\nb,a,2\n"]),
    "log": Target("in.csv", ev.interaction_pairs, LOGS),
    "sessions": Target("in.csv", partial(ev.session_pairs, gap=60, threads=1), LOGS),
    "features": Target(
        "in.csv", lambda path: ev.graph_pairs([("a", "b")], features=path), FEATURES
    ),
    "market": Target("in.mtx", ev.matrix_pairs, [MARKET]),
    "text": Target("in.txt", words, cases("text-*") + cases("tokens-*")),
    "json_lines": Target("in.jsonl", partial(words, field="text"), [b'{"text": "a \\u00e9 b"}\n']),
    "field": Target("in.csv", partial(words, field="text"), [b'id,text\n1,"a, ""b""\nc"\n']),
    "vocabulary": Target("in.txt", lambda path: words(["a b a"], vocabulary=path), [VOCABULARY]),
    "analogies": Target("in.txt", partial(evaluate_analogies, MODEL), [b": name\na b c d\n"]),
}
