"""Archives, records, shards and prose, in the forms that are easy to misread."""

import io
import json
import shutil
import tarfile
import time
from dataclasses import replace

import numpy as np
import pytest

import exactvec as ev
from corpora import bits, entries, write_lines, zipf_lines
from exactvec.text.builders import read_vocabulary
from exactvec.text.corpus.words import MAX_MARKS, split_words

FILLERS = ["fir", "pea", "yew", "bay", "gum", "oak", "box", "fig", "may", "nut"]
PROSE = [
    line
    for a, b in zip(FILLERS, FILLERS[3:] + FILLERS[:3], strict=True)
    for line in (f"{a} rained. Snails {b}", f"{a} duke of plums {b}", f"{b} New York {a}")
]


def write_tar(path, entries):
    """Each entry is a name with its bytes, or with the name that it is a hard link to."""
    with tarfile.open(path, "w:gz") as archive:
        for name, content in entries:
            info = tarfile.TarInfo(name)
            if isinstance(content, str):
                info.type, info.linkname, content = tarfile.LNKTYPE, content, b""
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return path


def counts_of(source, **options):
    vocabulary = read_vocabulary("text", source, min_count=1, **options)
    return dict(zip(vocabulary.keys, vocabulary.counts.tolist(), strict=True))


@pytest.mark.parametrize(
    ("members", "counts", "in_b"),
    [
        ([("./a", b"tea"), ("./b", "./a"), ("c", b"milk")], {"tea": 2, "milk": 1}, "tea"),
        ([("b", b"old"), ("a", b"tea"), ("./b", b"new")], {"tea": 1, "new": 1}, "new"),
        ([("a", b"old"), ("b", "a"), ("a", b"new")], {"old": 1, "new": 1}, "old"),
        ([("a", b"old"), ("a", b""), (".kept", b"tea"), ("b", ".kept")], {"tea": 1}, "tea"),
    ],
)
def test_a_tar_is_read_as_the_folder_that_it_unpacks_to(tmp_path, members, counts, in_b):
    path = write_tar(tmp_path / "a.tgz", members)
    assert counts_of(path) == counts
    assert counts_of(path / "b") == {in_b: 1}


def test_a_hard_link_to_nothing_is_refused(tmp_path):
    with pytest.raises(ev.InputError, match="b links to a, which is not a file in it"):
        counts_of(write_tar(tmp_path / "a.tgz", [("b", "a")]))


@pytest.mark.parametrize("source", ["folder", "a.tgz"])
def test_each_file_has_a_row_and_a_name_even_if_it_is_empty(tmp_path, command_line, source):
    files = {"a": b"tea", "b": b"", "c": b"milk"}
    write_tar(tmp_path / "a.tgz", files.items())
    (tmp_path / "folder").mkdir()
    for name, content in files.items():
        (tmp_path / "folder" / name).write_bytes(content)
    (model := ev.Embedding(["tea", "milk"], np.eye(2))).save(tmp_path / "m.txt")
    expected = [[1, 0], [0, 0], [0, 1]], [f"{source}/{name}" for name in files]

    assert command_line(f"embed m.txt {source} --kind text --per file -o v.npy")[0] == 0
    names = json.loads((tmp_path / "v.files.json").read_text())
    assert (np.load(tmp_path / "v.npy").tolist(), names) == expected
    rows, names = model.embed_documents(source, "text", per="file", return_files=True)
    assert (rows.tolist(), names) == expected


def test_a_record_without_the_field_is_skipped_and_counted(saved):
    records = [{"id": 1}, {"review": "sturdy lid"}, {"id": 3}, {"review": "sturdy jar"}]
    for source in records, saved("\n".join(map(json.dumps, records)), "a.jsonl"):
        summary = ev.text_pairs(source, min_count=1, field="review").summary
        assert (summary["tokens read"], summary["missing records"]) == (4, 2)
        with pytest.raises(ev.InputError, match='no field "text", nor has any other; it has id'):
            ev.text_pairs(source, field="text")


