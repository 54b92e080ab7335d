// The chain rule from the far field's anchors back to the contexts that they stand for.
#pragma once

#include "linalg/factor.hpp"
#include "objective/tile_loop.hpp"

namespace exactvec {

// With ω_j = exp(b_j) / Q_k in cluster k, π_j = exp(b_j) / Σ_k Q_k and δ_j = c_j − μ_k, the anchors
// are μ_k = Σ ω_j c_j with the bias log Q_k, and Σ = Σ π_j δ_j δ_jᵀ.
template <typename Real>
struct Clusters {
  Matrix<const Real> contexts;
  const std::int32_t* slots;   // each context's anchor
  const Real* cluster_shares;  // ω
  const Real* far_shares;      // π
  Matrix<const Real> anchors;

  // Adds to the gradient of C. The last d rows of `anchor_gradient` are S = 2 ∂F/∂Σ.
  void add_gradient(const Real* anchor_gradient, Real* context_gradient, int threads) const {
    const Kernels<Real>& kernel = kernels<Real>();
    const Index dim = contexts.columns;
    const Factor<Real> s({anchor_gradient + (anchors.rows - dim) * dim, dim, dim});
    const Buffer<Real> scratch(threads * kBlockRows * (dim + s.width));

    parallel_ranges(contexts.rows, kBlockRows, threads, [&](Index begin, Index end, int thread) {
      Real* deltas = scratch + thread * kBlockRows * (dim + s.width);
      Real* pulls = deltas + kBlockRows * dim;
      for (Index j = begin; j < end; ++j) {
        kernel.mix(1, contexts.data + j * dim, -1, anchors.data + slots[j] * dim, dim,
                   deltas + (j - begin) * dim);
      }
      s.apply(deltas, end - begin, pulls);
      // An exact context is a cluster of one, with ω = 1, π = 0 and δ = 0.
      for (Index j = begin; j < end; ++j) {
        Real* out = context_gradient + j * dim;
        kernel.mix(1, out, cluster_shares[j], anchor_gradient + slots[j] * dim, dim, out);
        kernel.mix(1, out, far_shares[j], pulls + (j - begin) * s.width, dim, out);
      }
    });
  }
};

}  // namespace exactvec
