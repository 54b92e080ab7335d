"""Every form of a corpus gives the same pairs, or an error that shows the right form."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from xopen import xopen

import exactvec as ev
from corpora import bits, entries, write_lines, zipf_lines
from exactvec.tables import read_field
from exactvec.text.builders import read_vocabulary
from exactvec.text.corpus import stream, tokenise
from exactvec.text.corpus.stream import MAX_TOKEN_CHARACTERS
from exactvec.text.corpus.words import split_words

LINES = [*zipf_lines(60, words=30), ["café", "naïve"] * 5]
TEXTS = [" ".join(line) for line in LINES]
EXPECTED = bits(ev.token_pairs(LINES))


def tally(kind, source, **options):
    vocabulary = read_vocabulary(kind, source, min_count=1, **options)
    return dict(zip(vocabulary.keys, vocabulary.counts, strict=True))


def neighbours(source, **options):
    pairs = ev.text_pairs(source, 1, min_count=1, sample=0, side="right", **options)
    return {"".join(pair) for pair in entries(pairs)}


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz", ".zst"])
def test_compressed_files_read_as_plain_ones(tmp_path, suffix):
    with xopen(tmp_path / f"corpus.txt{suffix}", "wt", threads=0) as file:
        file.write("\n".join(TEXTS))
    assert bits(ev.token_pairs(str(tmp_path / f"corpus.txt{suffix}"))) == EXPECTED


@pytest.mark.parametrize(
    ("written", "named"), [("utf-8-sig", "utf-8"), ("utf-16", "utf-16"), ("latin-1", "latin-1")]
)
def test_encodings_and_mixed_line_ends_change_nothing(tmp_path, written, named):
    ends = ["\n", "\r\n", " \r", "\t\n"]
    text = "".join(line + ends[number % 4] for number, line in enumerate(TEXTS))
    (tmp_path / "corpus").write_bytes(text.encode(written))
    assert bits(ev.token_pairs(tmp_path / "corpus", encoding=named)) == EXPECTED


def test_a_folder_is_read_without_its_hidden_and_empty_files(tmp_path):
    (tmp_path / "part/.git").mkdir(parents=True)
    (tmp_path / "a.txt").write_text("\n".join(TEXTS[:30]))
    write_lines(tmp_path / "part/b.txt", LINES[30:])
    (tmp_path / "empty.csv").touch()
    (tmp_path / ".DS_Store").write_bytes(b"\0\xff")
    (tmp_path / "part/.git/config").write_text("w0 w1")
    assert bits(ev.token_pairs(tmp_path)) == EXPECTED
    assert bits(ev.token_pairs([tmp_path / "a.txt", tmp_path / "part"])) == EXPECTED


def test_a_field_of_json_lines_or_csv_is_the_corpus(tmp_path):
    records = [{"id": "w1", "text": " ".join(line), "list": line} for line in LINES]
    (tmp_path / "a.jsonl").write_text("\n\n".join(map(json.dumps, records)))
    with (tmp_path / "a.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=";").writerows([("id", "text"), *enumerate(TEXTS)])
    for name, field in [("a.jsonl", "text"), ("a.jsonl", "list"), ("a.csv", "text")]:
        pairs = ev.token_pairs(tmp_path / name, field=field)
        assert pairs.summary.pop("missing records", 0) == TEXTS.count("") * (name == "a.csv")
        assert bits(pairs) == EXPECTED


def test_generators_are_read_once_even_if_they_reuse_a_list():
    def reusing():
        line = []
        for tokens in LINES:
            line[:] = tokens
            yield line

    assert bits(ev.token_pairs(reusing())) == bits(ev.token_pairs(map(iter, LINES))) == EXPECTED
    assert entries(ev.text_pairs(iter(TEXTS))) == entries(ev.token_pairs(LINES))


@given(st.lists(st.text("aA \t\n\0éÿ\ufeff😀", min_size=1, max_size=12), min_size=1))
def test_a_token_from_a_list_is_never_altered(tokens):
    assert tally("tokens", [tokens]) == {token: tokens.count(token) for token in tokens}


def test_odd_spaces_stay_inside_their_keys_through_a_file(cases, tmp_path):
    ev.token_pairs(cases / "tokens-odd-spaces.txt", min_count=1).save(tmp_path / "pairs.npz")
    odd = {"10\u00a0km", "line\u2028break", "東京\u3000駅"}
    assert set(ev.load_pairs(tmp_path / "pairs.npz").keys) == {"by", "road", "rail", *odd}


def test_long_tokens_and_those_across_a_read_are_kept_whole(tmp_path):
    longest = "é" * MAX_TOKEN_CHARACTERS
    path = write_lines(tmp_path / "long.txt", [["x" * 300] * 4000, [longest, "y"]])
    assert tally("tokens", path) == {"x" * 300: 4000, longest: 1, "y": 1}
    for source in (write_lines(path, [["y", longest + "é"]]), [[longest + "é"]]):
        with pytest.raises(ev.InputError, match="limit for a token is 1,000,000"):
            ev.token_pairs(source)


def test_text_from_windows_has_one_key_for_each_word(cases):
    counts = tally("text", cases / "text-windows.txt")
    assert counts == {"the": 3, "café": 3, "doesn't": 1, "opens": 1, "closes": 1, "wait": 1}


def test_a_stray_zero_in_a_record_only_separates_words():
    assert tally("text", ["\ufeffa\0b"]) == {"a": 1, "b": 1}


def test_latin1_is_refused_until_it_is_named(cases):
    with pytest.raises(ev.InputError, match=r"text-latin1\.txt.*encoding="):
        ev.text_pairs(cases / "text-latin1.txt")
    assert tally("text", cases / "text-latin1.txt", encoding="latin-1")["café"] == 2


@pytest.mark.parametrize(
    ("string", "words"),
    [
        ("“Doesn’t—'tis", "doesn't tis"),
        ("_snake_case_,well-known", "snake_case well known"),
        ("$3,000.50,x.y", "3,000.50 x y"),
        ("हिन्दी।भाषा", "हिन्दी भाषा"),
        ("น้ำ\u200bแข็ง", "น้ำ แข็ง"),
        ("می\u200cخواهم،", "می\u200cخواهم"),
        ("ΟΔΟΣ\u00a0İstanbul", "οδος istanbul"),
        ("hy\u00adphen", "hyphen"),
        ("東京のタワー3号", "東 京 の タワー 3 号"),
        ("한국어!", "한국어"),
        ("--❤️", ""),
    ],
)
def test_words_are_found_in_any_script(string, words):
    assert split_words(string, sentences=False) == words.split()


def test_windows_stop_at_the_boundary(tmp_path):
    text = 'a b\r\nc." d.e\r\n \r\nf g。h'
    within_sentences = {"ab", "de", "fg"}
    assert neighbours([text, "i"]) == within_sentences | {"cd", "gh"}
    assert neighbours([text, "i"], boundary="paragraph") == within_sentences | {"bc", "cd", "gh"}
    assert neighbours([text, "i"], boundary="sentence") == within_sentences | {"bc"}


@pytest.mark.parametrize("boundary", ["line", "paragraph", "sentence"])
def test_the_size_of_a_block_changes_nothing(monkeypatch, boundary):
    text = "\n".join(TEXTS).replace("w2 ", "W2. ").replace("w3 ", "w3--")
    expected = bits(ev.text_pairs([text], boundary=boundary))
    monkeypatch.setattr(stream, "MAX_TOKEN_CHARACTERS", 23)
    monkeypatch.setattr(stream, "BLOCK_BYTES", 1)
    monkeypatch.setattr(tokenise, "REMEMBERED_STRING_BYTES", 30)
    assert bits(ev.text_pairs([text], boundary=boundary)) == expected


@pytest.mark.parametrize(
    ("build", "source", "message"),
    [
        (ev.token_pairs, ["a b c"], r'\[\["a", "b", "c"\]'),
        (ev.token_pairs, {"a": ["b"]}, r'\[\["a", "b", "c"\]'),
        (ev.token_pairs, [{"text": "a"}], "not a list of tokens"),
        (ev.token_pairs, [[1.5, 2]], "1.5; a token is a str or an integer"),
        (ev.token_pairs, sparse.eye_array(3).tocsr(), "cannot be a csr_array"),
        (ev.text_pairs, pd.DataFrame({"id": [1], "body": ["a"]}), "field=.*id, body"),
        (ev.token_pairs, [], "empty"),
        (ev.token_pairs, [["a"]] * 5, "no pairs"),
        (ev.token_pairs, [["a", "b"]], "after min_count=5"),
        (ev.text_pairs, [["a", "b"]], "use token_pairs"),
        (ev.text_pairs, ["..."], "no words"),
        (ev.text_pairs, ["a \ud800"], "surrogate"),
        (ev.text_pairs, "some text " * 100, "put it in a list"),
        (ev.text_pairs, [__file__, __file__], r"pass \[Path"),
        (ev.text_pairs, [Path(__file__), 3], "mixes"),
    ],
)
def test_a_wrong_corpus_is_told_the_right_form(build, source, message):
    with pytest.raises(ev.InputError, match=message):
        build(source)


@pytest.mark.parametrize(
    ("name", "content", "field", "message"),
    [
        ("a.txt", b"", None, "a.txt is empty"),
        ("a.txt", "a b".encode("utf-16-le"), None, "encoding='utf-16"),
        ("a.txt", b"a b", "text", "line 1 is not a JSON object"),
        ("a.txt.gz", b"\x1f\x8b\x08", None, "cut short"),
        ("a.CSV", b"text\na b", None, "field="),
        ("a.jsonl.gz", b"", None, "field="),
        ("a.jsonl", b'{"body": "a"}\n{"body": "b"}', "text", "line 1 has no field.*body"),
        ("a.jsonl", b'{"text": 3}', "text", "holds 3"),
    ],
)
def test_a_wrong_file_is_named_with_the_cause(tmp_path, name, content, field, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ev.InputError, match=message):
        ev.text_pairs(tmp_path / name, field=field)


def test_a_bad_byte_is_named_by_its_line_and_can_be_passed_over(saved):
    path = saved("café tea\n".encode() * 6 + b"caf\xc3\n")
    with pytest.raises(ev.InputError, match=r"line 7 is not utf-8.*errors='replace'") as refusal:
        ev.text_pairs(path)
    assert "latin-1" not in str(refusal.value)
    assert tally("text", path, encoding_errors="replace") == {"café": 6, "tea": 6, "caf": 1}


@pytest.mark.parametrize(
    "cell",
    [
        "['red', \"it's\", 'a b', 7]",
        "['red' \"it's\" 'a b'\n '7']",
        '["r\\u0065d","it\'s","a b",7]',
        "['red', 'it\\'s', 'a b', '7']",
    ],
)
def test_a_list_that_was_written_into_a_cell_is_its_tokens(tmp_path, cell):
    pd.DataFrame({"tokens": [cell, "[CLS] red [SEP]", "[]"]}).to_csv(path := tmp_path / "a.csv")
    counts = tally("tokens", path, field="tokens")
    assert counts == {"red": 2, "it's": 1, "a b": 1, "7": 1, "[CLS]": 1, "[SEP]": 1}


@pytest.mark.parametrize("cell", ["['a' 'b' ... 'z']", "[['a'], ['b']]", "[1.5, 2.5]"])
def test_a_cell_with_a_list_that_is_cut_or_nested_is_refused(cell):
    with pytest.raises(ev.InputError, match="not a whole, flat list"):
        ev.token_pairs([{"tokens": cell}], field="tokens")


def test_a_separator_parts_tokens_that_may_hold_spaces(saved):
    expected = {"home": 2, "red shoes": 2}
    text = "home, red shoes\r\n red shoes ,home,"
    assert tally("tokens", saved(text), separator="comma") == expected
    assert tally("tokens", text.splitlines(), separator=",") == expected
    sheet = saved('home,"red shoes"\n"red shoes",home,,\n', "a.csv")
    with pytest.raises(ev.InputError, match="separator='comma'"):
        ev.token_pairs(sheet)
    assert tally("tokens", sheet, separator="comma") == expected


def test_integers_are_tokens(saved):
    rows = [[11, 12, 13]] * 5
    expected = bits(ev.token_pairs([["11", "12", "13"]] * 5))
    assert bits(ev.token_pairs(rows)) == bits(ev.token_pairs(np.array(rows))) == expected
    path = saved('{"items": [11, 12, 13]}\n' * 5, "a.jsonl")
    assert bits(ev.token_pairs(path, field="items")) == expected


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_a_column_of_a_frame_or_of_parquet_is_the_corpus(tmp_path, library):
    module = pytest.importorskip(library)
    columns = {"text": [None, *TEXTS], "list": [None, *LINES]}
    frame = (module.table if library == "pyarrow" else module.DataFrame)(columns)
    pd.DataFrame(columns).to_parquet(path := tmp_path / "a.parquet")
    expected = entries(ev.token_pairs(LINES))
    for build, field in [(ev.text_pairs, "text"), (ev.token_pairs, "list")]:
        for pairs in (build(frame[field]), build(frame, field=field), build(path, field=field)):
            assert entries(pairs) == expected
            assert pairs.summary["missing records"] == 1
    with pytest.raises(ev.InputError, match=r'no column "body".*"text", "list"'):
        ev.text_pairs(path, field="body")


def test_tokens_that_end_in_commas_stay_so_and_the_separator_is_suggested(saved):
    pairs = ev.token_pairs(saved("home, search, cart\nsearch, cart, home\n" * 5))
    assert {"cart", "cart,"} < set(pairs.keys)
    assert "--separator comma" in pairs.summary["note"]
    for lines in (1, 5):
        with pytest.raises(ev.InputError, match="--separator semicolon"):
            ev.token_pairs(saved("home;search;cart\n" * lines))
    assert "note" not in ev.token_pairs([["a", ",", "b"]] * 5).summary


@pytest.mark.parametrize(
    "texts",
    [
        ['"open quote here', "plain row", 'she is 6"'],
        ['"Hello," she said', "plain"],
        ["plain", '"never closed', "plain, too"],
    ],
)
def test_a_tsv_that_quotes_nothing_has_a_document_on_each_line(saved, texts):
    rows = "".join(f"{number}\t{text}\tPOS\n" for number, text in enumerate(texts))
    assert list(read_field(saved(f"id\ttext\tlabel\n{rows}", "a.tsv"), "text")) == texts


@pytest.mark.parametrize("columns", [["text"], ["id", "text"], ["text", "id"]])
@pytest.mark.parametrize("name", ["a.tsv", "a.csv"])
def test_what_pandas_quotes_is_read_back_row_for_row(tmp_path, columns, name):
    texts = ['"a" b', "one\n\ntwo", "if x:\n\treturn", "", "a\tb, c"]
    frame = pd.DataFrame({"id": [1, 2, 3, None, 5], "text": texts})[columns]
    frame.to_csv(tmp_path / name, sep="\t" if name == "a.tsv" else ",", index=False)
    with (tmp_path / name).open() as file:
        assert list(read_field(file, "text", name)) == texts


def test_a_bad_byte_in_a_table_can_be_passed_over_too(saved):
    path = saved(b"id,text\n1,tea\n2,caf\xc3 tea\n", "a.csv")
    assert tally("text", path, field="text", encoding_errors="ignore") == {"tea": 2, "caf": 1}
