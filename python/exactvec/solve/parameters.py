"""W, C and b, as views of the one flat array that the solver moves."""

from typing import Any, NamedTuple

import numpy as np

from exactvec.support.types import Array


class Layout(NamedTuple):
    rows: int
    columns: int
    dim: int

    def split(self, flat: Array) -> tuple[Array, Array, Array]:
        words, contexts = self.rows * self.dim, self.columns * self.dim
        return (
            flat[:words].reshape(self.rows, self.dim),
            flat[words : words + contexts].reshape(self.columns, self.dim),
            flat[words + contexts :],
        )


def join(words: Array, contexts: Array, bias: Array, dtype: np.dtype[Any]) -> Array:
    return np.concatenate([words.ravel(), contexts.ravel(), bias], dtype=dtype)
