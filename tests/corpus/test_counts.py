"""The counts are word2vec's in expectation, and depend on nothing but the corpus."""

import itertools
import math
from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactvec as ev
from corpora import bits, entries, write_lines, zipf_lines
from exactvec.pairs import MAX_WINDOW
from exactvec.text.builders import read_corpus
from exactvec.text.corpus import window as windows
from exactvec.text.corpus.corpus import document_weights
from exactvec.text.corpus.options import CorpusOptions
from exactvec.text.corpus.window import default_sample, window_rule
from exactvec.text.tuning import MOST_DOCUMENT_TOKENS


def expected_counts(lines, window, sample, min_count=1, flat=False, side="both"):
    """Try every way that the tokens of each line could survive."""
    tally = Counter(itertools.chain(*lines))
    tally = {token: count for token, count in tally.items() if count >= min_count}
    ratios = {token: sample * sum(tally.values()) / count for token, count in tally.items()}
    chance = {token: min(1, r**0.5 + r) if sample else 1 for token, r in ratios.items()}
    counts = defaultdict(float)
    for line in ([token for token in line if token in tally] for line in lines):
        for fates in itertools.product(*([1] if chance[t] == 1 else [0, 1] for t in line)):
            likelihood = math.prod(
                chance[token] if lives else 1 - chance[token]
                for token, lives in zip(line, fates, strict=True)
            )
            survivors = enumerate(itertools.compress(line, fates))
            for (i, first), (j, second) in itertools.combinations(survivors, 2):
                if j - i <= window:
                    weight = likelihood * (1 if flat else (window - (j - i) + 1) / window)
                    if side != "left":
                        counts[first, second] += weight
                    if side != "right":
                        counts[second, first] += weight
    return dict(counts)


@pytest.mark.parametrize("side", ["both", "left", "right"])
@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize("window", [1, 3, 5, 7, 12])
def test_counts_are_the_expectation_over_survivals(monkeypatch, window, flat, side):
    monkeypatch.setattr(windows, "LEAST_FACTOR", 1e-9)
    lines = zipf_lines(12, words=25, longest=16)
    options = {"window": window, "sample": 0.015, "min_count": 2, "flat": flat, "side": side}
    expected = expected_counts(lines, **options)
    assert entries(ev.token_pairs(lines, **options)) == pytest.approx(expected, abs=1e-5)


def test_stopping_early_loses_under_a_hundredth_of_the_weight(monkeypatch):
    lines = zipf_lines(100, longest=200)
    cut = ev.token_pairs(lines, sample=1e-3).matrix.sum()
    monkeypatch.setattr(windows, "LEAST_FACTOR", 1e-9)
    assert 0.99 < cut / ev.token_pairs(lines, sample=1e-3).matrix.sum() < 1


@given(
    st.lists(st.lists(st.sampled_from("abcdef"), min_size=2, max_size=90), min_size=1, max_size=5),
    st.integers(1, 70),
    st.booleans(),
)
def test_without_subsampling_counts_are_plain_window_counts(lines, window, flat):
    pairs = ev.token_pairs(lines, window, min_count=1, sample=0, flat=flat)
    assert entries(pairs) == pytest.approx(expected_counts(lines, window, 0, flat=flat), rel=1e-12)


@pytest.mark.parametrize("window", [2, 5, 9, 14])
@pytest.mark.parametrize("seed", [None, 1])
def test_two_sided_counts_are_symmetric_to_the_bit(window, seed):
    corpus = read_corpus("tokens", zipf_lines(300, longest=200), window=window, sample=1e-3)
    matrix = corpus.pairs(seed=seed).matrix
    assert (matrix != matrix.T).nnz == 0


@pytest.mark.parametrize("seed", [None, 7])
def test_threads_and_memory_change_no_bit(tmp_path, seed):
    lines = zipf_lines(150, words=2000, longest=8000)
    path = write_lines(tmp_path / "corpus.txt", lines)

    def count(**resources):
        return read_corpus("tokens", path, window=2, sample=1e-3, **resources).pairs(seed=seed)

    expected, spilled = bits(count(threads=1)), count(threads=2, memory="1M", temp_dir=tmp_path)
    assert spilled.summary["tokens kept"] > 16 * 2**15, "too few runs to merge them in tiers"
    assert isinstance(spilled.weights.rows.data, np.memmap)
    assert list(tmp_path.iterdir()) == [path]
    assert bits(spilled) == expected
    assert bits(count(threads=3)) == bits(count(threads=8)) == expected


