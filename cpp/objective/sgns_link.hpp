#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "objective/block_entries.hpp"

namespace exactvec {

// Σ_ij N_ij log σ(x_ij) + Σ_ij negatives_i noise_j log σ(−x_ij)
template <typename Real>
struct SgnsLink {
  SparseRows<Real> counts;
  const double* negatives;  // k·r_i
  const Real* noise;        // q_j

  double operator()(const Block<Real>& block) const {
    const double* weights = negatives + block.first_row;
    Real factors[kBlockRows] = {};
    for (Index i = 0; i < block.rows; ++i) factors[i] = Real(-weights[i]);

    double value = 0, sums[kBlockRows] = {};
    BlockEntries entries(block, counts);
    std::vector<std::pair<Real*, Real>> pulls;
    block.for_chunks(0, block.anchors.vectors.rows, [&](Real* logits, Index first, Index count) {
      pulls.clear();
      entries.up_to(first + count, [&](Index, Real& x, Real n) {
        const Real t = std::exp(-std::abs(x));
        value -= double(n) * (std::max(-x, Real(0)) + std::log1p(t));
        pulls.emplace_back(&x, n * (x < 0 ? 1 : t) / (1 + t));
      });
      kernels<Real>().block_softplus(logits, count, noise + first, factors, sums);
      for (const auto& [derivative, pull] : pulls) *derivative += pull;
    });
    for (Index i = 0; i < block.rows; ++i) value -= weights[i] * sums[i];
    return value;
  }
};

}  // namespace exactvec
