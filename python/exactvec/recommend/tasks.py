"""What differs between fitting interactions and fitting sessions."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from exactvec import tuning as engine
from exactvec.linalg.dense import reciprocal
from exactvec.matrices.weights import Weights
from exactvec.recommend import tuning
from exactvec.recommend.histories import Histories, window_profile
from exactvec.recommend.ranker import COUNTS, Blend, item_words
from exactvec.solve.warm import Parameters


class Split(NamedTuple):
    """What is trained on; and lists to rank for, each with the items to be found."""

    kept: Histories
    asked: Histories
    held: Histories

    @property
    def is_enough(self) -> bool:
        """To judge by; and some list that is kept must still hold two different items."""
        has_pair = (np.diff(self.kept.rows.indices) != 0) & (np.diff(self.kept.rows.row_ids) == 0)
        return len(self.asked) >= tuning.FEWEST_HELD_OUT_CASES and bool(has_pair.any())


@dataclass(frozen=True)
class Task(ABC):
    """
    Attributes:
        histories: The lists that are fitted.
        excludes_seen: Whether a list's own items are left out of its ranking.
        searched: The fields of the blend that are searched, beside the weights of the counts.
    """

    excludes_seen: ClassVar[bool]
    searched: ClassVar[tuple[str, ...]]

    histories: Histories
    threads: int

    @property
    @abstractmethod
    def counts(self) -> tuple[str, ...]:
        """Those of `COUNTS` that could be blended in."""

    @abstractmethod
    def first_settings(self) -> tuple[Blend, float]:
        """The blend at which the search begins, and the factor from one penalty to the next."""

    @abstractmethod
    def weights(self, lists: Histories) -> Weights: ...

    @abstractmethod
    def split(self) -> Split:
        """Hold out enough cases to judge by."""

    def of_items(self, lists: Histories, fitted: Parameters) -> Parameters:
        """With the items as rows."""
        return fitted

    def short(self, lists: Histories) -> float:
        """See `Blend`."""
        return 0


@dataclass(frozen=True)
class Interactions(Task):
    """`is_balanced` damps the heavy users and the popular items."""

    excludes_seen, searched = True, ("sharpness", "popularity")

    is_balanced: bool

    @property
    def counts(self) -> tuple[str, ...]:
        return COUNTS[: 1 + self.histories.is_ordered]

    def first_settings(self) -> tuple[Blend, float]:
        usual = tuning.USERS_BLEND | dict.fromkeys(COUNTS[len(self.counts) :], 0.0)
        return Blend(**usual, growth=tuning.LIST_GROWTH), tuning.USERS_PENALTY_STEP

    def weights(self, lists: Histories) -> Weights:
        return lists.by_list(*(tuning.USER_POWER, tuning.ITEM_POWER) if self.is_balanced else ())

    def split(self) -> Split:
        """A fraction of some users' items."""
        lists, random = self.histories, np.random.default_rng(0)
        is_chosen = np.zeros(len(lists), bool)
        is_chosen[random.permutation(np.flatnonzero(lists.sizes > 1))[: engine.HELD_OUT_CASES]] = (
            True
        )
        draws = random.random(len(lists.rows.indices))
        is_held = is_chosen.repeat(lists.sizes) & (draws < engine.HELD_OUT_FRACTION)
        kept, held = lists.where(~is_held), lists.where(is_held)
        asking = np.flatnonzero((kept.sizes > 0) & (held.sizes > 0))
        return Split(kept, kept.take(asking), held.take(asking))

    def of_items(self, lists: Histories, fitted: Parameters) -> Parameters:
        """The rows were users. The items' W is regressed on them, and the weighting is undone."""
        (users, contexts, bias, definition), counts = fitted, lists.popularity
        ratios, loss = counts * reciprocal(definition.column_sums), definition.loss
        prior = loss.log_prior(bias, definition.column_sums) + np.log(
            np.where(ratios > 0, ratios, 1)
        )
        bias = (prior - loss.log_prior(np.zeros_like(bias), counts)).astype(bias.dtype)
        definition = replace(definition, row_sums=counts, column_sums=counts)
        return Parameters(
            item_words(lists, users, contexts, self.threads), contexts, bias, definition
        )

    def short(self, lists: Histories) -> float:
        return float(np.quantile(lists.sizes, tuning.SHORT_QUANTILE))


@dataclass(frozen=True)
class NextItem(Task):
    excludes_seen, searched = False, ("sharpness", "popularity", "decay", "own")

    window: int

    @property
    def counts(self) -> tuple[str, ...]:
        return COUNTS

    def first_settings(self) -> tuple[Blend, float]:
        return Blend(**tuning.SESSIONS_BLEND), tuning.SESSIONS_PENALTY_STEP

    def weights(self, lists: Histories) -> Weights:
        return lists.by_item(window_profile(self.window), self.threads)

    def split(self) -> Split:
        """A fraction of the sessions."""
        lists = self.histories
        order = np.random.default_rng(0).permutation(np.flatnonzero(lists.sizes > 1))
        order = order[: round(engine.HELD_OUT_FRACTION * len(order))]
        order = order[: 1 + (lists.sizes[order] - 1).cumsum().searchsorted(engine.HELD_OUT_CASES)]
        kept = lists.where(~np.isin(np.arange(len(lists)), order).repeat(lists.sizes))
        asked, held = lists.take(order).prefixes()
        cases = np.arange(min(len(asked), engine.HELD_OUT_CASES))
        return Split(kept, asked.take(cases), held.take(cases))
