#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "objective/block_entries.hpp"

namespace exactvec {

// Σ_ij N_ij x_ij − Σ_i r_i log Z_i.
//
// The anchors are `exact` contexts. In the far field they are followed by the means of `clusters`
// and then by the d rows of Σ, whose "logits" are Σw. Z_i then gains the row's observed rare
// contexts, and u_ik exp(x_ik + w·Σw / 2) for each cluster.
template <typename Real>
struct SoftmaxLink {
  SparseRows<Real> counts;  // N on the exact contexts. A row that has any must have r_i > 0.
  const double* row_sums;
  Index exact;
  bool wants_gradient;
  double* log_partition;  // Out. In the far field, also in: the log of the observed rare terms.
  Index clusters = 0;
  Index dim = 0;
  SparseRows<Real> log_unseen = {};  // log u_ik where it is not 0, in the anchors' numbering

  // The sums of exp(x − level) for each row of a block.
  struct Sums {
    double near[kBlockRows] = {}, far[kBlockRows] = {};
    double linear = 0;  // Σ N x
  };

  double operator()(const Block<Real>& block) const {
    Real levels[kBlockRows], half_variance[kBlockRows] = {};
    const Index first_spread = exact + clusters;
    Real* spread = block.logits + first_spread * kBlockRows;
    block.for_chunks(first_spread, first_spread + dim, [](Real*, Index, Index) {});
    for (Index at = 0; at < dim * kBlockRows; at += kBlockRows) {
      for (Index i = 0; i < kBlockRows; ++i)
        half_variance[i] += spread[at + i] * block.words[at + i] / 2;
    }

    // The peak of a few logits is nearly always near enough the true one, and costs no pass.
    find_levels(block, std::min(exact, kGlance), 0, half_variance, levels);
    Sums sums = exponentiate(block, half_variance, levels);
    if (overflowed(sums, block.rows)) {
      find_levels(block, exact, clusters, half_variance, levels);
      sums = exponentiate(block, half_variance, levels);
    }

    double value = sums.linear;
    Real inverses[kBlockRows], far_mass[kBlockRows];
    double* log_z = log_partition + block.first_row;
    for (Index i = 0; i < block.rows; ++i) {
      const double observed = clusters > 0 ? std::exp(log_z[i] - levels[i]) : 0;
      const double z = sums.near[i] + sums.far[i] + observed, r = row_sums[block.first_row + i];
      log_z[i] = levels[i] + std::log(z);
      value -= r * log_z[i];
      block.factors[i] = Real(-r / z);
      inverses[i] = Real(-z / r);
    }
    if (!wants_gradient) return value;

    // G = N − r exp(x) / Z, over the row's factor.
    BlockEntries(block, counts).up_to(exact, [&](Index i, Real& g, Real n) {
      g += n * inverses[i];
    });
    if (clusters == 0) return value;
    // This gives W its gradient through w·Σw / 2, and Σ twice its own.
    std::copy_n(sums.far, kBlockRows, far_mass);
    kernels<Real>().scale_columns({spread, dim, kBlockRows}, far_mass,
                                  {block.spread_pull, nullptr});
    kernels<Real>().scale_columns({block.words, dim, kBlockRows}, far_mass, {spread, nullptr});
    return value;
  }

 private:
  static constexpr Index kGlance = 8;

  // The peak over the observed rare terms and the first so many exact contexts and clusters.
  void find_levels(const Block<Real>& block, Index some_exact, Index some_clusters,
                   const Real* half_variance, Real* levels) const {
    const auto raise = [&](Real* x, Index, Index count) {
      kernels<Real>().block_peaks(x, count, levels);
    };
    std::fill_n(levels, kBlockRows, std::numeric_limits<Real>::lowest());
    for_clusters(block, some_clusters, raise);
    for (Index i = 0; i < kBlockRows && some_clusters > 0; ++i) levels[i] += half_variance[i];
    block.for_chunks(0, some_exact, raise);
    for (Index i = 0; i < block.rows && clusters > 0; ++i) {
      levels[i] = std::max(levels[i], Real(log_partition[block.first_row + i]));
    }
  }

  Sums exponentiate(const Block<Real>& block, const Real* half_variance, const Real* levels) const {
    Sums sums;
    BlockEntries entries(block, counts);
    block.for_chunks(0, exact, [&](Real* x, Index first, Index count) {
      double linear = 0;
      entries.up_to(first + count, [&](Index, Real logit, Real n) { linear += double(n) * logit; });
      sums.linear += linear;
      kernels<Real>().block_exponentiate(x, count, levels, sums.near);
    });
    Real far_levels[kBlockRows];
    for (Index i = 0; i < kBlockRows; ++i) far_levels[i] = levels[i] - half_variance[i];
    for_clusters(block, clusters, [&](Real* x, Index, Index count) {
      kernels<Real>().block_exponentiate(x, count, far_levels, sums.far);
    });
    return sums;
  }

  static bool overflowed(const Sums& sums, Index rows) {
    for (Index i = 0; i < rows; ++i) {
      if (!(sums.near[i] + sums.far[i] < std::exp(double(kHeadroom)))) return true;
    }
    return false;
  }

  // Like for_chunks, on x_ik + log u_ik for the clusters.
  template <typename Visit>
  void for_clusters(const Block<Real>& block, Index some, const Visit& visit) const {
    if (some == 0) return;
    BlockEntries entries(block, log_unseen);
    block.for_chunks(exact, exact + some, [&](Real* x, Index first, Index count) {
      entries.up_to(first + count, [](Index, Real& logit, Real offset) { logit += offset; });
      visit(x, first, count);
    });
  }
};

}  // namespace exactvec
