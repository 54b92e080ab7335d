"""Scores for every item, given a list of items: the softmax, blended with counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from exactvec import _core
from exactvec.linalg.dense import reciprocal, ridge_regression, transform, weighted_mean
from exactvec.matrices.weights import SparseWeights
from exactvec.recommend import tuning
from exactvec.recommend.histories import Histories, window_profile
from exactvec.storage.parts import Part, expect
from exactvec.support.csr import Csr
from exactvec.support.types import Array

# Items × items, by how two must stand in a list: anywhere in it, near each other, or in turn.
COUNTS = ("together", "nearby", "next")
NO_COUNTS = Csr.empty(0, np.float32)
_NO_LOGIT = -1e30


@dataclass(frozen=True)
class Blend:
    """
    Attributes:
        sharpness: The inverse temperature, a factor on w·c. Stored files have this name.
        popularity: The power of an item's popularity by which its probability is multiplied.
        decay: What each item of a list weighs beside the next.
        growth: A list's vector is the mean of its items' W, times its size to this power.
        short: A list under this size is shorter than nearly all that were tuned on. Its vector and
            its counts shrink, which leaves more to the items' popularity.
        pseudo_count: They shrink as if the list had so many average items more.
        together, nearby, next, own: The weights, beside the softmax's 1, of each kind of counts and
            of the list's own items.
    """

    sharpness: float = 1.0
    popularity: float = 0.0
    decay: float = 1.0
    growth: float = 0.0
    short: float = 0.0
    together: float = 0.0
    nearby: float = 0.0
    next: float = 0.0
    own: float = 0.0
    pseudo_count: float = 0.0

    def rows(self, lists: Histories) -> Csr:
        """Each list's weights on its items."""
        rows, sizes, extra = lists.weights(self.decay), lists.sizes, self.pseudo_count
        if not self.short:
            return rows
        return rows.scaled(np.minimum((1 + extra / self.short) * sizes / (sizes + extra), 1))


@dataclass(frozen=True, eq=False)
class Scoring(Part):
    """What a model of a log holds for ranking, beside its vectors.

    Attributes:
        blend: The fields of `Blend`.
        popularity: How often each item occurred.
        kinds, rows: Those of `COUNTS` that it has, one below another.
        penalty_factor, uses_values: What else was chosen, for a fit that starts from this one.
        is_pruned: Whether the items and counts that rest on one user have been dropped.
    """

    name = "scoring"
    blend: dict[str, float]
    popularity: Array
    kinds: list[str] = field(default_factory=list)
    rows: Csr = NO_COUNTS
    penalty_factor: float | None = None
    uses_values: bool = False
    is_pruned: bool = False

    def check(self) -> None:
        Blend(**self.blend)
        expect(self.popularity, np.float64, None)
        expect(self.rows.indptr, np.int64, len(self.kinds) * len(self.popularity) + 1)
        expect(self.rows.indices, np.int32, int(self.rows.indptr[-1]))
        expect(self.rows.data, np.float32, len(self.rows.indices))

    @classmethod
    def counted(
        cls, lists: Histories, blend: Blend, kinds: Sequence[str], threads: int
    ) -> "Scoring":
        rows = Csr.stacked([NO_COUNTS, *(_counts(lists, kind, threads) for kind in kinds)])
        return cls(dict(vars(blend)), lists.popularity, list(kinds), rows)

    def pruned(self, lists: Histories, items: Array) -> "Scoring":
        """For these `items`, counted again from `lists`, without the pairs of a single user."""
        counts = (_counts(lists, kind, 1, shared_only=True) for kind in self.kinds)
        rows = Csr.stacked([NO_COUNTS, *counts])
        return replace(self, popularity=self.popularity[items], rows=rows, is_pruned=True)

    @cached_property
    def counts(self) -> Mapping[str, Csr]:
        size, rows = len(self.popularity), self.rows
        return {
            kind: rows._replace(indptr=rows.indptr[at * size : (at + 1) * size + 1])
            for at, kind in enumerate(self.kinds)
        }


def _counts(histories: Histories, kind: str, threads: int, shared_only: bool = False) -> Csr:
    """Each item's likeliest partners, with weights that sum to 1."""
    weights, power = None, tuning.COUNTS_POPULARITY_POWER
    if kind == "together":
        # A long list is paired within a window, so its order is made to say nothing.
        reach, (indptr, indices, _) = tuning.TOGETHER_REACH, histories.rows
        places = histories.rows.row_ids + np.random.default_rng(0).random(len(indices)) / 2
        histories = replace(histories, rows=Csr(indptr, indices[places.argsort(kind="stable")]))
        profile = np.ones(2 * reach + 1)
        weights = reciprocal(np.minimum(histories.sizes - 1, 2 * reach))
    elif kind == "nearby":
        profile = window_profile(tuning.NEARBY_WINDOW)
    else:
        profile, power = window_profile(tuning.NEXT_WINDOW, before=0), 0
    counts = histories.by_item(profile, threads, power, tuning.PARTNERS_KEPT, weights)
    if shared_only:
        rows = counts.rows.where(histories.is_shared(counts.rows, profile))
        counts = SparseWeights(rows, counts.shape)
    return counts.rows.scaled(reciprocal(counts.row_sums))


