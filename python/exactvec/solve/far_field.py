"""What stands in for the rare contexts: clusters of them, expanded to second order."""

from dataclasses import dataclass
from typing import SupportsInt

import numpy as np

from exactvec import _core
from exactvec.solve.counts import reciprocal
from exactvec.solve.kmeans import Members, k_means
from exactvec.solve.settings import Settings
from exactvec.solve.shards import Side
from exactvec.solve.spectral import gram
from exactvec.support.types import Array

# Up to this many contexts every term is kept.
FULL_LIMIT = 20_000
EXACT_CONTEXTS = 1024
CLUSTERS = 1024
EXACT = -1
# A mean near zero has no direction for its cluster to be stretched in.
SHORTEST_SQUARE = 0.1


def is_large(settings: Settings, contexts: SupportsInt) -> bool:
    """Whether so many contexts call for a far field."""
    return not (settings.full or settings.method == "sgns") and int(contexts) > FULL_LIMIT


def choose_clusters(
    contexts: Array, column_sums: Array, threads: int, sizes: tuple[int, int] | None = None
) -> Array:
    """EXACT for the most frequent contexts, and a k-means cluster of their vectors for the rest.

    `sizes` takes the place of EXACT_CONTEXTS and CLUSTERS.
    """
    exact, count = sizes or (EXACT_CONTEXTS, CLUSTERS)
    order = np.argsort(-column_sums, kind="stable")[: np.count_nonzero(column_sums)]
    rare = order[exact:]
    points = contexts[rare]
    # Long vectors make most of the error, so they are spread out to get finer clusters.
    _core.scale_rows(points, np.sqrt(_core.row_dots(points, points, threads)), None, threads)
    clusters = np.zeros(len(contexts), np.int32)  # An empty column has no weight in any cluster.
    clusters[order[:exact]] = EXACT
    clusters[rare] = k_means(points, column_sums[rare], count, threads)
    return clusters


@dataclass(frozen=True)
class Anchors:
    """The exact contexts, the clusters' means and the d rows of Σ, with their biases.

    Attributes:
        cluster_shares, far_shares: Each context's part of its anchor, and of all clusters.
        sizes: Each mean's part of all clusters.
        along: (c_j − μ_k)·μ_k for each context.
        variances, squares: For each mean, the variance of `along`, and |μ_k|² + SHORTEST_SQUARE.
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


class FarField:
    """Numbers the anchors: `slots` is each context's, and the first `exact` have one context."""

    def __init__(self, clusters: Array, column_sums: Array) -> None:
        is_exact = clusters == EXACT
        self.exact = int(is_exact.sum())
        self.slots = np.where(is_exact, np.cumsum(is_exact) - 1, self.exact + clusters)
        self.slots = self.slots.astype(np.int32)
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
        squares = _core.row_dots(means, means, threads) + SHORTEST_SQUARE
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

    def add_gradient(self, contexts: Array, anchors: Anchors, of_side: Side, threads: int) -> None:
        """Carry the gradients of the anchors, their bias and γ over to those of C and b."""
        of_variances = self._through_stretches(contexts, anchors, of_side, threads)[self.slots]
        shares, along = anchors.cluster_shares, anchors.along
        of_side.bias[:] += of_variances * shares * (along**2 - anchors.variances[self.slots])
        _core.add_cluster_gradient(
            contexts,
            self.slots,
            shares.astype(contexts.dtype),
            anchors.far_shares.astype(contexts.dtype),
            (2 * of_variances * shares * along).astype(contexts.dtype),
            anchors.vectors,
            of_side.anchors,
            of_side.anchor_bias,
            of_side.contexts,
            of_side.bias,
            threads,
        )

    def _through_stretches(
        self, contexts: Array, anchors: Anchors, of_side: Side, threads: int
    ) -> Array:
        """Add what γ gives the means' gradients, and return the gradient of the variances."""
        count, stretches = len(anchors.sizes), anchors.stretches
        means, of_means = anchors.vectors[:count], of_side.anchors[:count]
        # Σ has −size·γ μ μᵀ for each cluster, and the last rows of the gradient are 2 ∂F/∂Σ.
        pulls = _core.multiply(means, of_side.anchors[count:], threads)
        costs = anchors.sizes * _core.row_dots(pulls, means, threads) / 2
        of_side.anchor_bias[:count] -= stretches * costs
        of_stretches = np.pad(of_side.stretches, (self.exact, 0)) - costs

        of_variances = of_stretches / anchors.squares**2
        leanings = self._members.sums(anchors.cluster_shares * anchors.along, contexts, threads)
        of_means += (
            (2 * of_variances)[:, None] * leanings
            - (4 * of_stretches * stretches / anchors.squares)[:, None] * means
            - (anchors.sizes * stretches)[:, None] * pulls
        )
        return of_variances
