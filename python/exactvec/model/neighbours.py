"""Looking keys up, and ranking them by cosine."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, cast

import numpy as np

from exactvec import _core
from exactvec.support.errors import InputError
from exactvec.support.resources import query_threads
from exactvec.support.types import Array

# Scores are made for this many (query, key) pairs at a time: 64 MB of float32.
SCORES_IN_BLOCK = 1 << 24
SUGGESTIONS = 3
DEFAULT_TOPN = 10

Key = str | int
Term = Key | Array
Terms = Term | Sequence[Term] | Sequence[float] | None
Ranking = list[tuple[str, float]]


class UnknownKeyError(InputError, KeyError):
    """The model has no such key. Either `except KeyError` or `except ValueError` catches it."""

    __str__ = InputError.__str__


@dataclass(frozen=True)
class Query:
    """A signed sum. As in gensim, a key's row adds its unit vector, and a vector adds itself."""

    terms: list[tuple[int, int | Array]]

    @property
    def rows(self) -> list[int]:
        return [term for _, term in self.terms if isinstance(term, int)]

    def direction(self, unit: Array) -> Array:
        sign, first = self.terms[0]
        if len(self.terms) == 1 and sign > 0 and isinstance(first, int):
            return cast(Array, unit[first])
        parts = (sign * (unit[t] if isinstance(t, int) else t) for sign, t in self.terms)
        return unit_rows(np.sum(list(parts), axis=0)).astype(unit.dtype)


class Space:
    """One side of a model: keys, and a vector for each."""

    def __init__(self, keys: list[str], vectors: Array) -> None:
        self.keys, self.vectors = keys, vectors

    @cached_property
    def index(self) -> dict[str, int]:
        return index_of(self.keys)

    @cached_property
    def unit(self) -> Array:
        return np.ascontiguousarray(unit_rows(self.vectors))

    @cached_property
    def folded_index(self) -> dict[str, int]:
        """Each key without its letter case, and the row of its first, most frequent, spelling."""
        rows = range(len(self.keys) - 1, -1, -1)
        return dict(zip(map(str.casefold, reversed(self.keys)), rows, strict=True))

    @cached_property
    def is_zero(self) -> Array:
        return np.logical_not(self.vectors.any(axis=1))

    def row(self, key: Key) -> int:
        if not isinstance(key := as_key(key), str) or key not in self.index:
            raise UnknownKeyError(f"the model has no key {key!r:.80}; {self._hint(key)}")
        return self.index[key]

    def solved_row(self, key: Key) -> int:
        if self.is_zero[row := self.row(key)]:
            raise InputError(zero_vector_message(key))
        return row

    def solved_rows(self, keys: Sequence[str]) -> Array:
        """−1 for a key that is unknown or has a zero vector."""
        rows = rows_of(keys, self.index)
        return np.where(self.is_zero[rows], -1, rows)

    def query(self, positive: Terms, negative: Terms = ()) -> Query:
        if isinstance(positive, str) and not _listed(negative):
            return Query([(1, self.solved_row(positive))])
        signed = ((1, positive), (-1, negative))
        query = Query([(sign, self._term(t)) for sign, terms in signed for t in _listed(terms)])
        if not query.terms:
            raise InputError("a query needs at least one key")
        if (len(query.terms) > 1 or not query.rows) and not query.direction(self.unit).any():
            raise InputError("the query's terms add up to zero, so nothing is near it")
        return query

    def nearest(self, queries: Sequence[Query], count: int) -> list[Ranking]:
        """The best keys for each query, other than its own and those with zero vectors."""
        if not queries:
            return []
        own = [query.rows for query in queries]
        width, keys = max(map(len, own)) or 1, self.keys
        excluded = np.array([rows + [-1] * (width - len(rows)) for rows in own], np.int32)
        directions = np.array([query.direction(self.unit) for query in queries])
        found, cosines = _core.nearest(
            directions, self.unit, self.is_zero, excluded, min(count, len(keys)), query_threads()
        )
        return [
            [(keys[row], cosine) for row, cosine in zip(*ranking, strict=True) if row >= 0]
            for ranking in zip(found.tolist(), cosines.tolist(), strict=True)
        ]

    def _term(self, term: Term) -> int | Array:
        if isinstance(term, str) or np.ndim(term) == 0:
            return self.solved_row(term)  # type: ignore[arg-type]
        vector, dim = np.asarray(term), self.vectors.shape[1]
        is_numeric = vector.dtype.kind in "iuf"
        if vector.shape != (dim,) or not is_numeric or not np.isfinite(vector).all():
            raise InputError(f"a query is made of keys, or of vectors of {dim} finite numbers")
        return vector.astype(np.float64)

    def _hint(self, key: object) -> str:
        """A bare id may stand for a bipartite graph's user:7."""
        suffix = f":{key}"
        near = [known for known in self.keys if known.endswith(suffix)]
        if isinstance(key, str) and not near:
            folded = self.folded_index
            spellings = difflib.get_close_matches(key.casefold(), folded, SUGGESTIONS, cutoff=0.7)
            near = [self.keys[folded[spelling]] for spelling in spellings]
        if near:
            return f"did you mean {' or '.join(map(repr, near[:SUGGESTIONS]))}?"
        return f"its keys are text like {self.keys[0]!r:.40}"


def as_key(key: Any) -> Any:
    """An integer id stands for its digits, as it did in training."""
    return str(key) if type(key) not in (str, bool) and isinstance(key, Integral) else key


def is_batch(positive: Any) -> bool:
    """A list of lists, or the rows of a matrix."""
    if isinstance(positive, np.ndarray):
        return positive.ndim == 2
    is_list = isinstance(positive, list | tuple) and len(positive) > 0
    return is_list and all(isinstance(terms, list | tuple) for terms in positive)


def zero_vector_message(key: Key) -> str:
    return f"{key!r:.80} has a zero vector: it was in no pair, so it was left out of the fit"


def index_of(keys: Sequence[str]) -> dict[str, int]:
    return dict(zip(keys, range(len(keys)), strict=True))


def rows_of(keys: Sequence[str], index: Mapping[str, int]) -> Array:
    """−1 for a key that is not there."""
    return np.array([index.get(key, -1) for key in keys], np.int64)


def unit_rows(vectors: Array) -> Array:
    """A zero vector stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors, dtype=np.float64))
    dtype = np.result_type(vectors, np.float32)
    return vectors / np.where(lengths > 0, lengths, 1).astype(dtype)[..., None]


def blocks(queries: int, candidates: int) -> list[slice]:
    size = max(SCORES_IN_BLOCK // candidates, 1)
    return [slice(start, min(start + size, queries)) for start in range(0, queries, size)]


def _listed(terms: Any) -> list[Term]:
    """None is no term, as in gensim. A list of floats is one vector."""
    if terms is None or (isinstance(terms, tuple) and not terms):
        return []
    if isinstance(terms, str) or not np.iterable(terms):
        return [terms]
    items = list(terms)
    is_array = isinstance(terms, np.ndarray) and terms.ndim == 1 and terms.dtype.kind in "iuf"
    all_floats = bool(items) and all(isinstance(item, float | np.floating) for item in items)
    return [np.array(items)] if is_array or all_floats else items
