// exp and log1p on vectors, to about one unit in the last place, over the ranges we need.
#pragma once

#include "kernels/simd.hpp"

namespace exactvec {
namespace {

template <typename Real>
struct Precision;

template <>
struct Precision<float> {
  using Bits = std::uint32_t;
  static constexpr int kMantissaBits = 23, kExpDegree = 6, kLogTerms = 7;
  static constexpr float kLn2High = 0.693359375f, kLn2Low = -2.12194440e-4f;
  // Far below rounding beside a peak of 1, and far enough above the slow subnormal numbers.
  static constexpr float kLowest = -60;
};

template <>
struct Precision<double> {
  using Bits = std::uint64_t;
  static constexpr int kMantissaBits = 52, kExpDegree = 12, kLogTerms = 16;
  static constexpr double kLn2High = 0.693145751953125, kLn2Low = 1.42860682030941723212e-6;
  static constexpr double kLowest = -600;
};

// x = exp(x) for x < 80; exactly 0 below kLowest. Each step of one exp waits for the last, so
// several go side by side.
template <typename Real, int Count>
EXACTVEC_INLINE void bounded_exps(Vector<Real> (&x)[Count]) {
  using P = Precision<Real>;
  using Bits = Vector<typename P::Bits>;
  // x = n ln 2 + r. Adding kRounder leaves the whole number n in the low bits.
  constexpr Real kRounder = Real(1.5) * Real(typename P::Bits{1} << P::kMantissaBits);
  double coefficient = 1;
  EXACTVEC_UNROLL
  for (int k = 2; k <= P::kExpDegree; ++k) coefficient /= k;

  Vector<Real> rounded[Count], r[Count], series[Count];
  EXACTVEC_UNROLL
  for (int v = 0; v < Count; ++v) {
    rounded[v] = x[v] * Real(1.44269504088896340736) + kRounder;
    const Vector<Real> n = rounded[v] - kRounder;
    r[v] = x[v] - n * P::kLn2High - n * P::kLn2Low;
    series[v] = splat(Real(coefficient));
  }
  EXACTVEC_UNROLL
  for (int k = P::kExpDegree; k > 0; --k) {
    coefficient *= k;
    EXACTVEC_UNROLL
    for (int v = 0; v < Count; ++v) series[v] = series[v] * r[v] + Real(k > 2 ? coefficient : 1);
  }
  EXACTVEC_UNROLL
  for (int v = 0; v < Count; ++v) {
    const Bits scaled =
        bit_cast<Bits>(series[v]) + (bit_cast<Bits>(rounded[v]) << P::kMantissaBits);
    x[v] = x[v] < P::kLowest ? Vector<Real>{} : bit_cast<Vector<Real>>(scaled);
  }
}

template <typename Real>
EXACTVEC_INLINE Vector<Real> bounded_exp(Vector<Real> x) {
  Vector<Real> one[] = {x};
  bounded_exps<Real>(one);
  return one[0];
}

// log(1 + t) = 2 atanh(t / (2 + t)) for 0 <= t <= 1.
template <typename Real>
EXACTVEC_INLINE Vector<Real> log1p_of_fraction(Vector<Real> t) {
  const Vector<Real> s = t / (t + Real(2));
  // The floor keeps the square out of the subnormal numbers; it is lost in rounding.
  const Vector<Real> floored = larger(s, splat(Real(1e-15)));
  const Vector<Real> square = floored * floored;
  Vector<Real> series{};
  EXACTVEC_UNROLL
  for (int k = Precision<Real>::kLogTerms - 1; k >= 0; --k) {
    series = series * square + Real(2.0 / (2 * k + 1));
  }
  return s * series;
}

}  // namespace
}  // namespace exactvec
