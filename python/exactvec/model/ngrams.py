"""The character n-grams of words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from exactvec import _core, tuning
from exactvec.support.csr import Csr
from exactvec.support.types import Array

# These are part of the stored format. The marks of a word's two ends are past Unicode's range.
START, END = 0x110000, 0x110001
CHARACTER_BITS = 21
MOST_CHARACTERS = 48
# From here on, as in Chinese, Japanese and Korean, one character says as much as three letters.
FIRST_WIDE = 0x2E80


@dataclass(frozen=True)
class Ngrams:
    """A trie of n-grams.

    Attributes:
        codes: One for each n-gram, ascending, so no two collide. The low bits are its last
            character, and the others are 1 + the place of the n-gram before that, or 0.
        scales: How much each counts. One at zero serves only as the stem of longer ones.
    """

    codes: Array
    scales: Array

    @classmethod
    def of(cls, words: Sequence[str]) -> "Ngrams":
        """Collect the n-grams that recur or, if there are few, all of them, shortest first."""
        characters, codes, scales = _characters(words), [], []
        firsts, places, known = np.arange(len(characters)), np.full(len(characters), -1), 0
        for size, (opening, inner, closing) in enumerate(tuning.NGRAM_SCALES, 1):
            first, last = characters[firsts], characters[firsts + size - 1]
            scale = np.select([first == START, last == END], [opening, closing], inner)
            scale = np.maximum(scale, tuning.WIDE_NGRAM_SCALE * (_is_wide(first) | _is_wide(last)))
            if size == len(tuning.NGRAM_SCALES):  # Nothing longer will need the others as its stem.
                firsts, last, places, scale = (x[scale > 0] for x in (firsts, last, places, scale))
            distinct, numbers, counts = np.unique(
                (places + 1) << CHARACTER_BITS | last, return_inverse=True, return_counts=True
            )
            is_kept = counts >= (1 if len(distinct) <= tuning.FEW_NGRAMS else 2)
            is_kept[np.argsort(-counts, kind="stable")[tuning.MOST_NGRAMS_PER_LENGTH :]] = False
            by_number = np.empty(len(distinct), np.float32)
            by_number[numbers] = scale
            codes.append(distinct[is_kept])
            scales.append(by_number[is_kept])
            goes_on = is_kept[numbers] & (last != END)
            firsts, places = firsts[goes_on], (known + is_kept.cumsum() - 1)[numbers[goes_on]]
            known += len(codes[-1])
        return cls(np.concatenate(codes), np.concatenate(scales))

    def features(self, words: Sequence[str], threads: int) -> Csr:
        """A row for each word: its n-grams' scales, divided by √(its characters)."""
        return self.trie.features(spellings(words), np.empty, threads)

    @cached_property
    def trie(self) -> _core.NgramTrie:
        return _core.NgramTrie(self.codes, self.scales)

    @cached_property
    def is_telling(self) -> Array:
        """Whether each n-gram has three characters, with the marks, or a wide one."""
        singles = self.codes.searchsorted(1 << CHARACTER_BITS)
        is_wide = _is_wide(self.codes % (1 << CHARACTER_BITS))
        stems = np.minimum(self.codes >> CHARACTER_BITS, singles + 1)
        return is_wide | np.concatenate([[False], is_wide[:singles], [True]])[stems]


def spellings(words: Sequence[str]) -> list[str]:
    return [word[:MOST_CHARACTERS].lower() for word in words]


def _characters(words: Sequence[str]) -> Array:
    """The code points of all the words, with each word between START and END."""
    spelled = spellings(words)
    text = f" {'  '.join(spelled)} ".encode("utf-32-le", "surrogatepass")
    sizes = np.array([len(spelling) + 2 for spelling in spelled])
    characters, ends = np.frombuffer(text, "<i4").copy(), sizes.cumsum()
    characters[ends - sizes], characters[ends - 1] = START, END
    return characters


def _is_wide(characters: Array) -> Array:
    return (characters >= FIRST_WIDE) & (characters < START)
