"""Recommendations for users and for lists of items, by their names."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from exactvec.model.conditional import Conditional
from exactvec.model.embedding import no_users
from exactvec.model.neighbours import Space, UnknownKeyError, index_of, rows_of
from exactvec.recommend.histories import Histories
from exactvec.recommend.ranker import Ranker, Scoring
from exactvec.storage.users import AbsentUsers
from exactvec.support.errors import InputError, check_whole, option
from exactvec.support.resources import query_threads, resolve_threads
from exactvec.support.types import Array
from exactvec.tables.cells import key_text

# So many recommendations are made at a time, which bounds the memory of a long batch.
BATCH_ENTRIES = 1 << 17


class Recommendations(list[tuple[str, float]]):
    """A list of (item, score), the best first.

    Attributes:
        unknown_items: How many of the items that were given the model does not have.
        by_popularity: Whether it knew none, so that these are just the most popular.
    """

    unknown_items = 0
    by_popularity = False


@dataclass(frozen=True, eq=False)
class Recommender:
    """
    Attributes:
        histories: None if the model has no users, or was opened without them.
        repeats: Whether people return to items.
    """

    items: Space
    ranker: Ranker
    histories: Histories | None
    repeats: bool
    absent_users: AbsentUsers | None = None

    @classmethod
    def of_softmax(cls, items: Space, fitted: Conditional) -> "Recommender":
        """For a model that is not of a log. It ranks by its softmax alone."""
        if fitted.contexts.keys[: (size := len(items.keys))] != items.keys:
            raise InputError(
                "this model's contexts are not its keys, so it has no items to recommend; "
                "train on the log as kind interactions"
            )
        scoring = Scoring({}, fitted.definition.column_sums[:size])
        ranker = Ranker(
            fitted.words, fitted.contexts.vectors[:size], fitted.log_prior[:size], scoring
        )
        return cls(items, ranker, None, False)

    def recommend(self, users: Any, items: Any, **options: Any) -> Any:
        """As `Embedding.recommend`."""
        if (users is None) == (items is None):
            raise InputError("give either users, or items= for someone the model does not know")
        if users is not None:
            is_batch = not _is_key(users)
            lists = self.lists_of_users(_keys(users if is_batch else [users], "users"))
            results = list(self.each(lists, **options))
        else:
            given = [items] if _is_key(items) else _listed(items, "items")
            is_batch = not _is_key(given[0]) if given else getattr(items, "ndim", 1) > 1
            queries = [_keys(each, "items") for each in (given if is_batch else [given])]
            results = self.for_items(queries, **options)
            if note := unknown_note(results):
                warnings.warn(note, stacklevel=3)
        return results if is_batch else results[0]

    def for_items(self, queries: Sequence[Sequence[str]], **options: Any) -> list[Recommendations]:
        lists = self.lists_of_items(queries)
        results = list(self.each(lists, **options))
        for result, query, known in zip(results, queries, lists.sizes.tolist(), strict=True):
            result.unknown_items = len(query) - known
        return results

    @property
    def users(self) -> Histories:
        if self.absent_users:
            raise InputError(
                f"{self.absent_users.reason}; "
                f"without it, give what someone has, with {option('items')}"
            )
        if self.histories is None:
            raise no_users()
        return self.histories

    @cached_property
    def user_index(self) -> dict[str, int]:
        return index_of(self.users.users)

    def lists_of_users(self, names: Sequence[str]) -> Histories:
        rows = rows_of(names, self.user_index)
        if len(rows) and rows.min() < 0:
            raise UnknownKeyError(
                f"the model has no user {names[int(rows.argmin())]!r:.60}; its users are like "
                f"{self.users.users[0]!r:.40}. For someone new, give {option('items')}"
            )
        return self.users.take(rows)

    def lists_of_items(self, queries: Sequence[Sequence[str]]) -> Histories:
        """Without the items that are unknown."""
        rows = rows_of([item for query in queries for item in query], self.items.index)
        sizes = np.array(list(map(len, queries)), np.int64)
        return Histories.of_known(sizes, rows, len(self.items.keys))

    def each(self, lists: Histories, topn: int, **options: Any) -> Iterator[Recommendations]:
        sizes = iter(lists.sizes.tolist())
        for items, scores in self.batches(lists, topn, **options):
            offered = (items >= 0).sum(axis=1).tolist()
            rows = self._names[items].tolist(), scores.tolist(), offered, sizes
            for names, values, count, size in zip(*rows, strict=False):
                result = Recommendations(zip(names[:count], values, strict=False))
                if not size:
                    result.by_popularity = True
                yield result

    def batches(
        self,
        lists: Histories,
        topn: int,
        exclude_seen: bool | None = None,
        allowed: Any = None,
        banned: Any = None,
        threads: int | None = None,
        ranker: Ranker | None = None,
    ) -> Iterator[tuple[Array, Array]]:
        """Items and scores, as `Ranker.top` gives them. An empty list gets the most popular."""
        check_whole("topn", topn, 1)
        exclude = not self.repeats if exclude_seen is None else bool(exclude_seen)
        options = (
            topn,
            exclude,
            query_threads() if threads is None else resolve_threads(threads),
            self._offsets(allowed, banned),
        )
        step = max(BATCH_ENTRIES // min(topn, len(self.items.keys)), 1)
        for first in range(0, len(lists), step):
            batch = (
                replace(lists, rows=lists.rows.take(slice(first, first + step)))
                if len(lists) > step
                else lists
            )
            items, scores = (ranker or self.ranker).top(batch, *options)
            if len(empty := (batch.sizes == 0).nonzero()[0]):
                items[empty], scores[empty] = self.popular.top(batch.take(empty[:1]), *options)
            yield items, scores

    @cached_property
    def popular(self) -> Ranker:
        return self.ranker.by_popularity()

    @cached_property
    def _names(self) -> Array:
        return np.array(self.items.keys, object)

    def _offsets(self, allowed: Any, banned: Any) -> Array | None:
        if allowed is None and banned is None:
            return None
        is_offered = np.full(len(self.items.keys), allowed is None)
        for name, keys, value in ("allowed", allowed, True), ("banned", banned, False):
            if keys is not None:
                names = _keys([keys] if _is_key(keys) else keys, name)
                rows = rows_of(names, self.items.index)
                if value and names and rows.max() < 0:
                    raise InputError(
                        f"the model has none of the allowed items, such as {names[0]!r:.40}; "
                        f"its own are like {self.items.keys[0]!r:.40}"
                    )
                is_offered[rows[rows >= 0]] = value
        return self.ranker.offsets(is_offered)


def unknown_note(results: Sequence[Recommendations]) -> str:
    unknown = sum(result.unknown_items for result in results)
    popular = sum(result.by_popularity for result in results)
    verb = "are" if popular > 1 else "is"
    which = "the result is" if len(results) == 1 else f"{popular:,} of the results {verb}"
    notes = [
        f"{unknown:,} unknown item{'s were' if unknown > 1 else ' was'} passed over"
        * bool(unknown),
        f"with no known item, {which} by popularity" * bool(popular),
    ]
    return "; ".join(filter(None, notes))


def _is_key(value: object) -> bool:
    return isinstance(value, str) or not np.iterable(value)


def _listed(values: Any, name: str) -> list[Any]:
    if _is_key(values) or isinstance(values, Mapping | bytes) or hasattr(values, "columns"):
        raise InputError(f"{name} must be keys, or lists of them alike; got {values!r:.60}")
    if isinstance(values, Set):
        return sorted(values, key=str)
    return list(values.tolist() if hasattr(values, "tolist") else values)


def _keys(values: Iterable[Any], name: str) -> list[str]:
    keys = _listed(values, name)
    if set(map(type, keys)) <= {str}:
        return keys
    if not all(map(_is_key, keys)):
        raise InputError(f"{name} must be keys, or lists of them alike; got {keys!r:.60}")
    return [key_text(key) or "" for key in keys]
