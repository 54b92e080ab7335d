"""What stands in for the rare contexts: clusters of them, expanded to second order."""

import numpy as np

from exactvec import _core
from exactvec.linalg.dense import gram, reciprocal
from exactvec.linalg.kmeans import Members
from exactvec.objective.factors import Columns
from exactvec.objective.far_field.clusters import EXACT
from exactvec.support.types import Array


class Expansion:
    """The anchors are the exact contexts, the clusters' means and the d rows of Σ.

    The clustered contexts' `bias` is held, so their weights in the means and in Σ are fixed.

    Attributes:
        slots: Each context's anchor. The first `exact` have one context each.
        frequency_shares: Each clustered context's part of its cluster's frequency.
        masses: exp(b) for a clustered context, and 0 for an exact one.
    """

    def __init__(self, clusters: Array, column_sums: Array, bias: Array) -> None:
        self.is_exact = is_exact = clusters == EXACT
        self.exact, self.clusters = int(is_exact.sum()), int(clusters.max()) + 1
        self.slots = np.where(is_exact, is_exact.cumsum() - 1, self.exact + clusters).astype("i4")
        self.masses = np.exp(np.where(is_exact, -np.inf, bias), dtype=np.float64)
        self.frequency_shares = self._shares(column_sums * ~is_exact)
        totals = np.bincount(self.slots, self.masses)
        self._log_totals, self._sizes = np.log(totals[self.exact :]), totals / totals.sum()
        self._members = Members(self.slots)
        self._in_cluster = (self._shares(self.masses) + is_exact).astype(bias.dtype)
        self._in_all = self.masses / totals.sum()

    def anchors(self, contexts: Array, bias: Array, threads: int) -> Columns:
        means = self._members.sums(self._in_cluster, contexts, threads)
        # Σ is the whole second moment, less what the means account for.
        spread = gram(contexts, self._in_all, threads) - gram(means, self._sizes, threads)
        biases = bias[self.is_exact], self._log_totals, np.zeros(len(spread))
        return Columns(
            np.concatenate([means, spread], dtype=bias.dtype),
            np.concatenate(biases, dtype=bias.dtype),
        )

    def add_gradient(
        self, contexts: Array, anchors: Array, of_anchors: Array, of_contexts: Array, threads: int
    ) -> None:
        """Carry the gradient of the anchors over to that of C."""
        shares = self._in_cluster, self._in_all.astype(contexts.dtype)
        _core.add_cluster_gradient(
            contexts, self.slots, *shares, anchors, of_anchors, of_contexts, threads
        )

    def _shares(self, weights: Array) -> Array:
        return weights * reciprocal(np.bincount(self.slots, weights))[self.slots]
