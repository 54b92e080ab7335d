"""The arrays that the parts of an objective hand one another."""

from typing import NamedTuple

import numpy as np

from exactvec.support.types import Array


class Factors(NamedTuple):
    """The logits are words·diag(signs)·contextsᵀ + bias. If tied, `contexts` is `words` itself."""

    words: Array
    contexts: Array
    bias: Array
    signs: Array | None = None

    @property
    def matrices(self) -> list[Array]:
        """W and, unless it is tied to that, C."""
        return [self.words, self.contexts] if self.signs is None else [self.words]

    def signed(self, x: Array) -> Array:
        return x if self.signs is None or self.signs.min() > 0 else x * self.signs


class Gradients(NamedTuple):
    """Output arrays for the gradients. If tied, the first two are one. A fixed factor has None."""

    words: Array
    contexts: Array | None = None
    bias: Array | None = None


class RowBlock(NamedTuple):
    """Some rows of W, with room for their gradient and their log Z.

    In a far field, `log_partition` arrives holding the log of each row's observed terms.
    """

    words: Array
    grad_words: Array
    log_partition: Array

    def take(self, rows: slice) -> "RowBlock":
        return RowBlock(*(part[rows] for part in self))


class Columns(NamedTuple):
    """The column side of the logits, or its gradient: C and b, or a far field's anchors."""

    vectors: Array
    bias: Array

    def empty(self) -> "Columns":
        return Columns(*map(np.empty_like, self))