@pytest.fixture
def shards(tmp_path, command_line):
    """a.npz and b.npz, with a quarter and three quarters of the tokens."""
    for name, lines in ("a", 5), ("b", 15):
        write_lines(tmp_path / f"{name}.txt", [["tea", "milk"]] * lines)
    command_line("vocab text a.txt b.txt -o v.tsv")
    for name in "ab":
        command_line(f"count text {name}.txt --vocabulary v.tsv -o {name}.npz")


def test_merge_refuses_a_copy_of_a_shard(shards, command_line):
    shutil.copy("a.npz", "copy.npz")
    status, _, errors = command_line("merge a.npz b.npz copy.npz -o all.npz")
    assert status and "copy.npz repeats a.npz" in errors


def test_merge_says_what_share_of_the_tokens_is_missing_or_extra(shards, command_line):
    assert (
        "75% of the vocabulary's 40 tokens are missing" in command_line("merge a.npz -o x.npz")[2]
    )
    assert command_line("merge x.npz b.npz -o all.npz -q") == (0, "", "")
    assert "25% more than" in command_line("merge all.npz a.npz -o y.npz")[2]


@pytest.mark.parametrize("boundary", ["line", "paragraph", "sentence"])
def test_no_phrase_crosses_a_stop_or_ends_in_a_connector(boundary):
    text = [*PROSE, "fir is new. York is old"]
    pairs = ev.text_pairs(text, min_count=1, phrases=True, boundary=boundary)
    assert pairs.corpus.phrases == [("new", "york")]
    by_hand = [line.replace("New York", "new_york") for line in text]
    assert entries(pairs) == entries(ev.text_pairs(by_hand, min_count=1, boundary=boundary))
    assert pairs.summary["tokens read"] == len(" ".join(text).split())


def test_a_model_joins_phrases_as_it_did_in_training(tmp_path):
    model = ev.fit(ev.text_pairs(PROSE, phrases=True), 2, max_iter=2)
    model.save(tmp_path / "new.npz")
    members = dict(np.load(tmp_path / "new.npz"))
    header = json.loads(members["header"].tobytes())
    del header["parts"]["corpus"]["phrases_end_at_stops"]
    header = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez(tmp_path / "old.npz", **members | {"header": header})

    for name, keys in ("new", ["new", "new_york", "york"]), ("old", ["new_york", "new_york"]):
        stored, text = ev.load(tmp_path / f"{name}.npz"), "New York, new. York"
        assert sorted(stored.tokenize(text)) == keys
        assert sorted(ev.text_pairs([text], like=stored).keys) == sorted(set(keys))


def test_a_vocabulary_file_keeps_where_phrases_end(tmp_path):
    text, path = [*PROSE, *["fir new. York"] * 5], tmp_path / "v.tsv"
    (vocabulary := read_vocabulary("text", text, phrases=True)).save(path)
    assert bits(ev.text_pairs(text, vocabulary=path)) == bits(ev.text_pairs(text, phrases=True))
    assert replace(vocabulary, phrases_end_at_stops=False).digest != vocabulary.digest


@pytest.mark.parametrize("between", ["", "\u00ad"])
def test_a_run_of_combining_marks_is_cut_in_linear_time(between):
    began = time.process_time()
    [word] = split_words("x" + f"\u0301\u0316{between}" * 200_000 + "y", sentences=False)
    assert len(word) == MAX_MARKS + 2 and word[:: len(word) - 1] == "xy"
    assert split_words("a" + "." * 400_000 + "b.", sentences=True) == ["a", "b", "\n"]
    assert time.process_time() - began < 10  # In quadratic time, either takes minutes.


def test_workers_with_another_version_of_regex_are_refused(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("regex.__version__", "1.0")
    with pytest.raises(ev.InputError, match=r"a worker runs .* this process .* regex 1\.0"):
        ev.text_pairs(write_lines(tmp_path / "a.txt", zipf_lines(20)), client=cluster)
