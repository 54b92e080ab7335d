"""What a model remembers of how its corpus was read, so that new text can be read alike."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from exactvec.matrices.weights import SparseWeights
from exactvec.pairs import Pairs
from exactvec.storage.parts import Part
from exactvec.support.errors import InputError, option
from exactvec.support.types import Array
from exactvec.text.corpus.options import CorpusOptions
from exactvec.text.corpus.phrases import Phrase
from exactvec.text.corpus.window import survival_of

KINDS = ("text", "tokens")
# The options that `like` takes from the model.
INHERITED = ("window", "flat", "side", "boundary", "sample", "separator")
# Beside text of this fraction of a corpus, the text's own frequencies are better than an estimate.
MOST_SNIPPET_FRACTION = 0.1


@dataclass(frozen=True, eq=False)
class CorpusRules(Part):
    """
    Attributes:
        options: Those in INHERITED, with every default resolved.
        counts, tokens: Each key's count, and the total, by which the keys were thinned.
        firsts, seconds: The two words of each phrase.
        is_estimate: Whether the counts were estimated by rank, for a file that lacked them.
        phrases_end_at_stops: Whether no phrase spans a sentence's end. Up to 0.3.0 they could.
    """

    name = "corpus"
    kind: str
    options: dict[str, Any]
    counts: Array
    tokens: int
    firsts: list[str]
    seconds: list[str]
    is_estimate: bool = False
    phrases_end_at_stops: bool = False

    def check(self) -> None:
        CorpusOptions(self.kind, **self.options)
        if len(self.firsts) != len(self.seconds) or not 0 < np.min(self.counts) <= self.tokens:
            raise ValueError("its phrases or counts do not agree")

    @property
    def phrases(self) -> list[Phrase]:
        return list(zip(self.firsts, self.seconds, strict=True))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TextPairs(Pairs):
    corpus: CorpusRules

    @property
    def on_by_default(self) -> tuple[str, ...]:
        return corpus_defaults(self.kind)


def corpus_defaults(kind: str) -> tuple[str, ...]:
    """Words have a spelling to learn from. Tokens may be ids."""
    return ("subwords",) if kind == "text" else ()


class Like(NamedTuple):
    """A model's keys, and its rules."""

    keys: list[str]
    rules: CorpusRules

    @classmethod
    def of(cls, model: Any) -> "Like":
        if not hasattr(model, "vectors"):
            raise InputError(
                f"like takes Embedding, not {type(model).__name__}; open a file with load"
            )
        if not hasattr(model, "corpus"):
            raise InputError(f"{option('like')} takes a model of text or tokens, saved as .npz")
        return cls(model.keys, model.corpus)

    @property
    def phrases(self) -> list[Phrase] | None:
        return self.rules.phrases or None

    @property
    def phrases_end_at_stops(self) -> bool:
        return self.rules.phrases_end_at_stops

    def options(self, kind: str, given: dict[str, Any]) -> dict[str, Any]:
        """The model's options, with those given that do not clash."""
        if kind != self.rules.kind:
            raise InputError(f"{option('like')} is a model of {self.rules.kind}, not of {kind}")
        own = self.rules.options | {"phrases": bool(self.phrases)}
        own |= dict.fromkeys(["vocabulary", "max_vocab"])
        for name, value in own.items():
            if name != "separator" and given.get(name) not in (None, value):
                raise InputError(f"{option('like')} sets {name}, as the model had it; leave it out")
        return own | {name: value for name, value in given.items() if value is not None}

    def counts_of(self, keys: list[str], counts: Array) -> Array:
        """The model's count of each key. A new key has its own, scaled to the larger text."""
        known = dict(zip(self.keys, self.rules.counts.tolist(), strict=True))
        scaled = np.ceil(counts * min(1, self.rules.tokens / counts.sum())).astype(np.int64)
        return np.array(list(map(known.get, keys, scaled.tolist())), np.int64)

    def subsample(self, pairs: Pairs) -> Pairs:
        """Undo the subsampling of a corpus's pairs, and apply the model's.

        A snippet is too short to show which of its words are frequent.
        """
        weights = pairs.weights
        if not (isinstance(pairs, TextPairs) and isinstance(weights, SparseWeights)):
            return pairs
        own, rules, rows = pairs.corpus, self.rules, weights.rows
        is_long = own.tokens > MOST_SNIPPET_FRACTION * rules.tokens
        if own.is_estimate or (rules.is_estimate and is_long):
            return pairs
        counts = self.counts_of(pairs.keys, own.counts)
        factors = survival_of(counts, rules.tokens, rules.options["sample"])
        factors /= survival_of(own.counts, own.tokens, own.options["sample"])
        if (factors == 1).all():
            return pairs
        data = rows.data * factors.repeat(rows.lengths) * factors[rows.indices]
        return replace(
            pairs, weights=SparseWeights(rows.with_data(data), weights.shape, weights.scale)
        )
