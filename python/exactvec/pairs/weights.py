"""What `fit` needs from a matrix: products, marginals and, where there are any, entries."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from exactvec.support.errors import InputError
from exactvec.support.types import Array

if TYPE_CHECKING:
    from exactvec.pairs.sparse import SparseWeights


class Weights(ABC):
    """A non-negative n × m matrix N.

    Products take a C-contiguous 2-D float32 or float64 array and return the same type. Their bytes
    do not depend on `threads`.
    """

    storage: ClassVar[str]
    """The name of this form in a pairs file."""

    shape: tuple[int, int]

    @abstractmethod
    def times(self, x: Array, threads: int) -> Array:
        """N·x"""

    @abstractmethod
    def transposed_times(self, x: Array, threads: int) -> Array:
        """Nᵀ·x"""

    @property
    @abstractmethod
    def matrix(self) -> Any:
        """N for users: a NumPy array, a SciPy sparse array or a LinearOperator."""

    @cached_property
    def row_sums(self) -> Array:
        return self.times(np.ones((self.shape[1], 1)), 1)[:, 0]

    @cached_property
    def column_sums(self) -> Array:
        return self.transposed_times(np.ones((self.shape[0], 1)), 1)[:, 0]

    def entries(self) -> "SparseWeights | None":
        """N as sparse rows, or None where it is known only through its products."""
        return None

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """The JSON fields and the arrays from which `from_arrays` rebuilds this matrix."""
        raise InputError("a LinearOperator cannot be saved; pass a dense or sparse matrix instead")