def test_keys_are_by_count_then_by_bytes():
    lines = [["é", "z", "Z", "😀", "\uffee", "a", "b", "b"]]
    assert ev.token_pairs(lines, min_count=1).keys == ["b", "Z", "a", "z", "é", "\uffee", "😀"]
    assert ev.token_pairs(lines, min_count=1, max_vocab=3).keys == ["b", "Z", "a"]


def test_rare_tokens_go_before_the_window_is_laid():
    pairs = ev.token_pairs([["a", "x", "b"], ["a", "y", "b"]], 1, min_count=2, sample=0)
    assert entries(pairs) == {("a", "b"): 2, ("b", "a"): 2}
    assert pairs.summary == {
        "tokens read": 6,
        "tokens kept": 4,
        "keys kept": 2,
        "keys dropped": 2,
        "distinct pairs": 2,
    }


def test_one_line_of_ten_million_tokens_is_counted_whole_under_a_small_budget(tmp_path):
    repeats = 5 * 2**20 + 1
    (tmp_path / "line.txt").write_text("a b " * repeats)
    pairs = ev.token_pairs(tmp_path / "line.txt", window=1, sample=0, memory="16M")
    assert entries(pairs) == dict.fromkeys([("a", "b"), ("b", "a")], 2 * repeats - 1)


def test_a_count_past_float32_is_exact():
    lines = [["a"] * (2**23 + 1), ["a", "a"]]
    assert entries(ev.token_pairs(lines, window=1, sample=0)) == {("a", "a"): 2**24 + 2}


@pytest.mark.parametrize("window", [1, 5, MAX_WINDOW])
def test_the_fixed_point_holds_a_hundred_billion_tokens(window):
    rule = window_rule(np.array([10**11]), CorpusOptions("tokens", window, sample=0))
    assert 10**11 * (window + 1) / rule.scale < 2**63
    assert rule.scale <= 1 / window


def test_the_fixed_point_keeps_the_product_of_two_small_chances():
    rule = window_rule(np.array([5 * 10**9, 10**9, *[10**5] * 10**5]), CorpusOptions("tokens"))
    assert rule.survival[0] ** 2 / rule.scale > 100


def test_the_default_sample_follows_the_frequencies_and_not_the_size():
    zipf = 10**6 // np.arange(1, 5000)
    assert default_sample(zipf) == default_sample(1000 * zipf) < 1e-3
    assert window_rule(zipf, CorpusOptions("tokens")).survival[0] < 0.1


@pytest.mark.parametrize("count", [5, 10**4, 10**9])
def test_equally_frequent_keys_are_not_thinned(count):
    counts = np.linspace(count, 2 * count, 100).astype(int)
    assert window_rule(counts, CorpusOptions("tokens")).survival.min() == 1


def test_document_weights_are_seeded_with_mean_one():
    corpus = read_corpus("tokens", iter(zipf_lines(2000)))
    plain, first, again, other = (corpus.pairs(seed=seed) for seed in (None, 1, 1, 2))
    assert bits(first) == bits(again) != bits(other)
    assert first.keys == plain.keys
    assert first.matrix.sum() == pytest.approx(plain.matrix.sum(), rel=0.1)


def test_a_line_has_one_weight_and_a_long_line_has_several():
    ids = np.array([0, 0, -1, -1, *[0] * (2 * MOST_DOCUMENT_TOKENS + 1), -1, 0])
    whole = next(document_weights([ids], 0))
    sizes = [len(list(group)) for _, group in itertools.groupby(whole[ids == 0])]
    assert sizes == [2, MOST_DOCUMENT_TOKENS, MOST_DOCUMENT_TOKENS, 1, 1]
    assert np.array_equal(np.concatenate([*document_weights(np.array_split(ids, 700), 0)]), whole)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 0}, "window"),
        ({"window": MAX_WINDOW + 1}, "limit is 1,000"),
        ({"min_count": 0}, "min_count"),
        ({"max_vocab": 2.5}, "max_vocab"),
        ({"sample": -1}, "sample"),
        ({"sample": 100}, "frequency"),
        ({"side": "up"}, "side"),
        ({"boundary": "sentence"}, "text only"),
        ({"field": "text"}, "files only"),
        ({"threads": 0}, "threads"),
        ({"memory": "lots"}, "512M"),
        ({"memory": 8}, "1M or more"),
        ({"temp_dir": "no/such/folder"}, "temporary folder"),
    ],
)
def test_a_wrong_option_is_refused_by_name(options, message):
    with pytest.raises(ev.InputError, match=message):
        ev.token_pairs([["a", "b"]] * 5, **options)
