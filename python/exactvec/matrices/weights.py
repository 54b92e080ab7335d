"""What `fit` needs of a matrix, and the sparse form in which any matrix gives its entries."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.outliers import without_outliers
from exactvec.storage.parts import Part
from exactvec.support.csr import Csr
from exactvec.support.errors import InputError
from exactvec.support.spool import release_pages
from exactvec.support.types import AlignedOnArrival, Array

# An entry of the counts takes this many bytes, and more entries than this go to a file.
ENTRY_BYTES = 12
MOST_HELD_ENTRIES = 1 << 23


@dataclass(frozen=True)
class Size:
    """All that a plan needs to know of a matrix, so that it can be made before the counting.

    Attributes:
        contexts: The columns that have any weight.
        observed: How many pairs are known to have occurred: the entries, or a graph's edges.
        held: The bytes of the matrix that are in memory, not in a file.
        products_only: Whether the matrix is an operator.
        noise_fraction: The fraction of its weight that was observed. The rest is an expectation.
        assortative: Whether keys that meet are alike, though no key can meet itself.
        searched: Whether the caller fits it several times, in a search of its own.
        extra_bytes: What the caller holds beside the fit.
    """

    rows: int
    columns: int
    contexts: int
    observed: int = 0
    held: int = 0
    products_only: bool = False
    noise_fraction: float = 1.0
    symmetric: bool = False
    assortative: bool = False
    searched: bool = False
    extra_bytes: int = 0


class Weights(AlignedOnArrival, ABC):
    """A non-negative n × m matrix N.

    Products take a C-contiguous 2-D float32 or float64 array and return the same type. Their bytes
    do not depend on `threads`.
    """

    storage = "operator"  # A form that can be saved has a name of its own in a pairs file.

    shape: tuple[int, int]
    noise_fraction = 1.0
    threads = 1  # For the sums and the test of symmetry, which are made once.

    @abstractmethod
    def times(self, x: Array, threads: int) -> Array:
        """N·x"""

    @abstractmethod
    def transposed_times(self, x: Array, threads: int) -> Array:
        """Nᵀ·x"""

    @property
    def matrix(self) -> Any:
        """N for users: a NumPy array, a SciPy sparse array or, failing those, a LinearOperator."""
        from scipy.sparse.linalg import LinearOperator

        def apply(product: Callable[[Array, int], Array], x: Array) -> Array:
            return product(np.ascontiguousarray(x, np.float64).reshape(len(x), -1), 1)

        forward, backward = partial(apply, self.times), partial(apply, self.transposed_times)
        return LinearOperator(self.shape, forward, backward, forward, np.float64, backward)

    @cached_property
    def row_sums(self) -> Array:
        return self.times(np.ones((self.shape[1], 1)), self.threads)[:, 0]

    @cached_property
    def column_sums(self) -> Array:
        return self.transposed_times(np.ones((self.shape[0], 1)), self.threads)[:, 0]

    @cached_property
    def symmetric(self) -> bool:
        """Whether N and Nᵀ agree on a random vector, but for the rounding of counts."""
        if self.shape[0] != self.shape[1]:
            return False
        probe = np.random.default_rng(0).random((self.shape[0], 1))
        products = self.times(probe, self.threads), self.transposed_times(probe, self.threads)
        return np.allclose(*products, 1e-7, 0)

    def entries(self) -> "SparseWeights | None":
        """N as sparse rows, or None where it is known only through its products."""
        return None

    def observed(self) -> "SparseWeights | None":
        """A matrix with an entry for each pair that is known to have occurred, if any is."""
        return self.entries()

    def counted(self) -> "SparseWeights | None":
        """The observations that N was made from, so that some can be held out."""
        return self.entries()

    def with_counts(self, counts: "SparseWeights") -> "Weights":
        """N, made from these in place of `counted`."""
        return counts

    @property
    def unit(self) -> float:
        """The weight of one observation. If unknown, the mean, which makes fits scale-invariant."""
        return float(self.row_sums.sum()) / (self.shape[0] * self.shape[1])

    @property
    def size(self) -> Size:
        known = self.observed()
        return self._size(known.nnz if known else 0, known.rows if known else (), True)

    def _size(self, observed: Any, stored: Iterable[Array], products_only: bool = False) -> Size:
        held = sum(array.nbytes for array in stored if not isinstance(array, np.memmap))
        contexts = int(np.count_nonzero(self.column_sums))
        sizes = *self.shape, contexts, int(observed), held
        return Size(*sizes, products_only, self.noise_fraction, self.symmetric)

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """The JSON fields and the arrays from which `from_arrays` rebuilds this matrix."""
        raise InputError("a LinearOperator cannot be saved; pass a dense or sparse matrix instead")


class SparseWeights(Weights):
    """N is `rows` times `scale`.

    The data are uint64 for counts, which are summed in fixed point so that the order of the
    additions cannot change a bit, and a float type otherwise.
    For counts, `count_unit` is what one co-occurrence typically adds. A builder that knows
    the matrix to be `symmetric` saves the passes that would find that out.
    """

    storage = "sparse"

    def __init__(
        self,
        rows: Csr,
        shape: tuple[int, int],
        scale: float = 1,
        count_unit: float = 1,
        symmetric: bool = False,
    ) -> None:
        self.rows, self.nnz = rows, len(rows.indices)
        self.shape, self.scale, self._count_unit = shape, float(scale), float(count_unit)
        self._is_known_symmetric = symmetric

    @cached_property
    def symmetric(self) -> bool:
        return self._is_known_symmetric or super().symmetric

    @cached_property
    def column_sums(self) -> Array:
        return self.row_sums if self._is_known_symmetric else super().column_sums

    @classmethod
    def from_scipy(cls, matrix: Any) -> "SparseWeights":
        from scipy import sparse

        rows = sparse.csr_array(matrix, dtype=np.float64, copy=True)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        return cls(Csr.from_scipy(rows), (int(rows.shape[0]), int(rows.shape[1])))

    @cached_property
    def matrix(self) -> Any:
        return self.rows.with_data(self.rows.data * self.scale).to_scipy(self.shape[1])

    def pieces(self) -> Iterator[tuple[slice, Csr]]:
        """Runs of rows. Of a mapped matrix, only one at a time is in memory."""
        for piece in self.rows.pieces(tuning.PIECE_ENTRIES):
            yield piece
            self.release()

    def release(self) -> None:
        """Let go of the pages that reading a mapped matrix brought in."""
        for array in self.rows:
            release_pages(array)

    def times(self, x: Array, threads: int) -> Array:
        if self._at_once(x):
            return self._scaled(_core.sparse_product(self.rows, x, threads))
        product = np.empty((self.shape[0], x.shape[1]), x.dtype)
        for rows, piece in self.pieces():
            product[rows] = _core.sparse_product(piece, x, threads)
        return self._scaled(product)

    def transposed_times(self, x: Array, threads: int) -> Array:
        product = np.zeros((self.shape[1], x.shape[1]), x.dtype)
        for rows, piece in [(slice(None), self.rows)] if self._at_once(x) else self.pieces():
            _core.add_transposed_product(product, piece, x[rows], threads)
        return self._scaled(product)

    def _at_once(self, x: Array) -> bool:
        """The sums of a large matrix, which every fit takes, go through it a piece at a time."""
        return x.shape[1] > 1 or self.nnz <= tuning.PIECE_ENTRIES

    def _scaled(self, product: Array) -> Array:
        if self.scale != 1:
            product *= self.scale
        return product

    def entries(self) -> "SparseWeights":
        return self

    @property
    def unit(self) -> float:
        if self.rows.data.dtype == np.uint64:
            return self._count_unit
        return mean_weight(self.rows.data, self.scale)

    @property
    def size(self) -> Size:
        return self._size(self.nnz, self.rows)

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, Array]]:
        arrays = dict(zip(Part.csr_names, self.rows, strict=True))
        return {"shape": list(self.shape), "scale": self.scale, "unit": self._count_unit}, arrays

    @classmethod
    def from_arrays(cls, fields: dict[str, Any], arrays: dict[str, Array]) -> "SparseWeights":
        rows, columns = fields["shape"]
        matrix = Csr(*(arrays[name] for name in Part.csr_names))
        weights = cls(matrix, (rows, columns), fields["scale"], fields["unit"])
        # The product checks every index, and SciPy would trust them.
        if len(weights.row_sums) != rows or not np.isfinite(weights.row_sums).all():
            raise ValueError("its matrix has the wrong shape, or entries that are not finite")
        return weights


def mean_weight(values: Array, scale: float = 1) -> float:
    return scale * float(without_outliers(values).sum()) / max(int(np.count_nonzero(values)), 1)
