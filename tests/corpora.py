"""Small generated corpora, and ways to compare their counts."""

import numpy as np


def zipf_lines(lines, words=300, seed=0, longest=30):
    random = np.random.default_rng(seed)
    chances = 1 / np.arange(1, words + 1)
    lengths = random.integers(0, longest, lines)
    tokens = random.choice(words, lengths.sum(), p=chances / chances.sum())
    return [[f"w{token}" for token in line] for line in np.split(tokens, np.cumsum(lengths)[:-1])]


def write_lines(path, lines):
    path.write_text("".join(" ".join(line) + "\n" for line in lines), encoding="utf-8")
    return path


def bits(pairs):
    """All that a pairs file holds."""
    weights = pairs.weights
    arrays = [array.tobytes() for array in weights.rows]
    return pairs.keys, pairs.settings, pairs.summary, weights.scale, arrays


def entries(pairs):
    matrix = pairs.matrix.tocoo()
    cells = zip(matrix.row, matrix.col, matrix.data, strict=True)
    return {(pairs.keys[row], pairs.keys[column]): value for row, column, value in cells}


def topic_lines(lines, words=60, seed=0, length=12, topics=24, dim=3):
    """Each line is drawn from one topic. The topics are the same whatever the seed."""
    fixed, random = np.random.default_rng(0), np.random.default_rng([1, seed])
    logits = fixed.standard_normal((topics, dim)) @ fixed.standard_normal((dim, words))
    odds = np.exp(logits * 1.5 / np.sqrt(dim)) / np.arange(5, words + 5)
    cumulative = np.cumsum(odds / odds.sum(axis=1, keepdims=True), axis=1)[:, :-1]
    drawn = (
        np.searchsorted(cumulative[topic], random.random(length))
        for topic in random.integers(topics, size=lines)
    )
    return [[f"w{token}" for token in line] for line in drawn]
