"""Looking keys up, and ranking them by cosine."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from exactvec.support.errors import InputError
from exactvec.support.types import Array

# Scores are made for this many (query, key) pairs at a time: 64 MB of float32.
SCORES_IN_BLOCK = 1 << 24
SUGGESTIONS = 3
DEFAULT_TOPN = 10

Term = str | Array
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
        return unit_rows(self.vectors)

    @cached_property
    def is_zero(self) -> Array:
        return np.logical_not(self.vectors.any(axis=1))

    def row(self, key: str) -> int:
        if not isinstance(key, str) or key not in self.index:
            raise UnknownKeyError(f"the model has no key {key!r:.80}; {self._hint(key)}")
        return self.index[key]

    def solved_row(self, key: str) -> int:
        if self.is_zero[row := self.row(key)]:
            raise InputError(zero_vector_message(key))
        return row

    def solved_rows(self, keys: Sequence[str]) -> Array:
        """−1 for a key that is unknown or has a zero vector."""
        rows = rows_of(keys, self.index)
        return np.where(self.is_zero[rows], -1, rows)

    def query(self, positive: Terms, negative: Terms = ()) -> Query:
        signed = ((1, positive), (-1, negative))
        query = Query([(sign, self._term(t)) for sign, terms in signed for t in _listed(terms)])
        if not query.terms:
            raise InputError("a query needs at least one key")
        if not query.direction(self.unit).any():
            raise InputError("the query's terms add up to zero, so nothing is near it")
        return query

    def nearest(self, queries: Sequence[Query], count: int) -> Iterator[Ranking]:
        """The best keys for each query, other than its own and those with zero vectors."""
        zero_rows = np.flatnonzero(self.is_zero)
        for block in blocks(len(queries), len(self.keys)):
            directions = np.stack([query.direction(self.unit) for query in queries[block]])
            for query, scores in zip(queries[block], directions @ self.unit.T, strict=True):
                np.clip(scores, -1, 1, out=scores)
                scores[zero_rows] = scores[query.rows] = -np.inf
                yield [(self.keys[row], float(scores[row])) for row in top_rows(scores, count)]

    def _term(self, term: Term) -> int | Array:
        if np.ndim(term) == 0:
            return self.solved_row(term)  # type: ignore[arg-type]
        vector, dim = np.asarray(term), self.vectors.shape[1]
        if (
            vector.shape != (dim,)
            or vector.dtype.kind not in "iuf"
            or not np.isfinite(vector).all()
        ):
            raise InputError(f"a query is made of keys, or of vectors of {dim} finite numbers")
        return vector.astype(np.float64)

    def _hint(self, key: object) -> str:
        """A bare id may stand for a bipartite graph's user:7, and a number for the key '7'."""
        text = str(key)
        near = [known for known in self.keys if known == text or known.endswith(f":{text}")]
        if isinstance(key, str) and not near:
            folded = folded_index(self.keys)
            spellings = difflib.get_close_matches(key.casefold(), folded, SUGGESTIONS, cutoff=0.7)
            near = [self.keys[folded[spelling]] for spelling in spellings]
        if near:
            return f"did you mean {' or '.join(map(repr, near[:SUGGESTIONS]))}?"
        return f"its keys are text like {self.keys[0]!r:.40}"


def is_batch(positive: Any) -> bool:
    """A list of lists, or the rows of a matrix."""
    if isinstance(positive, np.ndarray):
        return positive.ndim == 2
    is_list = isinstance(positive, list | tuple) and len(positive) > 0
    return is_list and all(isinstance(terms, list | tuple) for terms in positive)


def zero_vector_message(key: str) -> str:
    return f"{key!r:.80} has a zero vector: it was in no pair, so it was left out of the fit"


def index_of(keys: Sequence[str]) -> dict[str, int]:
    return dict(zip(keys, range(len(keys)), strict=True))


def folded_index(keys: Sequence[str]) -> dict[str, int]:
    """Each key without its letter case, and the row of its first, most frequent, spelling."""
    return {keys[row].casefold(): row for row in reversed(range(len(keys)))}


def rows_of(keys: Sequence[str], index: Mapping[str, int]) -> Array:
    """−1 for a key that is not there."""
    return np.array([index.get(key, -1) for key in keys], np.int64)


def unit_rows(vectors: Array) -> Array:
    """A zero vector stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors, dtype=np.float64))
    dtype = np.result_type(vectors, np.float32)
    return vectors / np.where(lengths > 0, lengths, 1).astype(dtype)[..., None]


def top_rows(scores: Array, count: int) -> Array:
    """The rows of the highest scores above −inf, best first. Ties go to the earlier row."""
    least = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
    rows = np.flatnonzero((scores >= least) & (scores > -np.inf))
    return rows[np.argsort(-scores[rows], kind="stable")[:count]]


def blocks(queries: int, candidates: int) -> list[slice]:
    size = max(SCORES_IN_BLOCK // candidates, 1)
    return [slice(start, min(start + size, queries)) for start in range(0, queries, size)]


def _listed(terms: Any) -> list[Term]:
    """None is no term, as in gensim. A list of floats is one vector."""
    if terms is None:
        return []
    if isinstance(terms, str) or not np.iterable(terms):
        return [terms]
    items = list(terms)
    is_array = isinstance(terms, np.ndarray) and terms.ndim == 1 and terms.dtype.kind in "iuf"
    all_floats = bool(items) and all(isinstance(item, float | np.floating) for item in items)
    return [np.array(items)] if is_array or all_floats else items
