"""The two kernels of recommendation against plain NumPy, at awkward sizes."""

import numpy as np
import pytest
from scipy.special import softmax

from exactvec import _core
from exactvec.recommend.histories import Histories
from exactvec.recommend.ranker import COUNTS, Blend, Ranker, Scoring
from exactvec.support.csr import Csr

SIZES = [1, 21, 95, 97, 257]
BLEND = Blend(1.3, -0.2, 0.7, 0.25, 4, together=0.5, nearby=0.25, next=1.0, own=0.4, pseudo_count=3)


def random_lists(random, count, items, longest=9):
    sizes = random.integers(longest + 1, size=count)
    return Histories(Csr.of_lengths(sizes, random.integers(items, size=sizes.sum())), items)


def dense(rows, width):
    starts, columns, values = rows
    matrix, span = np.zeros((len(starts) - 1, width)), slice(starts[0], starts[-1])
    matrix[np.arange(len(matrix)).repeat(np.diff(starts)), columns[span]] = values[span]
    return matrix


@pytest.mark.parametrize("items", [*SIZES, 2100])
@pytest.mark.parametrize(("reach", "keep"), [(0, 5), (1, 10**6), (3, 2), (40, 7)])
def test_near_items_are_counted_as_by_loops(random, items, reach, keep):
    lists = random_lists(random, 97, items, longest=21)
    # Small whole numbers add exactly, so there are true ties, and the earlier item takes them.
    weights, profile, factors = (
        random.integers(least, 4, size).astype(float)
        for least, size in ((0, 97), (0, 2 * reach + 1), (1, items))
    )
    expected = np.zeros((items, items), np.float32)
    for weight, members in zip(
        weights, np.split(lists.rows.indices, lists.rows.indptr[1:-1]), strict=True
    ):
        for at, first in enumerate(members):
            for to, second in enumerate(members):
                if first != second and abs(to - at) <= reach:
                    expected[first, second] += weight * profile[reach + to - at] * factors[second]
    for row in expected:
        met = np.flatnonzero(row)
        row[met[np.argsort(-row[met], kind="stable")[keep:]]] = 0

    for threads in 1, 3:
        starts, columns, values = _core.count_neighbours(
            lists.rows.indptr,
            lists.rows.indices,
            weights,
            profile,
            factors,
            keep,
            np.empty,
            threads,
        )
        assert np.array_equal(starts[1:], np.count_nonzero(expected, axis=1).cumsum())
        assert np.array_equal(columns, expected.nonzero()[1])
        assert np.array_equal(values, expected[expected > 0])


def random_ranker(random, items, dim=5):
    scoring = Scoring.counted(random_lists(random, 200, items), BLEND, list(COUNTS), 1)
    words, contexts = random.normal(size=(2, items, dim))
    return Ranker(words, contexts, random.normal(size=items), scoring)


def plain_scores(ranker, lists, exclude_own):
    shares = np.zeros((len(lists), lists.items))
    for row, members in zip(
        shares, np.split(lists.rows.indices, lists.rows.indptr[1:-1]), strict=True
    ):
        weights = BLEND.decay ** np.arange(len(members))[::-1]
        np.add.at(row, members, weights / weights.sum())
    trust = [size / (size + BLEND.pseudo_count) for size in (lists.sizes, BLEND.short)]
    shares *= np.minimum(trust[0] / trust[1], 1)[:, None]
    vectors = shares @ ranker.words * lists.sizes[:, None] ** BLEND.growth
    logits = BLEND.sharpness * vectors @ ranker.contexts.T + ranker.log_prior
    logits += BLEND.popularity * np.log(np.maximum(ranker.scoring.popularity, 1))
    own = 0 if exclude_own else BLEND.own
    scores, total = softmax(logits, axis=1) + own * shares, 1 + own
    for kind, counts in ranker.scoring.counts.items():
        scores += getattr(BLEND, kind) * shares @ dense(counts, lists.items)
        total += getattr(BLEND, kind)
    return np.where(exclude_own & (shares > 0), -np.inf, scores / total)


@pytest.mark.usefixtures("each_instruction_set")
@pytest.mark.parametrize("items", SIZES)
@pytest.mark.parametrize(
    ("queries", "count", "exclude_own"),
    [(1, 1, True), (47, 10, False), (48, 96, True), (49, 97, False), (97, 300, True)],
)
def test_the_best_items_match_numpy_at_any_thread_count(random, items, queries, count, exclude_own):
    ranker, lists = random_ranker(random, items), random_lists(random, queries, items)
    is_offered = random.random(items) < 0.9
    expected = np.where(is_offered, plain_scores(ranker, lists, exclude_own), -np.inf)
    found, scores = ranker.top(lists, count, exclude_own, 1, ranker.offsets(is_offered))

    best = -np.sort(-expected, axis=1)[:, :count]
    assert np.array_equal(found >= 0, best > -np.inf)
    assert np.allclose(scores, np.maximum(best, 0), rtol=1e-4, atol=1e-9)
    own = np.take_along_axis(expected, found.astype(int), axis=1)
    assert np.allclose(own[found >= 0], scores[found >= 0], rtol=1e-4, atol=1e-9)
    assert all(len(set(row[row >= 0])) == (row >= 0).sum() for row in found)
    again = ranker.top(lists, count, exclude_own, 3, ranker.offsets(is_offered))
    assert np.array_equal(again[0], found) and np.array_equal(again[1], scores)


@pytest.mark.parametrize(("items", "queries"), [(1700, 3), (21, 1700)])
def test_work_that_is_split_into_tasks_or_rounds_is_all_done(random, items, queries):
    ranker, lists = random_ranker(random, items), random_lists(random, queries, items)
    expected = plain_scores(ranker, lists, False).max(axis=1)
    for threads in 1, 2:
        assert np.allclose(ranker.top(lists, 1, False, threads)[1][:, 0], expected, rtol=1e-4)


@pytest.mark.usefixtures("each_instruction_set")
@pytest.mark.parametrize("count", [5, 96, 200])
def test_ties_go_to_the_earlier_item_and_huge_logits_stay_finite(random, count):
    zeros, prior = np.zeros((257, 2)), np.where(np.arange(257) == 256, 1e6, 0)
    ranker = Ranker(zeros, zeros, prior, Scoring({}, np.ones(257)))
    items, scores = ranker.top(random_lists(random, 1, 257), count, False, 2)
    assert items[0].tolist() == [256, *range(count - 1)]
    assert scores[0] == pytest.approx([1] + [0] * (count - 1))
