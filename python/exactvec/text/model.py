"""The model of text or tokens."""

from collections.abc import Sequence
from dataclasses import dataclass

from exactvec.model.embedding import Embedding
from exactvec.pairs import Pairs
from exactvec.support.errors import InputError
from exactvec.support.types import Array
from exactvec.text.corpus.rules import CorpusRules, Like
from exactvec.text.documents import Documents, Pooling


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TextEmbedding(Embedding):
    """A model of text or tokens. It reads new text as its corpus was read.

    Attributes:
        corpus: How the corpus was split, joined and subsampled.
        pooling: How the words of a document are weighted.
    """

    kind = "text"

    corpus: CorpusRules
    pooling: Pooling

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.corpus.counts.shape != (len(self),):
            raise InputError("the corpus part lacks a count for each key")

    def key_of(self, word: str) -> str:
        is_plain = word.isascii() and word.isalpha() and word.islower()
        if is_plain or word in self or self.corpus.kind != "text":
            return word
        keys = self.tokenize(word)
        return keys[0] if len(keys) == 1 else word

    def _documents_of(self, kind: str | None) -> Documents:
        return Documents(self, kind, self.corpus, self.pooling)

    def _fold_in(self, pairs: Pairs, keys: Sequence[str], threads: int) -> Array:
        return super()._fold_in(Like(self.keys, self.corpus).subsample(pairs), keys, threads)
