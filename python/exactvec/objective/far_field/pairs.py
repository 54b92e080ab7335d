"""The terms of a far field that are taken one by one."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from exactvec import _core
from exactvec.linalg.sparse import TwoSided
from exactvec.objective.factors import Factors, Gradients
from exactvec.support.csr import Csr
from exactvec.support.types import Array


class _Part(NamedTuple):
    """Pairs whose values are their last exp(w·c), and their counts if they have any."""

    terms: Csr
    counts: Array | None


class ExactPairs:
    """The carried pairs and each row's highest logits.

    Args:
        highest: A few contexts for each row, or −1.
        masses: exp(b) for a clustered context, and 0 for an exact one.
        block: Masks of the dense block's rows and columns, whose terms of Z are summed elsewhere.
    """

    def __init__(
        self, carried: TwoSided, highest: Array | None, masses: Array, block: tuple[Array, Array]
    ) -> None:
        self._carried, self._masses, self._block = carried, masses, block
        self._allocate, self._threads = carried.resources.allocate, carried.resources.threads
        self._by_row = [self._with_terms(carried.rows)]
        if highest is not None:
            shape = carried.columns, carried.symmetric
            added = _core.new_pairs(highest, carried.rows, *shape, self._allocate, self._threads)
            self._by_row.append(_Part(added, None))

    @property
    def patterns(self) -> list[Csr]:
        return [part.terms for part in self._by_row]

    def exponentiate(self, factors: Factors, sums: Array) -> tuple[float, Array]:
        """Writes each row's terms of Z to `sums`.

        Returns Σ N_ij w_i·c_j, which is NaN if a term overflows, and the table for `add_gradients`.
        """
        table, sums[:] = self._carried.table(factors.contexts, factors.signs), 0
        rows, columns = self._block
        given = factors.words, table, self._masses, rows, columns, sums, self._threads
        return sum(_core.exponentiate_pairs(x.terms, x.counts, *given) for x in self._by_row), table

    def add_gradients(
        self, factors: Factors, table: Array, rates: Array, gradients: Gradients
    ) -> None:
        """Of Σ N_ij w_i·c_j − Σ r_i log Z_i, through these pairs. `rates` are r_i / Z_i."""
        masses, threads = self._masses, self._threads
        if self._carried.symmetric:  # A pair's mirror image pulls on the same row of W.
            self._add(gradients.words, self._by_row, table, 2, (rates, masses), (masses, rates))
            return
        by_row, by_column = (rates, 0 * rates), (masses, 0 * masses)
        self._add(gradients.words, self._by_row, table, 1, by_row, by_column)
        if gradients.contexts is not None:
            table, unused = self._carried.table(factors.words, factors.signs), 0 * masses
            given = factors.contexts, table, rates, *self._block[::-1], unused, threads
            for part in self._by_column:
                _core.exponentiate_pairs(part.terms, None, *given)
            self._add(gradients.contexts, self._by_column, table, 1, by_column, by_row)

    @cached_property
    def _by_column(self) -> list[_Part]:
        columns, threads = self._carried.columns, self._threads
        added = [_core.transpose(x, columns, self._allocate, threads) for x in self.patterns[1:]]
        return [self._with_terms(self._carried.transpose), *(_Part(x, None) for x in added)]

    def _with_terms(self, counts: Csr) -> _Part:
        terms = self._allocate(len(counts.data), counts.data.dtype)
        return _Part(counts.with_data(terms), counts.data)

    def _add(
        self, out: Array, parts: list[_Part], table: Array, copies: int, *rates: tuple[Array, Array]
    ) -> None:
        by_row, by_column = map(np.column_stack, rates)
        for part in parts:
            _core.add_pair_gradient(out, *part, table, copies, by_row, by_column, self._threads)
