"""What a model remembers of how its corpus was read, so that new text can be read alike."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from exactvec.matrices.weights import SparseWeights
from exactvec.pairs.corpus.options import CorpusOptions
from exactvec.pairs.corpus.phrases import Phrase
from exactvec.pairs.corpus.window import survival_of
from exactvec.pairs.pairs import Pairs
from exactvec.support.errors import InputError, option
from exactvec.support.parts import Part
from exactvec.support.types import Array

KINDS = ("text", "tokens")
# The options that `like` takes from the model.
INHERITED = ("window", "flat", "side", "boundary", "sample", "separator")
# Mandelbrot's form of Zipf's law: the word of rank r has a frequency in proportion to 1/(r + this).
ZIPF_OFFSET = 2.7
# Beside text of this share of a corpus, the text's own frequencies are better than that law.
MOST_SNIPPET_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class CorpusRules(Part):
    """
    Attributes:
        options: Those in INHERITED, with every default resolved.
        counts, tokens: Each key's count, and the total, by which the keys were thinned.
        firsts, seconds: The two words of each phrase.
    """

    name: ClassVar[str] = "corpus"
    kind: str
    options: dict[str, Any]
    counts: Array
    tokens: int
    firsts: list[str]
    seconds: list[str]

    def __post_init__(self) -> None:
        CorpusOptions(self.kind, **self.options)
        if len(self.firsts) != len(self.seconds) or not 0 < np.min(self.counts) <= self.tokens:
            raise ValueError("its phrases or counts do not agree")

    @property
    def phrases(self) -> list[Phrase]:
        return list(zip(self.firsts, self.seconds, strict=True))


class Like(NamedTuple):
    """A model's keys, and its rules."""

    keys: list[str]
    rules: CorpusRules

    @classmethod
    def of(cls, model: Any) -> "Like | None":
        """None for a model of no corpus. One from before 0.3 has its counts estimated by rank."""
        if rules := CorpusRules.of(model.parts):
            if rules.counts.shape != (len(model.keys),):
                raise InputError("the stored corpus part is damaged: it lacks a count for each key")
            return cls(model.keys, rules)
        source = model.provenance.get("input", {})
        if source.get("kind") not in KINDS:
            return None
        settings, tokens = source["settings"], source["summary"]["tokens kept"]
        options = {name: settings.get(name) for name in INHERITED}
        counts = np.ceil(tokens * zipf_frequencies(len(model.keys))).astype(np.int64)
        return cls(model.keys, CorpusRules(source["kind"], options, counts, tokens, [], []))

    @property
    def phrases(self) -> list[Phrase] | None:
        return self.rules.phrases or None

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
        """The model's count of each key. A new key has its own, as a share of the larger text."""
        known = dict(zip(self.keys, self.rules.counts.tolist(), strict=True))
        scaled = np.ceil(counts * min(1, self.rules.tokens / counts.sum())).astype(np.int64)
        return np.array(list(map(known.get, keys, scaled.tolist())), np.int64)


def zipf_frequencies(size: int) -> Array:
    odds = 1 / (np.arange(1, size + 1) + ZIPF_OFFSET)
    return np.asarray(odds / odds.sum())


def like_model(model: Any) -> Like:
    if not hasattr(model, "provenance"):
        raise InputError(f"like takes Embedding, not {type(model).__name__}; open a file with load")
    if not (like := Like.of(model)):
        raise InputError(f"{option('like')} takes a model of text or tokens, saved as .npz")
    return like


def thinned_as(model: Any, pairs: Pairs) -> Pairs:
    """Undo the thinning of a corpus's pairs, and apply the model's.

    A snippet is too short to show which of its words are frequent.
    """
    like, own, weights = Like.of(model), CorpusRules.of(pairs.parts), pairs.weights
    if not (like and own and isinstance(weights, SparseWeights)):
        return pairs
    rules = like.rules
    if CorpusRules.name not in model.parts and own.tokens > MOST_SNIPPET_SHARE * rules.tokens:
        return pairs
    counts = like.counts_of(pairs.keys, own.counts)
    factors = survival_of(counts, rules.tokens, rules.options["sample"])
    factors /= survival_of(own.counts, own.tokens, own.options["sample"])
    if (factors == 1).all():
        return pairs
    values = weights.values * np.repeat(factors, np.diff(weights.starts)) * factors[weights.columns]
    thinned = SparseWeights(weights.starts, weights.columns, values, weights.shape, weights.scale)
    return replace(pairs, weights=thinned)
