"""What stands in for the rare contexts: clusters of them, expanded to second order."""

from dataclasses import dataclass

import numpy as np

from exactvec import _core
from exactvec.linalg.dense import gram, reciprocal
from exactvec.linalg.kmeans import Members
from exactvec.objective.far_field.clusters import EXACT
from exactvec.support.types import Array


@dataclass(frozen=True)
class Anchors:
    """The exact contexts, the clusters' means and the d rows of Σ, with their biases.

    Attributes:
        cluster_shares, far_shares: Each context's part of its anchor, and of all clusters.
    """

    vectors: Array
    bias: Array
    cluster_shares: Array
    far_shares: Array


class Expansion:
    """Numbers the anchors: `slots` is each context's, and the first `exact` have one context."""

    def __init__(self, clusters: Array, column_sums: Array) -> None:
        is_exact = clusters == EXACT
        self.exact = int(is_exact.sum())
        self.slots = np.where(is_exact, is_exact.cumsum() - 1, self.exact + clusters).astype("i4")
        self.clusters = int(clusters.max()) + 1
        self.frequency_shares = (
            column_sums * reciprocal(np.bincount(self.slots, column_sums))[self.slots]
        )
        self._members = Members(self.slots)

    def anchors(self, contexts: Array, bias: Array, threads: int) -> Anchors:
        members, dtype = self._members, contexts.dtype
        peaks = np.maximum.reduceat(bias[members.order], members.starts[:-1]).astype(np.float64)
        masses = np.exp(bias - peaks[self.slots])
        totals = np.bincount(self.slots, masses)
        cluster_shares, log_totals = masses / totals[self.slots], peaks + np.log(totals)
        means = members.sums(cluster_shares, contexts, threads)

        sizes = np.zeros(len(means))
        sizes[self.exact :] = np.exp(log_totals[self.exact :] - log_totals[self.exact :].max())
        sizes /= sizes.sum()
        far_shares = cluster_shares * sizes[self.slots]
        # Σ is the whole second moment, less what the means account for.
        spread = gram(contexts, far_shares, threads) - gram(means, sizes, threads)
        return Anchors(
            np.concatenate([means, spread], dtype=dtype),
            np.concatenate([log_totals, np.zeros(len(spread))], dtype=dtype),
            cluster_shares.astype(dtype),
            far_shares.astype(dtype),
        )

    def add_gradient(
        self, contexts: Array, anchors: Anchors, of_anchors: Array, of_contexts: Array, threads: int
    ) -> None:
        """Carry the gradient of the anchors over to that of C."""
        shares = anchors.cluster_shares, anchors.far_shares
        _core.add_cluster_gradient(
            contexts, self.slots, *shares, anchors.vectors, of_anchors, of_contexts, threads
        )
