// What happens to a block of logits between the first product and the other two.
#pragma once

#include "kernels/exp.hpp"

namespace exactvec {
namespace {

// Vectors whose exps go side by side. More run out of registers on AVX2.
constexpr int kTogether = 3;

// sums_i += Σ_j t_ji, where terms(j, i, t) gives kTogether vectors of lanes from i on. The caller
// keeps `count` small, so that the sum runs only a short way in Real.
template <typename Real, typename Terms>
EXACTVEC_INLINE void sum_over_block(Index count, double* sums, const Terms& terms) {
  alignas(kVectorBytes) Real partial[kBlockRows] = {};
  for (Index j = 0; j < count; ++j) {
    _Pragma("GCC unroll 1") for (Index i = 0; i < kBlockRows; i += kTogether * kLanes<Real>) {
      Vector<Real> t[kTogether];
      terms(j, i, t);
      EXACTVEC_UNROLL
      for (int v = 0; v < kTogether; ++v) {
        Real* at = partial + i + v * kLanes<Real>;
        store(at, load(at) + t[v]);
      }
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
  // With a constant, GCC compares and blends where one instruction would do.
  volatile Real opaque_cap = kHeadroom + 1;
  const Vector<Real> cap = splat<Real>(opaque_cap);
  sum_over_block<Real>(count, sums, [=](Index j, Index i, Vector<Real>(&x)[kTogether]) {
    Real* at = block + j * kBlockRows + i;
    EXACTVEC_UNROLL
    for (int v = 0; v < kTogether; ++v) {
      x[v] = load(at + v * kLanes<Real>) - load(levels + i + v * kLanes<Real>);
      x[v] = cap < x[v] ? cap : x[v];
    }
    bounded_exps<Real>(x);
    EXACTVEC_UNROLL
    for (int v = 0; v < kTogether; ++v) store(at + v * kLanes<Real>, x[v]);
  });
}

template <typename Real>
void block_softplus(Real* block, Index count, const Real* noise, const Real* factors,
                    double* sums) {
  sum_over_block<Real>(count, sums, [=](Index j, Index first, Vector<Real>(&terms)[kTogether]) {
    const Real probability = noise[j];
    EXACTVEC_UNROLL
    for (int v = 0; v < kTogether; ++v) {
      const Index i = first + v * kLanes<Real>;
      const Vector<Real> x = load(block + j * kBlockRows + i);
      // With t = exp(-|x|): softplus = max(x, 0) + log(1 + t), sigmoid = (1 or t) / (1 + t).
      const Vector<Real> t = bounded_exp<Real>(-larger(x, -x));
      const Vector<Real> sigmoid = (x > Real(0) ? splat(Real(1)) : t) / (t + Real(1));
      store(block + j * kBlockRows + i, sigmoid * (probability * load(factors + i)));
      terms[v] = probability * (larger(x, Vector<Real>{}) + log1p_of_fraction<Real>(t));
    }
  });
}

}  // namespace
}  // namespace exactvec
