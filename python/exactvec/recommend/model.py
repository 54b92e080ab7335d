"""The models of interactions and of sessions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from exactvec.model.embedding import Embedding
from exactvec.model.stored import without_notes
from exactvec.pairs import Pairs
from exactvec.recommend.histories import Histories
from exactvec.recommend.ranker import Ranker, Scoring
from exactvec.recommend.recommender import Recommender
from exactvec.storage.parts import Part
from exactvec.storage.users import AbsentUsers
from exactvec.support.csr import Csr, pair_codes
from exactvec.support.errors import InputError
from exactvec.support.resources import resolve_threads
from exactvec.support.types import Array


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LogEmbedding(Embedding):
    """A model whose keys are items, with a tuned way to rank them.

    Attributes:
        scoring: The blend of the softmax with co-occurrence counts.
        histories: The users' names and items, unless they were left out or are absent.
        absent_users: Set if the model was opened without its users file.
    """

    _meets_itself = False
    _offers_seen_items: ClassVar[bool]

    scoring: Scoring
    histories: Histories | None = None
    absent_users: AbsentUsers | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        items = {
            len(self.scoring.popularity),
            self.histories.items if self.histories else len(self),
        }
        if items != {len(self)}:
            raise InputError("the scoring or the histories do not match the items")

    @cached_property
    def recommender(self) -> Recommender:
        fitted = self.conditional
        ranker = Ranker(fitted.words, fitted.contexts.vectors, fitted.log_prior, self.scoring)
        return Recommender(
            self.space, ranker, self.histories, self._offers_seen_items, self.absent_users
        )

    def without_histories(self) -> "LogEmbedding":
        """Leave out the users, and the items and co-occurrence counts that rest on one user.

        Returns:
            A model that still recommends for `items`.
        """
        if self.scoring.is_pruned:
            return self
        if self.histories is None:
            cause = self.absent_users.reason if self.absent_users else "this model has none"
            raise InputError(
                f"it takes the users' histories to find what rests on one user, and {cause}; "
                "start from the model that has them, or train again"
            )
        # An item that was not fitted was placed by its features, whoever had it.
        lists, is_fitted = self.histories.attributed(), self.scoring.popularity > 0
        had = np.unique(pair_codes(lists.rows.indices, lists.entry_owners)) >> 32
        is_shared = is_fitted & (np.bincount(had, minlength=len(self)) > 1)
        if is_shared.sum() < 2:
            raise InputError("fewer than two items have two users, so there is no model to share")
        kept = np.flatnonzero(is_shared | ~is_fitted)
        indptr, indices, _ = lists.rows.where(is_shared[lists.rows.indices])
        rows = Csr(indptr, kept.searchsorted(indices).astype(np.int32))
        definition, keys = self.conditional.definition, [self.keys[at] for at in kept.tolist()]
        return replace(
            self,
            keys=keys,
            context_keys=keys,
            **_taken(self, kept, "vectors", "word_vectors", "context_vectors", "bias"),
            definition=replace(
                definition, **_taken(definition, kept, "row_sums", "column_sums", "clusters")
            ),
            provenance=without_notes(self.provenance),
            # The n-grams would spell out the dropped items, and infer their vectors.
            subwords=self.subwords if len(kept) == len(self) else None,
            scoring=self.scoring.pruned(replace(lists, rows=rows, items=len(kept)), kept),
            histories=None,
        )

    def facts(self) -> dict[str, Any]:
        facts = super().facts() | {"holds what rests on one user": not self.scoring.is_pruned}
        if self.absent_users:
            return facts | {"users' histories": self.absent_users.reason}
        return facts | ({"users' histories": len(self.histories.users)} if self.histories else {})

    @cached_property
    def _users(self) -> Embedding:
        users, threads = self.recommender.users, resolve_threads(None)
        words = self.recommender.ranker.vectors(users.take(np.arange(len(users.users))), threads)
        return Embedding(users.users, self._read_out(words, threads), word_vectors=words)


def _taken(record: object, rows: Array, *names: str) -> dict[str, Any]:
    return {name: x[rows] for name in names if (x := getattr(record, name)) is not None}


class InteractionEmbedding(LogEmbedding):
    kind, _offers_seen_items = "interactions", False

    def _fold_in(self, pairs: Pairs, keys: Sequence[str], threads: int) -> Array:
        raise InputError(
            "a model of interactions takes a new user as recommend(items=...), and new items "
            "by training again, with their features or their rows, and this model as start"
        )


@dataclass(frozen=True, eq=False)
class Sessions(Part):
    """`gap` is the pause, in seconds, at which a user's events were cut into sessions."""

    name = "sessions"

    gap: float | None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SessionEmbedding(LogEmbedding):
    kind, _offers_seen_items = "sessions", True

    sessions: Sessions
