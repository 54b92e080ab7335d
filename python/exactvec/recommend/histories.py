"""Lists of items: what each user has, or what each session holds."""

from dataclasses import dataclass, field, replace

import numpy as np

from exactvec import _core
from exactvec.matrices.weights import SparseWeights
from exactvec.storage.parts import Part, expect
from exactvec.support.csr import Csr, offsets, pair_codes
from exactvec.support.resources import check_fits
from exactvec.support.types import Array

# Sessions are scored on at most so many earlier items. It is part of the measure, and is not tuned.
LONGEST_PREFIX = 200


@dataclass(frozen=True, eq=False)
class Histories(Part):
    """
    Attributes:
        rows: A row of items for each list, oldest first. If the log has values, the data are the
            strengths: from 0.5 to 1.5, by the rank of an item's value within its list.
        items: How many items there are.
        users: The names of the first lists. Any others are users' earlier sessions.
        is_ordered: Whether the order in a list means anything.
        owners: Each list's place in `users`, where a user may have several lists.
    """

    name, csr_names = "histories", ("starts", "members", "strengths")

    rows: Csr
    items: int
    users: list[str] = field(default_factory=list)
    is_ordered: bool = True
    owners: Array | None = None

    def check(self) -> None:
        indptr, indices, strengths = self.rows
        expect(indptr, np.int64, None)
        expect(indices, np.int32, None)
        if strengths is not None:
            expect(strengths, np.float32, len(indices))
        if indptr[0] or indptr[-1] != len(indices) or self.sizes.min(initial=0) < 0:
            raise ValueError("its lists do not follow one another")
        if self.owners is not None:
            expect(self.owners, np.int32, len(self))
        if len(self.users) > len(self):
            raise ValueError("it has more users than lists")
        if not 0 <= indices.min(initial=0) <= indices.max(initial=0) < self.items:
            raise ValueError("its lists hold items that are not there")

    @classmethod
    def of_known(cls, sizes: Array, indices: Array, items: int) -> "Histories":
        """Without the indices that are negative, which stand for unknown items."""
        return cls(Csr.of_lengths(sizes, indices).where(indices >= 0), items)

    def __len__(self) -> int:
        return len(self.rows.indptr) - 1

    @property
    def sizes(self) -> Array:
        return self.rows.lengths

    @property
    def popularity(self) -> Array:
        return np.bincount(self.rows.indices, minlength=self.items).astype(float)

    def take(self, lists: Array) -> "Histories":
        return self._of(self.rows.runs(self.rows.indptr[lists], self.rows.indptr[lists + 1]))

    def where(self, is_kept: Array) -> "Histories":
        """The same lists, with these entries only."""
        return self._of(self.rows.where(is_kept))

    def attributed(self) -> "Histories":
        """The lists whose user is known. Older files do not say whose earlier sessions were."""
        if self.owners is not None:
            return self
        return replace(self.take(np.arange(len(self.users))), users=self.users)

    @property
    def entry_owners(self) -> Array:
        """The user of each entry, in lists that are `attributed`."""
        return self.rows.row_ids if self.owners is None else self.owners.repeat(self.sizes)

    def is_shared(self, counts: Csr, profile: Array) -> Array:
        """For each entry of `counts`, from `by_item`: whether two or more users added to it."""
        (indptr, indices, _), row_ids, owners = self.rows, self.rows.row_ids, self.entry_owners
        reach = np.flatnonzero(profile) - len(profile) // 2
        by_item, bounds = indices.argsort(), offsets(self.popularity.astype(np.int64))
        is_shared, any_owner = np.zeros(len(counts.indices), bool), np.empty(self.items, np.int32)
        for item in np.flatnonzero(counts.lengths).tolist():
            places = by_item[bounds[item] : bounds[item + 1]]
            firsts = np.maximum(places + min(reach[0], 0), indptr[row_ids[places]])
            stops = np.minimum(places + reach[-1] + 1, indptr[row_ids[places] + 1])
            partners = Csr(indptr, indices).runs(firsts, stops)
            any_owner[partners.indices] = whose = owners[places].repeat(stops - firsts)
            any_owner[partners.indices[any_owner[partners.indices] != whose]] = -1
            row = slice(*counts.indptr[item : item + 2])
            is_shared[row] = any_owner[counts.indices[row]] < 0
        return is_shared

    def without_strengths(self) -> "Histories":
        return replace(self, rows=self.rows.with_data(None))

    def frequent(self, min_count: int) -> "Histories":
        """What is fitted. A rarer item is in the lists only if its features will place it."""
        is_kept = (self.popularity >= min_count)[self.rows.indices]
        return self if is_kept.all() else replace(self, rows=self.rows.where(is_kept))

    def prefixes(self) -> tuple["Histories", "Histories"]:
        """Each beginning of each list, and the item that came next."""
        firsts = self.rows.indptr[:-1].repeat(self.sizes)
        nexts = np.flatnonzero(np.arange(len(firsts)) > firsts)
        firsts = np.maximum(firsts[nexts], nexts - LONGEST_PREFIX)
        return self._of(self.rows.runs(firsts, nexts)), self._of(self.rows.runs(nexts, nexts + 1))

    def weights(self, decay: float = 1.0) -> Csr:
        """A matrix whose rows sum to 1. An item of a list weighs `decay` of the next."""
        (indptr, indices, strengths), row_ids = self.rows, self.rows.row_ids
        weights = np.ones(len(indices))
        if decay != 1:
            weights = decay ** (indptr[1:][row_ids] - np.arange(len(indices)) - 1.0)
        if strengths is not None:
            weights *= strengths
        weights *= 1 / np.bincount(row_ids, weights)[row_ids]
        order = (codes := pair_codes(row_ids, indices)).argsort(kind="stable")
        codes, is_first = codes[order], np.ones(len(order), bool)
        is_first[1:] = codes[1:] != codes[:-1]
        firsts = is_first.nonzero()[0]
        sums = np.add.reduceat(weights[order], firsts).astype(np.float32)
        return Csr(firsts.searchsorted(indptr), codes[firsts].astype(np.int32), sums)

    def by_list(self, list_power: float = 0, item_power: float = 0) -> SparseWeights:
        """Lists × items. An entry is divided by its list's size and by its item's popularity, each
        to its power, and the entries then have a mean of 1.
        """
        rows = self.weights()
        data = rows.data * (np.maximum(self.sizes, 1) ** (1.0 - list_power)).repeat(rows.lengths)
        data *= (np.maximum(self.popularity, 1) ** -item_power)[rows.indices]
        data /= data.mean()
        return SparseWeights(rows.with_data(data.astype(np.float32)), (len(self), self.items))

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
        check_fits(8 * len(self.rows.indices) + 8 * most, "pairing the items")
        factors = np.maximum(self.popularity, 1) ** -item_power
        lists = self.rows.indptr, self.rows.indices, weights
        rows = _core.count_neighbours(*lists, profile, factors, keep, np.empty, threads)
        return SparseWeights(rows, (self.items, self.items))

    def _of(self, rows: Csr) -> "Histories":
        return Histories(rows, self.items, [], self.is_ordered)


def window_profile(window: int, before: float = 1.0) -> Array:
    """A place k away counts (window − k + 1) / window; an earlier one, times `before`."""
    after = np.arange(window, 0, -1) / window
    return np.concatenate([before * after[::-1], [0], after])


def ranking_measures(items: Array, held: Histories, topn: int) -> dict[str, Array]:
    """For each row of `items`, against the distinct items of that list of `held`."""
    wanted = np.unique(pair_codes(held.rows.row_ids, held.rows.indices))
    sizes = np.bincount(wanted >> 32, minlength=len(held))
    offered = pair_codes(np.arange(len(items))[:, None], items)
    hits = (wanted.take(wanted.searchsorted(offered), mode="clip") == offered) & (items >= 0)
    discounts = 1 / np.log2(np.arange(2, max(min(sizes.max(), topn), items.shape[1]) + 2))
    ideal = discounts.cumsum()[np.minimum(sizes, topn) - 1]
    return {
        "recall": hits.sum(axis=1) / sizes,
        "ndcg": (hits * discounts[: items.shape[1]]).sum(axis=1) / ideal,
        "mrr": hits.any(axis=1) / (hits.argmax(axis=1) + 1),
    }
