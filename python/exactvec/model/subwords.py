"""Vectors from spelling: a regression of the fitted vectors on their keys' character n-grams."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.dense import squared_lengths
from exactvec.linalg.ridge import Ridge
from exactvec.model.neighbours import unit_rows
from exactvec.support.parts import Part
from exactvec.support.types import Array, SparseRows

# These four are part of the stored format. The marks of a key's two ends are past Unicode's range.
START, END = 0x110000, 0x110001
CHARACTER_BITS = 21
MOST_CHARACTERS = 48
# From here on, as in Chinese, Japanese and Korean, one character says as much as three letters.
FIRST_WIDE = 0x2E80
KEYS_AT_ONCE = 1 << 15


@dataclass(frozen=True, eq=False)
class Subwords(Part):
    """
    Attributes:
        codes: One for each n-gram, ascending, so no two collide. The low bits are its last
            character, and the others are 1 + the place of the n-gram before that, or 0.
        effects: What each n-gram adds to a key's direction, before division by √(its characters).
        centre: The keys' mean direction. An inferred vector lacks it, or all would be alike.
        share: How much of that direction is added to a key's fitted one.
        length: That of an inferred vector.
    """

    name = "subwords"
    codes: Array
    effects: Array
    centre: Array
    share: float
    length: float

    def __post_init__(self) -> None:
        self.expect(self.codes, np.int64, None)
        self.expect(self.centre, np.float32, None)
        self.expect(self.effects, np.float16, len(self.codes), len(self.centre))

    def infer(self, words: Sequence[str], threads: int = 1) -> Array:
        """Zeros for a word that has no known n-gram."""
        vectors = np.empty((len(words), len(self.centre)), np.float32)
        for rows, directions, is_known in self._directions(words, threads):
            vectors[rows] = unit_rows(directions) * (self.length * is_known)[:, None]
        return vectors

    def blend(self, keys: Sequence[str], vectors: Array, threads: int) -> None:
        """Turn each vector towards its key's spelling, in place. Its length stays."""
        for rows, directions, _ in self._directions(keys, threads) if self.share else ():
            turned = unit_rows(unit_rows(vectors[rows]) + self.share * (directions + self.centre))
            vectors[rows] = turned * np.sqrt(squared_lengths(vectors[rows], threads))[:, None]

    def _directions(
        self, keys: Sequence[str], threads: int
    ) -> Iterator[tuple[slice, Array, Array]]:
        for first in range(0, len(keys), KEYS_AT_ONCE):
            rows = slice(first, first + KEYS_AT_ONCE)
            (starts, columns, values), is_known = _features(keys[rows], partial(_find, self.codes))
            used, columns = np.unique(columns, return_inverse=True)
            effects = np.zeros((len(used) + 1, len(self.centre)), np.float32)
            effects[:-1] = self.effects[used]
            sums = _core.sparse_product(
                (starts, columns.astype(np.int32), values), effects, threads
            )
            yield rows, sums, is_known


def add_subwords(
    keys: Sequence[str], observations: Array, versions: Sequence[Array], threads: int
) -> Subwords:
    """Learn from the first of `versions`, the keys' vectors. Each is then blended in place.

    The share falls to zero where spelling does not predict the vectors of held-out keys.
    """
    rows = np.argsort(-observations, kind="stable")[: tuning.MOST_SPELLING_KEYS]
    rows, learner = rows[observations[rows] > 0], _Learner()
    starts, columns, values = _features([keys[row] for row in rows.tolist()], learner.find)[0]
    codes, scales = learner.codes, learner.scales
    values *= scales[columns]
    weights = observations[rows] / (observations[rows] + tuning.HALF_TRUSTED_OBSERVATIONS)
    ridge = Ridge(
        (starts, columns, values), max(len(codes), 1), weights, tuning.SPELLING_RIDGE, threads
    )

    agreement = ridge.agreement(unit_rows(versions[0][rows]))
    share = tuning.SPELLING_SHARE * float(np.clip(agreement / tuning.FULL_AGREEMENT, 0, 1))
    length = float(np.median(np.sqrt(squared_lengths(versions[0], threads)[rows])))
    for vectors in reversed(versions if share else versions[:1]):
        centre, effects = ridge.solve(unit_rows(vectors[rows]), np.float16)
        effects = effects[: len(codes)]
        effects *= scales[:, None]
        subwords = Subwords(codes, effects, centre, share, length)
        subwords.blend(keys, vectors, threads)
    return subwords


