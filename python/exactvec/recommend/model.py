"""The models of interactions and of sessions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from exactvec.model.embedding import Embedding
from exactvec.pairs import Pairs
from exactvec.recommend.histories import Histories
from exactvec.recommend.ranker import Ranker, Scoring
from exactvec.recommend.recommender import Recommender
from exactvec.storage.parts import Part
from exactvec.support.errors import InputError
from exactvec.support.resources import resolve_threads
from exactvec.support.types import Array


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LogEmbedding(Embedding):
    """A model whose keys are items, with a tuned way to rank them.

    Attributes:
        scoring: The blend of the softmax with co-occurrence counts.
        histories: The users' names and items, unless they were left out.
    """

    _meets_itself = False
    _offers_seen_items: ClassVar[bool]

    scoring: Scoring
    histories: Histories | None = None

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
        return Recommender(self.space, ranker, self.histories, self._offers_seen_items)

    def without_histories(self) -> "LogEmbedding":
        # A note in the summary may quote any cell of the log, so only the counts are kept.
        provenance = dict(self.provenance)
        if source := provenance.get("input"):
            counts = {name: x for name, x in source["summary"].items() if not isinstance(x, str)}
            provenance["input"] = source | {"summary": counts}
        return replace(self, histories=None, provenance=provenance)

    def facts(self) -> dict[str, Any]:
        users = {"users' histories": len(self.histories.users)} if self.histories else {}
        return super().facts() | users

    @cached_property
    def _users(self) -> Embedding:
        users, threads = self.recommender.users, resolve_threads(None)
        words = self.recommender.ranker.vectors(users.take(np.arange(len(users.users))), threads)
        return Embedding(users.users, self._read_out(words, threads), word_vectors=words)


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