@dataclass(frozen=True, eq=False)
class Ranker:
    """`words` and `contexts` are the items' W and C. `log_prior` is −∞ where C is unknown."""

    words: Array
    contexts: Array
    log_prior: Array
    scoring: Scoring

    @cached_property
    def blend(self) -> Blend:
        return Blend(**self.scoring.blend)

    def vectors(
        self, lists: Histories, threads: int, blend: Blend | None = None, rows: Csr | None = None
    ) -> Array:
        """w for each list."""
        blend = blend or self.blend
        vectors = _core.sparse_product(rows or blend.rows(lists), self._words, threads)
        _core.scale_rows(vectors, lists.sizes ** float(blend.growth), None, threads)
        return vectors

    def offsets(self, is_offered: Array) -> Array:
        """For `top`: which items it may give."""
        padded = np.pad(is_offered, (0, -len(is_offered) % _core.BLOCK_ROWS))
        return np.where(padded, np.float32(0), np.float32(-np.inf))

    def top(
        self,
        lists: Histories,
        count: int,
        exclude_own: bool,
        threads: int,
        offsets: Array | None = None,
        blend: Blend | None = None,
    ) -> tuple[Array, Array]:
        """Each list's best items, or −1 where they run out, and their scores."""
        blend, size = blend or self.blend, len(self.contexts)
        rows, queries = blend.rows(lists), np.ones((len(lists), self.words.shape[1] + 2), "f")
        queries[:, :-2] = blend.sharpness * self.vectors(lists, threads, blend, rows)
        queries[:, -1] = blend.popularity
        mixture = {
            kind: getattr(blend, kind) for kind in self.scoring.kinds if getattr(blend, kind)
        }
        own = 0 if exclude_own else blend.own
        total, counts = 1 + own + sum(mixture.values()), self.scoring.counts
        items = np.empty((len(lists), min(count, size)), np.int32)
        scores = np.empty(items.shape, np.float32)
        terms = [(counts[kind], weight / total) for kind, weight in mixture.items()]
        table = self._panels, self._every_item if offsets is None else offsets, size
        blended = terms, (1 / total, own / total), exclude_own
        _core.top_items(queries, rows, *table, *blended, items, scores, threads)
        return items, scores

    def by_popularity(self) -> "Ranker":
        """The ranker that ignores what is in a list."""
        zeros, counts = np.zeros((len(self.words), 1), np.float32), self.scoring.popularity
        log_prior = np.log(counts, out=np.full(len(counts), -np.inf), where=counts > 0)
        return Ranker(zeros, zeros, log_prior, Scoring({}, counts))

    @cached_property
    def _words(self) -> Array:
        return np.ascontiguousarray(self.words, np.float32)

    @cached_property
    def _every_item(self) -> Array:
        return self.offsets(np.ones(len(self.contexts), bool))

    @cached_property
    def _panels(self) -> Array:
        """The prior and the log of the popularity are two more axes of each item."""
        (size, dim), width = self.contexts.shape, _core.BLOCK_ROWS
        table = np.zeros((size + -size % width, dim + 2), np.float32)
        table[:, dim] = _NO_LOGIT
        table[:size, :dim], table[:size, dim] = self.contexts, np.maximum(self.log_prior, _NO_LOGIT)
        table[:size, -1] = np.log(np.maximum(self.scoring.popularity, 1))
        return table.reshape(-1, width, dim + 2).transpose(0, 2, 1).reshape(-1, width).copy()


def item_words(histories: Histories, users: Array, contexts: Array, threads: int) -> Array:
    """W for the items, such that a list's vector, as `Blend` makes it, is near its user's own.

    At the optimum a user's w is nearly a linear map of its items' C, so that map is all that is
    fitted. It ranks as well as the users' own vectors, and serves new users alike.
    """
    popularity = histories.popularity
    centred = contexts - weighted_mean(contexts, popularity, threads)
    centred *= (np.maximum(popularity, 1) ** -tuning.ITEM_POWER)[:, None]
    basis = np.pad(centred, ((0, 0), (0, 1)), constant_values=1) * (popularity > 0)[:, None]
    means = _core.sparse_product(histories.weights(), basis, threads)
    _core.scale_rows(means, histories.sizes**tuning.LIST_GROWTH, None, threads)
    mapping = ridge_regression(means, users, tuning.ITEM_WORDS_RIDGE, threads)
    return transform(basis, mapping, threads)