# Takes n-grams' codes and their scales, and gives the place of each, or −1.
_Finder = Callable[[Array, Array], Array]


class _Learner:
    """Keeps the n-grams that recur or, if there are few, all of them; a length at a time."""

    def __init__(self) -> None:
        self.codes, self.scales = np.empty(0, np.int64), np.empty(0, np.float32)

    def find(self, codes: Array, scales: Array) -> Array:
        distinct, counts = np.unique(codes, return_counts=True)
        least = 1 if len(distinct) <= tuning.FEW_NGRAMS else 2
        commonest = np.argsort(-counts, kind="stable")[: tuning.MOST_NGRAMS_A_LENGTH]
        self.codes = np.concatenate(
            [self.codes, np.sort(distinct[commonest[counts[commonest] >= least]])]
        )
        places = _find(self.codes, codes, scales)
        self.scales = np.pad(self.scales, (0, len(self.codes) - len(self.scales)))
        self.scales[places[places >= 0]] = scales[places >= 0]
        return places


def _find(known: Array, codes: Array, scales: Array) -> Array:
    places = known.searchsorted(codes)
    return (
        np.where(known.take(places, mode="clip") == codes, places, -1) if len(known) else places - 1
    )


def _features(keys: Sequence[str], find: _Finder) -> tuple[SparseRows, Array]:
    """A row of n-grams for each key, and whether any of them is long enough to tell anything."""
    spellings = [key[:MOST_CHARACTERS].lower() for key in keys]
    sizes = np.array([len(spelling) + 2 for spelling in spellings])
    text = f" {'  '.join(spellings)} ".encode("utf-32-le", "surrogatepass")
    characters, ends = np.frombuffer(text, "<i4").copy(), sizes.cumsum()
    characters[ends - sizes], characters[ends - 1] = START, END
    owners = np.arange(len(keys), dtype=np.int32).repeat(sizes)

    entries, is_known = [], np.zeros(len(keys), bool)
    firsts, places = np.arange(len(characters), dtype=np.int32), np.full(len(characters), -1)
    for size, (opening, inner, closing) in enumerate(tuning.NGRAM_SCALES, 1):
        first, last = characters[firsts], characters[firsts + size - 1]
        scales = np.select([first == START, last == END], [opening, closing], inner).astype("f")
        is_wide = ((first >= FIRST_WIDE) & (first < START)) | (
            (last >= FIRST_WIDE) & (last < START)
        )
        scales[is_wide] = np.maximum(scales[is_wide], tuning.WIDE_NGRAM_SCALE)
        if size == len(tuning.NGRAM_SCALES):  # Nothing longer will need the others as its stem.
            kept = scales > 0
            firsts, last, places = firsts[kept], last[kept], places[kept]
            scales, is_wide = scales[kept], is_wide[kept]
        places = find((places + 1) << CHARACTER_BITS | last, scales)
        used, goes_on = (places >= 0) & (scales > 0), (places >= 0) & (last != END)
        entries.append(owners[firsts[used]].astype(np.int64) << 32 | places[used])
        is_known[owners[firsts[used & (is_wide | (size > 2))]]] = True
        firsts, places = firsts[goes_on], places[goes_on]

    merged = np.concatenate(entries)
    del entries
    merged.sort()
    merged = merged[np.diff(merged, prepend=-1) > 0]
    starts = merged.searchsorted(np.arange(len(keys) + 1) << 32)
    values = (np.maximum(sizes - 2, 1) ** -0.5).astype(np.float32).repeat(np.diff(starts))
    return (starts, merged.astype(np.int32), values), is_known
