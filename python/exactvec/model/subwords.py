"""Vectors from spelling: a regression of the fitted vectors on their keys' character n-grams."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.dense import add_to, normalise_rows, squared_lengths
from exactvec.linalg.ridge import Ridge
from exactvec.linalg.sparse import TwoSided
from exactvec.model.ngrams import Ngrams, spellings
from exactvec.storage.parts import Part, expect
from exactvec.support.resources import Resources
from exactvec.support.types import Array

KEYS_AT_ONCE = 1 << 15


@dataclass(frozen=True, eq=False)
class Subwords(Part):
    """The regression's coefficients, which give any word a vector from its n-grams.

    Attributes:
        codes: As in `Ngrams`.
        effects: What each n-gram adds to a key's direction, before division by √(its characters).
        centre: The keys' mean direction. An inferred vector lacks it, or all would be alike.
        share: How much of that direction is added to a key's fitted one.
        length: The length of an inferred vector.
    """

    name = "subwords"
    codes: Array
    effects: Array
    centre: Array
    share: float
    length: float

    def check(self) -> None:
        expect(self.codes, np.int64, None)
        expect(self.centre, np.float32, None)
        expect(self.effects, np.float16, len(self.codes), len(self.centre))

    def __reduce__(self) -> tuple[Any, ...]:
        """Leaves out the cached trie, which lives in the core and cannot be pickled."""
        return Subwords, (self.codes, self.effects, self.centre, self.share, self.length)

    def infer(self, words: Sequence[str], threads: int = 1) -> Array:
        """Zeros for a word that has no known n-gram that is long enough to tell anything."""
        return self.infer_and_count(words, threads)[0]

    def infer_and_count(self, words: Sequence[str], threads: int) -> tuple[Array, int]:
        """`infer`, and how many words it left at zero."""
        trie, is_telling = self._ngrams.trie, self._ngrams.is_telling
        return trie.infer(spellings(words), self._effects, is_telling, self.length, threads)

    def blend(self, keys: Sequence[str], vectors: Array, threads: int) -> None:
        """Turn each vector towards its key's spelling, in place. Its length stays."""
        for first in range(0, len(keys) if self.share else 0, KEYS_AT_ONCE):
            rows = slice(first, first + KEYS_AT_ONCE)
            features, own = self._ngrams.features(keys[rows], threads), vectors[rows]
            spelled = _core.sparse_product(features, self._effects, threads)
            _core.scale_rows(spelled, np.full(len(own), self.share), -self.centre, threads)
            lengths = np.sqrt(squared_lengths(own, threads))
            add_to(normalise_rows(own, threads), spelled.astype(own.dtype, copy=False), threads)
            _core.scale_rows(normalise_rows(own, threads), lengths, None, threads)

    @cached_property
    def _effects(self) -> Array:
        """With a spare row, since there may be no n-gram."""
        effects = np.zeros((len(self.codes) + 1, len(self.centre)), np.float32)
        effects[:-1] = self.effects
        return effects

    @cached_property
    def _ngrams(self) -> Ngrams:
        return Ngrams(self.codes, (squared_lengths(self._effects, 1)[:-1] > 0).astype(np.float32))


def add_subwords(
    keys: Sequence[str], observations: Array, versions: Sequence[Array], threads: int
) -> Subwords:
    """Learn from the first of `versions`, the keys' vectors. Each is then blended in place.

    The weight falls to zero where spelling does not predict the vectors of held-out keys.
    """
    rows = np.argsort(-observations, kind="stable")[: tuning.MOST_SPELLING_KEYS]
    rows = rows[observations[rows] > 0]
    ngrams = Ngrams.of(words := [keys[row] for row in rows.tolist()])
    size, weights = len(ngrams.codes), observations[rows]
    rounds = size * versions[0].shape[1] > tuning.WHOLE_MEMORY_NUMBERS
    features = TwoSided(
        ngrams.features(words, threads), max(size, 1), Resources(threads), rounds=rounds
    )
    weights = weights / (weights + tuning.HALF_TRUSTED_OBSERVATIONS)
    ridge = Ridge(features, weights, tuning.SPELLING_RIDGE)

    agreement = ridge.agreement(normalise_rows(versions[0][rows], threads))
    weight = tuning.SUBWORD_WEIGHT * float(np.clip(agreement / tuning.FULL_AGREEMENT, 0, 1))
    length = float(np.median(np.sqrt(squared_lengths(versions[0], threads)[rows])))
    for vectors in reversed(versions if weight else versions[:1]):
        centre, effects = ridge.solve(normalise_rows(vectors[rows], threads))
        _core.scale_rows(effects := effects[:size], ngrams.scales.astype(float), None, threads)
        effects = effects.astype(np.float16)
        subwords = Subwords(ngrams.codes, effects, centre, weight, length)
        subwords.blend(keys, vectors, threads)
    return replace(subwords)  # Without the table that blending made.
