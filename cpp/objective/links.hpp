// What each objective does with a block of logits.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "dispatch.hpp"
#include "objective/tile_loop.hpp"

namespace exactvec {

// Calls visit(logit, value) for each entry in the block's rows.
template <typename Real, typename Visit>
void for_entries(const Block<Real>& block, SparseRows<Real> entries, const Visit& visit) {
  for (Index i = 0; i < block.rows; ++i) {
    const Index row = block.first_row + i;
    for (Index e = entries.starts[row]; e < entries.starts[row + 1]; ++e) {
      visit(block.logits[entries.columns[e] * kBlockRows + i], entries.values[e]);
    }
  }
}

// Σ_ij N_ij x_ij − Σ_i r_i log Z_i.
//
// The anchors are `exact` contexts. In the far field they are followed by the means of `clusters`
// and then by the d rows of Σ, whose "logits" are Σw. Z_i then gains the row's observed rare
// contexts, and u_ik exp(x_ik + w·Σw / 2) for each cluster.
template <typename Real>
struct SoftmaxLink {
  SparseRows<Real> counts;  // N on the exact contexts
  const double* row_sums;
  Index exact;
  bool wants_gradient;
  double* log_partition;  // Out. In the far field, also in: the log of the observed rare terms.
  Index clusters = 0;
  Index dim = 0;
  SparseRows<Real> log_unseen = {};  // log u_ik where it is not 0, in the anchors' numbering

  double operator()(const Block<Real>& block) const {
    const Kernels<Real>& kernel = kernels<Real>();
    Real* far = block.logits + exact * kBlockRows;
    Real* spread = far + clusters * kBlockRows;
    double* log_z = log_partition + block.first_row;

    double value = 0;
    for_entries(block, counts, [&](Real x, Real count) { value += double(count) * x; });

    Real peaks[kBlockRows], far_peaks[kBlockRows], half_variance[kBlockRows] = {};
    double sums[kBlockRows], far_sums[kBlockRows] = {};
    kernel.block_peaks(block.logits, exact, peaks);
    if (clusters > 0) {
      for_entries(block, log_unseen, [](Real& x, Real offset) { x += offset; });
      for_lanes([&](Index at, Index i) { half_variance[i] += spread[at] * block.words[at] / 2; });
      kernel.block_peaks(far, clusters, far_peaks);
      for (Index i = 0; i < kBlockRows; ++i) {
        const Real observed = i < block.rows ? Real(log_z[i]) : 0;
        peaks[i] = std::max({peaks[i], far_peaks[i] + half_variance[i], observed});
        far_peaks[i] = std::max(far_peaks[i], peaks[i] - half_variance[i]);
      }
      kernel.block_exponentiate(far, clusters, far_peaks, far_sums);
    }
    kernel.block_exponentiate(block.logits, exact, peaks, sums);

    Real factors[kBlockRows] = {};
    for (Index i = 0; i < block.rows; ++i) {
      const double observed = clusters > 0 ? std::exp(log_z[i] - peaks[i]) : 0;
      const double z = sums[i] + far_sums[i] + observed, r = row_sums[block.first_row + i];
      log_z[i] = peaks[i] + std::log(z);
      value -= r * log_z[i];
      factors[i] = Real(-r / z);
    }
    if (!wants_gradient) return value;

    kernel.block_scale(block.logits, exact + clusters, factors);
    for_entries(block, counts, [](Real& derivative, Real count) { derivative += count; });
    // This gives W its gradient through w·Σw / 2, and Σ twice its own.
    Real far_mass[kBlockRows];
    for (Index i = 0; i < kBlockRows; ++i) far_mass[i] = factors[i] * Real(far_sums[i]);
    for_lanes([&](Index at, Index i) { spread[at] = far_mass[i] * block.words[at]; });
    return value;
  }

  // Calls visit(position, lane) over the lines of Σ.
  template <typename Visit>
  void for_lanes(const Visit& visit) const {
    for (Index k = 0; k < dim; ++k) {
      for (Index i = 0; i < kBlockRows; ++i) visit(k * kBlockRows + i, i);
    }
  }
};

// Σ_ij N_ij log σ(x_ij) + Σ_ij negatives_i shares_j log σ(−x_ij)
template <typename Real>
struct SgnsLink {
  SparseRows<Real> counts;
  const double* negatives;  // k·r_i
  const Real* shares;       // q_j
  Index contexts;

  double operator()(const Block<Real>& block) const {
    double value = 0;
    std::vector<Real> pulls;
    for_entries(block, counts, [&](Real x, Real count) {
      const Real t = std::exp(-std::abs(x));
      value -= double(count) * (std::max(-x, Real(0)) + std::log1p(t));
      pulls.push_back(count * (x < 0 ? 1 : t) / (1 + t));
    });

    const double* weights = negatives + block.first_row;
    Real factors[kBlockRows] = {};
    double sums[kBlockRows];
    for (Index i = 0; i < block.rows; ++i) factors[i] = Real(-weights[i]);
    kernels<Real>().block_softplus(block.logits, contexts, shares, factors, sums);
    for (Index i = 0; i < block.rows; ++i) value -= weights[i] * sums[i];

    const Real* pull = pulls.data();
    for_entries(block, counts, [&](Real& derivative, Real) { derivative += *pull++; });
    return value;
  }
};

// No objective: it notes each row's highest logit, which is the assignment step of k-means.
template <typename Real>
struct WinnerLink {
  Index contexts;
  std::int32_t* winners;

  double operator()(const Block<Real>& block) const {
    Real peaks[kBlockRows];
    std::int32_t found[kBlockRows];
    kernels<Real>().block_winners(block.logits, contexts, peaks, found);
    std::copy_n(found, block.rows, winners + block.first_row);
    return 0;
  }
};

}  // namespace exactvec
