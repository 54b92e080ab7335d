// What happens to a block of logits between the first product and the other two.
#pragma once

#include "kernels/exp.hpp"

namespace exactvec {
namespace {

// sums_i += Σ_j term(j, i), where term gives a vector of lanes from i on. The caller keeps `count`
// small, so that the sum runs only a short way in Real.
template <typename Real, typename Term>
EXACTVEC_INLINE void sum_over_block(Index count, double* sums, const Term& term) {
  alignas(kVectorBytes) Real partial[kBlockRows] = {};
  for (Index j = 0; j < count; ++j) {
    _Pragma("GCC unroll 3") for (Index i = 0; i < kBlockRows; i += kLanes<Real>) {
      store(partial + i, load(partial + i) + term(j, i));
    }
  }
  for (Index i = 0; i < kBlockRows; ++i) sums[i] += partial[i];
}

template <typename Real>
void block_peaks(const Real* block, Index count, Real* peaks) {
  for (Index j = 0; j < count; ++j) {
    for (Index i = 0; i < kBlockRows; i += kLanes<Real>) {
      store(peaks + i, larger(load(block + j * kBlockRows + i), load(peaks + i)));
    }
  }
}

template <typename Real>
void block_winners(const Real* block, Index count, Index first, Real* peaks, Real* winners) {
  for (Index j = 0; j < count; ++j) {
    const Vector<Real> number = splat(Real(first + j));
    for (Index i = 0; i < kBlockRows; i += kLanes<Real>) {
      const Vector<Real> x = load(block + j * kBlockRows + i), peak = load(peaks + i);
      store(winners + i, x > peak ? number : load(winners + i));
      store(peaks + i, larger(x, peak));
    }
  }
}

template <typename Real>
void block_exponentiate(Real* block, Index count, const Real* levels, double* sums) {
  const Vector<Real> cap = splat(Real(kHeadroom + 1));
  sum_over_block<Real>(count, sums, [=](Index j, Index i) {
    Real* at = block + j * kBlockRows + i;
    const Vector<Real> x = load(at) - load(levels + i);
    const Vector<Real> power = bounded_exp<Real>(cap < x ? cap : x);
    store(at, power);
    return power;
  });
}

template <typename Real>
void block_softplus(Real* block, Index count, const Real* shares, const Real* factors,
                    double* sums) {
  sum_over_block<Real>(count, sums, [=](Index j, Index i) {
    Real* at = block + j * kBlockRows + i;
    const Vector<Real> x = load(at);
    const Real share = shares[j];
    // With t = exp(-|x|): softplus = max(x, 0) + log(1 + t), sigmoid = (1 or t) / (1 + t).
    const Vector<Real> t = bounded_exp<Real>(-larger(x, -x));
    const Vector<Real> sigmoid = (x > Real(0) ? splat(Real(1)) : t) / (t + Real(1));
    store(at, sigmoid * (share * load(factors + i)));
    return share * (larger(x, Vector<Real>{}) + log1p_of_fraction<Real>(t));
  });
}

}  // namespace
}  // namespace exactvec
