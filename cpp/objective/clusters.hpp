// The chain rule from the far field's anchors back to the contexts that they stand for.
#pragma once

#include "linalg/factor.hpp"
#include "objective/tile_loop.hpp"

namespace exactvec {

// out_j = c_j·μ_k, for the cluster k of context j.
template <typename Real>
void mean_dots(Matrix<const Real> contexts, const std::int32_t* slots, const Real* means,
               double* out, int threads) {
  const Index dim = contexts.columns;
  parallel_ranges(contexts.rows, 512, threads, [&](Index begin, Index end, int) {
    for (Index j = begin; j < end; ++j) {
      out[j] = kernels<Real>().dot(contexts.data + j * dim, means + slots[j] * dim, dim);
    }
  });
}

// With ω_j = exp(b_j) / Q_k in cluster k, π_j = exp(b_j) / Σ_k Q_k and δ_j = c_j − μ_k, the anchors
// are μ_k = Σ ω_j c_j with the bias log Q_k, and Σ = Σ π_j δ_j δ_jᵀ.
template <typename Real>
struct Clusters {
  Matrix<const Real> contexts;
  const std::int32_t* slots;   // each context's anchor
  const Real* cluster_shares;  // ω
  const Real* far_shares;      // π
  const Real* mean_pulls;      // So much of μ_k goes in the gradient of c_j, for its stretch.
  Matrix<const Real> anchors;

  // Adds to the gradients of C and b. The last d rows of `anchor_gradient` are S = 2 ∂F/∂Σ.
  void add_gradient(const Real* anchor_gradient, const Real* anchor_bias_gradient,
                    Real* context_gradient, Real* bias_gradient, int threads) const {
    const Kernels<Real>& kernel = kernels<Real>();
    const Index dim = contexts.columns, spread = (anchors.rows - dim) * dim;
    const Factor<Real> s({anchor_gradient + spread, dim, dim});
    const double trace = kernel.dot(anchor_gradient + spread, anchors.data + spread, dim * dim);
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
        const Real *delta = deltas + (j - begin) * dim, *pull = pulls + (j - begin) * s.width;
        const Real* of_anchor = anchor_gradient + slots[j] * dim;
        const Real omega = cluster_shares[j], pi = far_shares[j];
        Real* out = context_gradient + j * dim;
        kernel.mix(1, out, omega, of_anchor, dim, out);
        kernel.mix(1, out, pi, pull, dim, out);
        kernel.mix(1, out, mean_pulls[j], anchors.data + slots[j] * dim, dim, out);
        bias_gradient[j] +=
            Real(omega * (anchor_bias_gradient[slots[j]] + kernel.dot(of_anchor, delta, dim)) +
                 pi * (kernel.dot(pull, delta, dim) - trace) / 2);
      }
    });
  }
};

}  // namespace exactvec
