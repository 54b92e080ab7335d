"""Phrases follow the stated score, and are the same however the corpus is counted."""

import math
from collections import Counter
from itertools import chain, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactvec as ev
from corpora import bits, entries, write_lines, zipf_lines
from exactvec.text.corpus import phrases, workers
from exactvec.text.corpus.tokenise import BREAK, Tally

SPELLED = {"w5": "new york", "w9": "new york city", "w20": "ice cream", "w21": "ice"}
LINES = [" ".join(SPELLED.get(w, w) for w in line).split() for line in zipf_lines(400, words=60)]


@pytest.fixture
def corpus(tmp_path):
    return write_lines(tmp_path / "all.txt", LINES)


def test_the_phrases_are_those_of_the_stated_score_and_count_as_one_token():
    words, both = Counter(chain(*LINES)), Counter(chain(*map(pairwise, LINES)))
    total = words.total()
    expected = {
        (a, b)
        for (a, b), n in both.items()
        if n >= 5 and math.log(n * total / words[a] / words[b]) / -math.log(n / total) >= 0.5
    }
    assert expected == {("new", "york"), ("york", "city"), ("ice", "cream")}
    pairs = ev.token_pairs(LINES, phrases=True)
    assert set(pairs.corpus.phrases) == expected
    by_hand = [" ".join(line).replace("new ", "new_").replace("ice c", "ice_c") for line in LINES]
    assert entries(pairs) == entries(ev.text_pairs(by_hand))


@given(st.lists(st.sampled_from([*"abc", ""])), st.integers(1, 5))
def test_ids_in_any_blocks_are_joined_as_words_are(words, size):
    chosen, tally = [("a", "b"), ("b", "a"), ("b", "c")], Tally(1)
    ids = np.array([tally.ids_of([word])[0] if word else BREAK for word in words], np.int32)
    blocks = (ids[at : at + size] for at in range(0, len(ids), size))
    joined = np.concatenate(list(phrases.joined_ids(blocks, tally, chosen)))
    names = [*tally.table.tokens(np.arange(len(tally.table))), ""]
    assert [names[place] for place in joined] == phrases.joined_words(words, frozenset(chosen))


def test_chunks_and_workers_change_no_bit(corpus, cluster, monkeypatch):
    expected = bits(ev.text_pairs(corpus, phrases=True))
    monkeypatch.setattr(phrases, "MOST_CHUNK_TOKENS", 97)
    monkeypatch.setattr(workers, "LEAST_PIECE_BYTES", 1000)
    assert bits(ev.text_pairs(corpus, phrases=True, threads=3)) == expected
    assert bits(ev.text_pairs(corpus, phrases=True, client=cluster)) == expected


def test_shards_merge_to_the_bytes_of_the_whole(corpus, command_line, tmp_path):
    write_lines(tmp_path / "a.txt", LINES[:3])
    write_lines(tmp_path / "b.txt", LINES[3:])
    for command in (
        "vocab text a.txt b.txt --phrases -o v.tsv",
        "vocab text a.txt b.txt -o plain.tsv",
        "count text a.txt --vocabulary v.tsv -o a.npz",
        "count text b.txt --vocabulary v.tsv --phrases -o b.npz",
        "merge a.npz b.npz -o merged.npz",
        "count text all.txt --phrases -o whole.npz",
    ):
        assert command_line(command)[0] == 0
    assert (tmp_path / "merged.npz").read_bytes() == (tmp_path / "whole.npz").read_bytes()
    for options, message in [
        ("plain.tsv --phrases", "made with phrases False"),
        ("v.tsv --boundary sentence", "made with boundary line"),
    ]:
        assert message in command_line(f"count text a.txt -o x.npz --vocabulary {options}")[2]


def test_each_way_to_train_keeps_the_phrases(corpus, command_line, tmp_path):
    def trained(arguments):
        assert command_line(f"train {arguments} --dim 4 --max-iter 3 -o m.npz")[0] == 0
        assert ev.load(tmp_path / "m.npz").tokenize("To New York") == ["to", "new_york"]
        return (tmp_path / "m.npz").read_bytes()

    text = "text all.txt --phrases"
    expected = trained(text)
    (tmp_path / "old.npz").write_bytes(expected)
    command_line(f"count {text} -o p.npz")
    assert trained("pairs p.npz") == trained(f"{text} --checkpoint work") == expected
    assert trained(f"{text} --memory 50G") == expected
    trained(f"{text} --bootstrap 2")
    trained(f"{text} --start old.npz")
    trained("text all.txt --like old.npz --start old.npz --checkpoint work")
    for options in ("--phrases", "--like old.npz"):
        assert command_line(f"train text all.txt {options} --dim 4 --dry-run")[0] == 0
