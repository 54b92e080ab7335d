"""A sparse matrix that is multiplied many times, from both sides."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from exactvec import _core
from exactvec.linalg.dense import scaled_columns
from exactvec.support.csr import Csr
from exactvec.support.resources import Resources
from exactvec.support.types import BFLOAT16, Array


class Products(Protocol):
    def times(self, x: Array, transposed: bool = False) -> Array: ...


@dataclass(frozen=True)
class TwoSided:
    """It keeps its transpose, since gathering rows is far faster than adding to scattered ones.

    Attributes:
        rounds: Whether a float32 factor is first rounded to bfloat16. These products wait on
            memory, so that nearly halves their time.
    """

    rows: Csr
    columns: int
    resources: Resources
    symmetric: bool = False
    rounds: bool = False

    @cached_property
    def transpose(self) -> Csr:
        if self.symmetric:
            return self.rows
        resources = self.resources
        return _core.transpose(self.rows, self.columns, resources.allocate, resources.threads)

    def times(self, x: Array, transposed: bool = False) -> Array:
        matrix = self.transpose if transposed else self.rows
        return _core.sparse_product(matrix, self.table(x), self.resources.threads)

    def table(self, x: Array, signs: Array | None = None) -> Array:
        """x·diag(signs), in the type in which it is gathered."""
        rounds = self.rounds and x.dtype == np.float32
        return scaled_columns(x, signs, self.resources.threads, BFLOAT16 if rounds else None)
