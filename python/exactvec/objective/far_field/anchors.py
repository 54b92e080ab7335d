"""What stands in for the rare contexts: clusters of them, expanded to second order."""

from dataclasses import dataclass

import numpy as np

from exactvec import _core, tuning
from exactvec.linalg.dense import gram, reciprocal, squared_lengths
from exactvec.linalg.kmeans import Members
from exactvec.objective.far_field.clusters import EXACT
from exactvec.objective.shards import Columns
from exactvec.support.types import Array


@dataclass(frozen=True)
class Anchors:
    """The exact contexts, the clusters' means and the d rows of Σ, with their biases.

    Attributes:
        cluster_shares, far_shares: Each context's part of its anchor, and of all clusters.
        sizes: Each mean's part of all clusters.
        along: (c_j − μ_k)·μ_k for each context.
        variances, squares: For each mean, the variance of `along`, and |μ_k|² + a guard.
        stretches: γ_k. A cluster's covariance is taken as Σ + γ_k μ_k μ_kᵀ.
    """

    vectors: Array
    bias: Array
    cluster_shares: Array
    far_shares: Array
    sizes: Array
    along: Array
    variances: Array
    squares: Array
    stretches: Array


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
        along = _core.mean_dots(contexts, self.slots, means, threads)
        along -= np.bincount(self.slots, cluster_shares * along)[self.slots]
        variances = np.bincount(self.slots, cluster_shares * along**2)
        squares = squared_lengths(means, threads) + tuning.SHORTEST_SQUARE
        stretches = variances / squares**2
        # Σ is the whole second moment, less what the means and their stretches account for.
        accounted = sizes * (1 + stretches)
        spread = gram(contexts, far_shares, threads) - gram(means, accounted, threads)
        return Anchors(
            np.concatenate([means, spread], dtype=dtype),
            np.concatenate([log_totals, np.zeros(len(spread))], dtype=dtype),
            cluster_shares,
            far_shares,
            sizes,
            along,
            variances,
            squares,
            stretches,
        )

    def add_gradient(
        self, contexts: Array, anchors: Anchors, of_columns: Columns, threads: int
    ) -> None:
        """Carry the gradients of the anchors, their bias and γ over to those of C and b."""
        of_variances = self._through_stretches(contexts, anchors, of_columns, threads)[self.slots]
        shares, along = anchors.cluster_shares, anchors.along
        of_columns.bias[:] += of_variances * shares * (along**2 - anchors.variances[self.slots])
        _core.add_cluster_gradient(
            contexts,
            self.slots,
            shares.astype(contexts.dtype),
            anchors.far_shares.astype(contexts.dtype),
            (2 * of_variances * shares * along).astype(contexts.dtype),
            anchors.vectors,
            of_columns.anchors,
            of_columns.anchor_bias,
            of_columns.contexts,
            of_columns.bias,
            threads,
        )

    def _through_stretches(
        self, contexts: Array, anchors: Anchors, of_columns: Columns, threads: int
    ) -> Array:
        """Add what γ gives the means' gradients, and return the gradient of the variances."""
        count, stretches = len(anchors.sizes), anchors.stretches
        means, of_means = anchors.vectors[:count], of_columns.anchors[:count]
        # Σ has −size·γ μ μᵀ for each cluster, and the last rows of the gradient are 2 ∂F/∂Σ.
        pulls = _core.multiply(means, of_columns.anchors[count:], threads)
        costs = anchors.sizes * _core.row_dots(pulls, means, threads) / 2
        of_columns.anchor_bias[:count] -= stretches * costs
        of_stretches = np.pad(of_columns.stretches, (self.exact, 0)) - costs

        of_variances = of_stretches / anchors.squares**2
        leanings = self._members.sums(anchors.cluster_shares * anchors.along, contexts, threads)
        of_means += (
            (2 * of_variances)[:, None] * leanings
            - (4 * of_stretches * stretches / anchors.squares)[:, None] * means
            - (anchors.sizes * stretches)[:, None] * pulls
        )
        return of_variances
