// What happens to a block of logits between the first product and the other two.
#pragma once

#include "kernels/exp.hpp"

namespace exactvec {
namespace {

template <typename Real>
constexpr int kBlockVectors = kBlockRows / kLanes<Real>;

// Sums run this far in Real before they are added in double.
constexpr Index kShortSum = 64;

// sums_i = Σ_j term(j, i), where term gives a vector of lanes from i on.
template <typename Real, typename Term>
EXACTVEC_INLINE void sum_over_block(Index count, double* sums, const Term& term) {
  for (Index i = 0; i < kBlockRows; ++i) sums[i] = 0;
  for (Index first = 0; first < count; first += kShortSum) {
    alignas(kVectorBytes) Real partial[kBlockRows] = {};
    for (Index j = first; j < smaller(count, first + kShortSum); ++j) {
      _Pragma("GCC unroll 3") for (Index i = 0; i < kBlockRows; i += kLanes<Real>) {
        store(partial + i, load(partial + i) + term(j, i));
      }
    }
    for (Index i = 0; i < kBlockRows; ++i) sums[i] += partial[i];
  }
}

template <typename Real>
void block_peaks(const Real* block, Index count, Real* peaks) {
  Vector<Real> best[kBlockVectors<Real>];
  for (auto& lanes : best) lanes = splat(-Real(__builtin_inf()));
  for (Index j = 0; j < count; ++j) {
    EXACTVEC_UNROLL
    for (int v = 0; v < kBlockVectors<Real>; ++v) {
      best[v] = larger(load(block + j * kBlockRows + v * kLanes<Real>), best[v]);
    }
  }
  for (int v = 0; v < kBlockVectors<Real>; ++v) store(peaks + v * kLanes<Real>, best[v]);
}

template <typename Real>
void block_winners(const Real* block, Index count, Real* peaks, std::int32_t* winners) {
  block_peaks(block, count, peaks);
  Real first[kBlockRows] = {};
  for (Index j = count; j-- > 0;) {
    for (Index i = 0; i < kBlockRows; i += kLanes<Real>) {
      const auto wins = load(block + j * kBlockRows + i) == load(peaks + i);
      store(first + i, wins ? splat(Real(j)) : load(first + i));
    }
  }
  for (Index i = 0; i < kBlockRows; ++i) winners[i] = std::int32_t(first[i]);
}

template <typename Real>
void block_exponentiate(Real* block, Index count, const Real* peaks, double* sums) {
  sum_over_block<Real>(count, sums, [=](Index j, Index i) {
    Real* x = block + j * kBlockRows + i;
    const Vector<Real> power = exp_of_negative<Real>(load(x) - load(peaks + i));
    store(x, power);
    return power;
  });
}

template <typename Real>
void block_scale(Real* block, Index count, const Real* factors) {
  for (Real* line = block; line < block + count * kBlockRows; line += kBlockRows) {
    EXACTVEC_UNROLL
    for (Index i = 0; i < kBlockRows; i += kLanes<Real>) {
      store(line + i, load(line + i) * load(factors + i));
    }
  }
}

template <typename Real>
void block_softplus(Real* block, Index count, const Real* shares, const Real* factors,
                    double* sums) {
  sum_over_block<Real>(count, sums, [=](Index j, Index i) {
    Real* at = block + j * kBlockRows + i;
    const Vector<Real> x = load(at);
    const Real share = shares[j];
    // With t = exp(-|x|): softplus = max(x, 0) + log(1 + t), sigmoid = (1 or t) / (1 + t).
    const Vector<Real> t = exp_of_negative<Real>(-larger(x, -x));
    const Vector<Real> sigmoid = (x > Real(0) ? splat(Real(1)) : t) / (t + Real(1));
    store(at, sigmoid * (share * load(factors + i)));
    return share * (larger(x, Vector<Real>{}) + log1p_of_fraction<Real>(t));
  });
}

}  // namespace
}  // namespace exactvec
