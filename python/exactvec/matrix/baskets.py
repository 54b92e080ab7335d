"""Baskets: unordered sets, whose items co-occur with each other."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from exactvec.matrices.weights import SparseWeights
from exactvec.matrix.basket_files import Purchases, purchases_of, read_purchases
from exactvec.matrix.model import BasketPairs
from exactvec.pairs import Pairs
from exactvec.support.csr import Csr
from exactvec.support.errors import InputError, check_keywords, check_whole, option
from exactvec.support.resources import check_fits
from exactvec.support.types import Array
from exactvec.tables.columns import keys_by_frequency
from exactvec.tables.frames import check_iterable, is_frame
from exactvec.tables.options import TABLE_KEYWORDS, is_path, refuse_options

DEFAULT_BASKET_MIN_COUNT = 1
# A basket of s items makes s² entries: 1.2 GB at this size.
MAX_BASKET_ITEMS = 10_000
BLOCK_ENTRIES = 1 << 21
FIXED_POINT_ONE = 2**32


@dataclass(frozen=True)
class Baskets:
    """Which items are in which basket, as a SciPy CSR array of ones."""

    items: list[str]
    membership: Any
    settings: dict[str, Any]
    summary: dict[str, Any]

    def pairs(self, basket_weights: Array | float = 1.0) -> Pairs:
        """Each item of a basket shares the basket's weight equally among the other items.

        So a row sums to the number of its item's baskets, however large they are.
        """
        members = self.membership
        sizes = np.diff(members.indptr)
        pair_weights = np.rint(basket_weights / np.maximum(sizes - 1, 1) * FIXED_POINT_ONE)
        weighted = members.copy()
        weighted.data = np.repeat(pair_weights.astype(np.uint64), sizes)
        by_item = members.T.tocsr()
        # An item's row has at least as many entries as the rest of its largest basket.
        least = np.maximum.reduceat(sizes[by_item.indices] - 1, by_item.indptr[:-1]).sum()
        check_fits(16 * int(least), "pairing the items")
        # An item's row has at most as many entries as its baskets have items.
        most = np.cumsum(np.minimum(by_item @ sizes, len(self.items)))
        cuts = np.unique([0, *most.searchsorted(np.arange(0, most[-1], BLOCK_ENTRIES)), len(most)])
        blocks = []
        for first, last in pairwise(cuts.tolist()):
            block = by_item[first:last] @ weighted
            rows = np.arange(first, last).repeat(np.diff(block.indptr))
            block.data[block.indices == rows] = 0
            block.eliminate_zeros()
            block.sort_indices()
            blocks.append(block)
            check_fits(
                16 * sum(part.nnz for part in blocks) + 32 * BLOCK_ENTRIES * (last < len(most)),
                "pairing the items",
            )
        counts, unit = Csr.stacked(map(Csr.from_scipy, blocks)), _typical_weight(sizes[sizes > 1])
        weights = SparseWeights(counts, (len(self.items),) * 2, 1 / FIXED_POINT_ONE, unit)
        return BasketPairs(self.items, self.items, weights, "baskets", self.settings, self.summary)

    def recount(self, seed: Sequence[int]) -> Pairs:
        """The pairs, with a random weight of mean 1 on each basket."""
        random = np.random.default_rng(seed)
        return self.pairs(random.standard_exponential(self.membership.shape[0]))


def basket_pairs(
    baskets: Any,
    *,
    min_count: int = DEFAULT_BASKET_MIN_COUNT,
    keep_documents: bool = False,
    **file_options: Any,
) -> Pairs:
    """Pairs of items that share a basket. Order and repeats inside a basket do not matter.

    Args:
        baskets: A file, a data frame with a row for each item, or an iterable of lists or sets.
        min_count: Drop items that are in fewer baskets than this.
        keep_documents: Keep the baskets, for `fit(bootstrap=...)`.
        file_options: `layout` (lines, labelled or long) and the fields of `TableOptions`.
            Of `columns`, the last is the item, and the others name the basket together.

    Returns:
        `Pairs`, ready for `fit`.

    Example:
        >>> ev.basket_pairs([["tea", "milk"], ["tea", "lemon"]]).keys
        ['tea', 'lemon', 'milk']
    """
    check_keywords("basket_pairs", file_options, *TABLE_KEYWORDS, "layout")
    read = read_baskets(baskets, min_count=min_count, **file_options)
    return replace(read.pairs(), recount=read.recount if keep_documents else None)


def read_baskets(
    baskets: Any, *, min_count: int = DEFAULT_BASKET_MIN_COUNT, **file_options: Any
) -> Baskets:
    from scipy import sparse

    check_whole("min_count", min_count, 1)
    found = _purchases(baskets, file_options)
    check_fits(72 * len(found.baskets), found.name)
    ones = np.ones(len(found.baskets), bool)
    members = sparse.csr_array((ones, (found.baskets, found.items.codes))).astype(np.uint64)
    frequency = np.bincount(members.indices)
    order = keys_by_frequency(found.items.distinct, frequency)
    kept = order[frequency[order] >= min_count]
    members = members[:, kept]
    sizes = np.diff(members.indptr)
    if sizes.max() > MAX_BASKET_ITEMS:
        raise InputError(
            f"{found.place(int(sizes.argmax()))}: the basket has {sizes.max():,} items; "
            f"the limit is {MAX_BASKET_ITEMS:,}. Split it, or raise {option('min_count')}"
        )
    if sizes.max() < 2:
        rare = f" that are each in {min_count} baskets" if min_count > 1 else ""
        advice = f"; check {option('separator')} and {option('layout')}" * is_path(baskets)
        raise InputError(f"{found.name}: no basket has two different items{rare}{advice}")
    details = {
        "items below the minimum count": len(order) - len(kept),
        "baskets too small to pair": int(np.count_nonzero(sizes < 2)),
        **found.notes,
    }
    summary = {"baskets": len(sizes), "items": len(kept), "largest basket": int(sizes.max())}
    summary |= {name: value for name, value in details.items() if value}
    items = [found.items.distinct[code] for code in kept.tolist()]
    settings = {"min_count": int(min_count)}
    return Baskets(items, members, settings, summary)


def _typical_weight(sizes: Array) -> float:
    """Σw² / Σw over single co-occurrences: the weight of one observation."""
    return math.fsum(sizes / (sizes - 1)) / int(sizes.sum())


def _purchases(baskets: Any, options: dict[str, Any]) -> Purchases:
    if is_path(baskets) or is_frame(baskets) or options.get("layout") or options.get("columns"):
        return read_purchases(baskets, **options)
    refuse_options(options, "baskets in memory")
    if isinstance(baskets, Mapping):
        raise InputError("baskets must be lists of items, not a dict; pass its .values()")
    check_iterable(baskets, "lists of items, a data frame or the path of a file")
    is_grid = getattr(baskets, "ndim", 0) == 2 and baskets.shape[1] > 2
    if is_grid and np.isin(baskets, (0, 1)).all():
        raise InputError("the array has a column for each item; read it as kind matrix")
    return purchases_of(baskets, "the baskets")
