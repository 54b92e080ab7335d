"""What stands in for the rare contexts: clusters of them, expanded to second order."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from exactvec import _core
from exactvec.linalg.dense import gram, reciprocal
from exactvec.linalg.kmeans import membership
from exactvec.objective.factors import Columns, Factors, Gradients, RowBlock
from exactvec.objective.shards import Evaluator, Shard
from exactvec.support.types import Array


class Moments(NamedTuple):
    """Σ m_j c_j for each cluster and Σ m_j c_j c_jᵀ / 2 over them all; or their gradients."""

    first: Array
    second: Array

    def plus(self, other: "Moments") -> "Moments":
        return Moments(self.first + other.first, self.second + other.second)


class Clustered:
    """Contexts with their clusters and their masses m, which are fixed. A mass may be zero."""

    def __init__(self, labels: Array, masses: Array, count: int, threads: int) -> None:
        self._labels, self._masses, self._threads = labels, masses, threads
        self._members = membership(labels, masses, count, threads)

    def moments(self, contexts: Array) -> Moments:
        first = _core.sparse_product(self._members, contexts, self._threads)
        return Moments(first.astype(float), gram(contexts, self._masses, self._threads) / 2)

    def add_gradient(self, contexts: Array, grad_moments: Moments, out: Array) -> None:
        first, second = (np.ascontiguousarray(x, out.dtype) for x in grad_moments)
        given = self._labels, self._masses, first, second
        _core.add_cluster_gradient(out, contexts, *given, self._threads)


class Expansion:
    """The anchors are the exact contexts, the clusters' means and the d rows of Σ.

    Args:
        labels: Each context's cluster, which an exact one leaves.
        masses: exp(b) divided by `scale`. The clustered contexts' bias is fixed, so their weights
            in the means and in Σ are too.

    Attributes:
        exact: The exact contexts, which are the first anchors.
        slots: Each context's anchor.
        frequency_fractions: Each clustered context's part of its cluster's frequency.
    """

    def __init__(
        self, labels: Array, is_exact: Array, column_sums: Array, masses: Array, scale: float
    ) -> None:
        self.exact, self.clusters = np.flatnonzero(is_exact), int(labels.max()) + 1
        slots = np.where(is_exact, is_exact.cumsum() - 1, len(self.exact) + labels)
        self.slots = slots.astype(np.int32)
        sums = column_sums * ~is_exact
        self.frequency_fractions = sums * reciprocal(np.bincount(labels, sums))[labels]
        self._totals = np.bincount(labels, masses * ~is_exact)
        with np.errstate(divide="ignore"):
            self._log_totals = np.log(scale * self._totals)

    def anchors(self, contexts: Array, bias: Array, moments: Moments) -> Columns:
        means = self._means(moments)
        # Σ is the whole second moment, less what the means account for.
        spread = (2 * moments.second - gram(means, self._totals, 1)) / self._totals.sum()
        biases = bias[self.exact], self._log_totals, np.zeros(len(spread))
        return Columns(
            np.concatenate([contexts[self.exact], means, spread], dtype=bias.dtype),
            np.concatenate(biases, dtype=bias.dtype),
        )

    def moment_gradients(self, moments: Moments, grad_anchors: Array) -> Moments:
        """The last d rows of `grad_anchors` are twice the gradient of Σ."""
        grad_clustered = grad_anchors[len(self.exact) :].astype(float)
        grad_means, grad_spread = np.split(grad_clustered, [self.clusters])
        second = grad_spread / self._totals.sum()
        first = grad_means * reciprocal(self._totals)[:, None]
        return Moments(first - _core.multiply(self._means(moments), second, 1), second)

    def _means(self, moments: Moments) -> Array:
        return moments.first * reciprocal(self._totals)[:, None]


@dataclass(frozen=True)
class ExpandedRows:
    """−Σ r_i log Z_i, for rows that share one expansion. `evaluator` is that of a `FarShard`."""

    expansion: Expansion
    evaluator: Evaluator
    inflation: float

    def evaluate(
        self, rows: RowBlock, factors: Factors, moments: Moments, gradients: Gradients
    ) -> tuple[float, Moments]:
        """Returns the value, and the gradients of the clustered contexts' `moments`.

        The gradient in `rows` is overwritten, and then those of the exact contexts are added to.
        """
        far, exact = self.expansion, self.expansion.exact
        anchors = far.anchors(factors.contexts, factors.bias, moments)
        columns = Columns(self._signed(anchors.vectors, factors), anchors.bias)
        value = self.evaluator(rows, columns, grad_columns := columns.empty())
        grad_anchors = self._signed(grad_columns.vectors, factors)
        if gradients.contexts is not None and gradients.bias is not None:
            gradients.contexts[exact] += grad_anchors[: len(exact)]
            gradients.bias[exact] += grad_columns.bias[: len(exact)]
        return value, far.moment_gradients(moments, grad_anchors)

    def _signed(self, anchors: Array, factors: Factors) -> Array:
        """Apply the signs, on both sides of Σ, and inflate Σ. A gradient takes the same map."""
        anchors, dim = factors.signed(anchors).copy(), anchors.shape[1]
        anchors[-dim:] = self.inflation * factors.signed(anchors[-dim:].T).T
        return anchors


@dataclass(frozen=True)
class FarShard(Shard):
    """Each entry is the log of the fraction of a cluster that its row does not treat exactly."""

    exact: int

    def evaluate(
        self, rows: RowBlock, columns: Columns, grad_columns: Columns, threads: int
    ) -> float:
        factors, out = (rows.words, *columns), (rows.grad_words, *grad_columns)
        counts = self.entries, self.row_sums, rows.log_partition
        return _core.far_softmax(*factors, self.exact, *counts, out, self.blocks, threads)
