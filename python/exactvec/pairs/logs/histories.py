"""Lists of items: what each user has, or what each session holds."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.dense import reciprocal
from exactvec.matrices.weights import SparseWeights
from exactvec.support.parts import Part
from exactvec.support.resources import check_fits
from exactvec.support.types import Array, SparseRows


@dataclass(frozen=True, eq=False)
class Histories(Part):
    """
    Attributes:
        starts, members: List k is the items `members[starts[k] : starts[k + 1]]`, oldest first.
        items: How many items there are.
        users: The names of the first lists. Any others are users' earlier sessions.
        is_ordered: Whether the order in a list means anything.
        strengths: For each member, from 0.5 to 1.5, by the rank of its value within its list.
    """

    name = "histories"
    starts: Array
    members: Array
    items: int
    users: list[str]
    is_ordered: bool = True
    strengths: Array | None = None

    def __post_init__(self) -> None:
        starts, members = self.starts, self.members
        self.expect(starts, np.int64, None)
        self.expect(members, np.int32, None)
        if self.strengths is not None:
            self.expect(self.strengths, np.float32, len(members))
        if starts[0] or starts[-1] != len(members) or self.sizes.min(initial=0) < 0:
            raise ValueError("its lists do not follow one another")
        if len(self.users) > len(self):
            raise ValueError("it has more users than lists")
        if not 0 <= members.min(initial=0) <= members.max(initial=0) < self.items:
            raise ValueError("its lists hold items that are not there")

    @classmethod
    def of_sizes(cls, sizes: Array, members: Array, items: int) -> "Histories":
        return cls(starts_of(sizes), members.astype(np.int32, copy=False), items, [])

    @classmethod
    def of_known(cls, sizes: Array, members: Array, items: int) -> "Histories":
        """Without the members that are negative, which stand for unknown items."""
        return cls.of_sizes(sizes, np.maximum(members, 0), items).where(members >= 0)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def sizes(self) -> Array:
        return np.diff(self.starts)

    @property
    def owners(self) -> Array:
        return np.arange(len(self), dtype=np.int32).repeat(self.sizes)

    @property
    def popularity(self) -> Array:
        return np.bincount(self.members, minlength=self.items).astype(float)

    def take(self, lists: Array) -> "Histories":
        return self.runs(self.starts[lists], self.starts[lists + 1])

    def runs(self, firsts: Array, stops: Array) -> "Histories":
        """A list for each of these runs of the members."""
        starts = starts_of(stops - firsts)
        return self._with(
            starts, (firsts - starts[:-1]).repeat(stops - firsts) + np.arange(starts[-1])
        )

    def where(self, is_kept: Array) -> "Histories":
        """The same lists, with these members only."""
        return self._with(starts_of(is_kept)[self.starts], is_kept)

    def frequent(self, min_count: int) -> "Histories":
        """What is fitted. A rarer item is in the lists only if its features will place it."""
        is_kept = (self.popularity >= min_count)[self.members]
        return self if is_kept.all() else replace(self.where(is_kept), users=self.users)

    def prefixes(self) -> tuple["Histories", "Histories"]:
        """Each beginning of each list, and the item that came next."""
        firsts = self.starts[:-1].repeat(self.sizes)
        nexts = np.flatnonzero(np.arange(len(firsts)) > firsts)
        firsts = np.maximum(firsts[nexts], nexts - tuning.LONGEST_PREFIX)
        return self.runs(firsts, nexts), self.runs(nexts, nexts + 1)

    def rows(self, decay: float = 1.0) -> SparseRows:
        """A row of shares that sum to 1 for each list. A member weighs `decay` of the next."""
        owners, weights = self.owners, np.ones(len(self.members))
        if decay != 1:
            weights = decay ** (self.starts[1:][owners] - np.arange(len(owners)) - 1.0)
        if self.strengths is not None:
            weights *= self.strengths
        weights *= reciprocal(np.bincount(owners, weights, len(self)))[owners]
        places = owners.astype(np.int64) << 32 | self.members
        order = np.argsort(places, kind="stable")
        places, weights = places[order], weights[order]
        firsts = np.flatnonzero(np.diff(places, prepend=-1))
        starts = firsts.searchsorted(self.starts)
        shares = np.add.reduceat(weights, firsts) if len(firsts) else weights
        return starts, places[firsts].astype(np.int32), shares.astype(np.float32)

    def by_list(self, list_power: float = 0, item_power: float = 0) -> SparseWeights:
        """Lists × items. An entry is divided by its list's size and by its item's popularity, each
        to its power, and the entries then have a mean of 1.
        """
        starts, columns, shares = self.rows()
        values = shares * (np.maximum(self.sizes, 1) ** (1.0 - list_power)).repeat(np.diff(starts))
        values *= (np.maximum(self.popularity, 1) ** -item_power)[columns]
        values /= values.mean()
        return SparseWeights(starts, columns, values.astype(np.float32), (len(self), self.items))

    def by_item(
        self,
        profile: Array,
        threads: int,
        item_power: float = 0,
        keep: int | None = None,
        weights: Array | None = None,
    ) -> SparseWeights:
        """Items × items. `profile` weighs the places around an item, which stands at its middle.

        A column is divided by its item's popularity to a power, and a row keeps its largest.
        """
        keep, weights = keep or self.items, np.ones(len(self)) if weights is None else weights
        most = np.minimum(self.popularity * np.count_nonzero(profile), min(keep, self.items)).sum()
        check_fits(8 * len(self.members) + 8 * most, "pairing the items")
        factors = np.maximum(self.popularity, 1) ** -item_power
        lists = self.starts, self.members, weights
        rows = _core.count_neighbours(*lists, profile, factors, keep, np.empty, threads)
        return SparseWeights(*rows, (self.items, self.items))

    def _with(self, starts: Array, chosen: Array) -> "Histories":
        strengths = None if self.strengths is None else self.strengths[chosen]
        return replace(
            self, starts=starts, members=self.members[chosen], users=[], strengths=strengths
        )


def starts_of(sizes: Array) -> Array:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def window_profile(window: int, before: float = 1.0) -> Array:
    """A place k away counts (window − k + 1) / window; an earlier one, times `before`."""
    after = np.arange(window, 0, -1) / window
    return np.concatenate([before * after[::-1], [0], after])
