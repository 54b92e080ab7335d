// Loops over one contiguous run of numbers.
#pragma once

#include "kernels/exp.hpp"

namespace exactvec {
namespace {

// Σ term(at) over whole vectors, summed in Real for a short way and then in double.
template <typename Real, typename Term>
EXACTVEC_INLINE double sum_over_run(Index whole, const Term& term) {
  constexpr Index kStep = 32 * kLanes<Real>;
  double total = 0;
  for (Index first = 0; first < whole; first += kStep) {
    Vector<Real> sum{};
    for (Index at = first; at < smaller(whole, first + kStep); at += kLanes<Real>) sum += term(at);
    total += sum_of_lanes<Real>(sum);
  }
  return total;
}

template <typename Real>
double dot(const Real* a, const Real* b, Index count) {
  const Index whole = count - count % kLanes<Real>;
  double total = sum_over_run<Real>(whole, [=](Index at) { return load(a + at) * load(b + at); });
  for (Index at = whole; at < count; ++at) total += double(a[at]) * b[at];
  return total;
}

template <typename Real>
void mix(Real a_factor, const Real* a, Real b_factor, const Real* b, Index count, Real* out) {
  Index at = 0;
  for (; at + kLanes<Real> <= count; at += kLanes<Real>) {
    store(out + at, a_factor * load(a + at) + b_factor * load(b + at));
  }
  for (; at < count; ++at) out[at] = a_factor * a[at] + b_factor * b[at];
}

template <typename Real>
bool exponentiate(Real* x, Index count) {
  const Index whole = count - count % kLanes<Real>;
  Vector<Real> rest{};
  for (Index at = whole; at < count; ++at) rest[at - whole] = x[at];
  Vector<Real> peaks = rest;
  rest = bounded_exp<Real>(rest);
  for (Index at = whole; at < count; ++at) x[at] = rest[at - whole];
  for (Index at = 0; at < whole; at += kLanes<Real>) {
    peaks = larger(peaks, load(x + at));
    store(x + at, bounded_exp<Real>(load(x + at)));
  }
  bool bounded = true;
  for (int lane = 0; lane < kLanes<Real>; ++lane) bounded &= peaks[lane] < kHighestExponent;
  return bounded;
}

}  // namespace
}  // namespace exactvec
