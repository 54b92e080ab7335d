"""Every form of a corpus gives the same pairs, or an error that shows the right form."""

import csv
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

import exactvec as ev
from corpora import bits, entries, write_lines, zipf_lines
from exactvec.pairs.corpus import stream, tokenise
from exactvec.pairs.corpus.stream import MAX_TOKEN_CHARACTERS
from exactvec.pairs.corpus.words import split_words
from exactvec.pairs.text import read_vocabulary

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
        assert bits(ev.token_pairs(tmp_path / name, field=field)) == EXPECTED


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
        (ev.token_pairs, [[1, 2]], "not a Unicode str"),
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
        ("a.jsonl", b'{"text": "a"}\n{"body": "b"}', "text", "line 2 has no field.*body"),
        ("a.jsonl", b'{"text": 3}', "text", "holds 3"),
    ],
)
def test_a_wrong_file_is_named_with_the_cause(tmp_path, name, content, field, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ev.InputError, match=message):
        ev.text_pairs(tmp_path / name, field=field)
