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
double dot(Numbers<const Real> left, Numbers<const Real> right, Index count) {
  const Index whole = count - count % kLanes<Real>;
  double total = 0;
  with_stored(left, [&](auto* a) {
    with_stored(right, [&](auto* b) {
      total = sum_over_run<Real>(whole, [=](Index at) { return load(a + at) * load(b + at); });
      for (Index at = whole; at < count; ++at) total += double(widen(a[at])) * widen(b[at]);
    });
  });
  return total;
}

template <typename Real>
void combine(const Real* factors, const Numbers<const Real>* terms, Index count, Index begin,
             Index end, Numbers<Real> out) {
  constexpr int kVectors = 8, lanes = kLanes<Real>;
  Index at = begin;
  for (; at + kVectors * lanes <= end; at += kVectors * lanes) {
    Vector<Real> sums[kVectors] = {};
    for (Index p = 0; p < count; ++p) {
      with_stored(terms[p], [&](auto* x) {
        EXACTVEC_UNROLL
        for (int v = 0; v < kVectors; ++v) sums[v] += factors[p] * load(x + at + v * lanes);
      });
    }
    with_stored(out, [&](auto* to) {
      EXACTVEC_UNROLL
      for (int v = 0; v < kVectors; ++v) store(to + at + v * lanes, sums[v]);
    });
  }
  for (; at < end; ++at) {
    Real sum = 0;
    for (Index p = 0; p < count; ++p) {
      with_stored(terms[p], [&](auto* x) { sum += factors[p] * widen(x[at]); });
    }
    with_stored(out, [&](auto* to) { store_one(to + at, sum); });
  }
}

template <typename Real>
void scale_columns(Matrix<const Real> x, const Real* factors, Numbers<Real> out) {
  with_stored(out, [&](auto* to) {
    for (const Real* row = x.data; row != x.data + x.rows * x.columns; row += x.columns) {
      Index k = 0;
      for (; k + kLanes<Real> <= x.columns; k += kLanes<Real>) {
        store(to + k, load(row + k) * load(factors + k));
      }
      for (; k < x.columns; ++k) store_one(to + k, row[k] * factors[k]);
      to += x.columns;
    }
  });
}

// Rows go a vector's worth at a time, and the last of them are moved back to end with the matrix.
template <typename Real>
void matrix_vector(Matrix<const Real> matrix, const Real* x, Real* out) {
  constexpr int lanes = kLanes<Real>;
  const Index dim = matrix.columns, last = dim - lanes;
  if (last < 0 || matrix.rows < lanes) {
    for (Index i = 0; i < matrix.rows; ++i) {
      out[i] = Real(dot<Real>({matrix.data + i * dim, nullptr}, {x, nullptr}, dim));
    }
    return;
  }
  Vector<Real> end = load(x + last);  // The last vector overlaps the one before.
  for (Index i = 0; i < (lanes - dim % lanes) % lanes; ++i) end[i] = 0;
  for (Index first = 0; first < matrix.rows; first += lanes) {
    const Index at = smaller(first, matrix.rows - lanes);
    Vector<Real> sums[lanes];
    for (int i = 0; i < lanes; ++i) {
      const Real* row = matrix.data + (at + i) * dim;
      Vector<Real> sum = end * load(row + last);
      _Pragma("GCC unroll 2") for (Index k = 0; k < last; k += lanes) sum +=
          load(x + k) * load(row + k);
      sums[i] = sum;
    }
    store(out + at, sums_of_lanes<Real>(sums));
  }
}

template <typename Real>
void mix(Real a_factor, const Real* a, Real b_factor, const Real* b, Index count, Real* out) {
  const Index last = count - kLanes<Real>;
  if (last < 0) {
    for (Index at = 0; at < count; ++at) out[at] = a_factor * a[at] + b_factor * b[at];
    return;
  }
  const auto mixed = [=](Index at) { return a_factor * load(a + at) + b_factor * load(b + at); };
  // The last vector overlaps the one before, so it is read before that is written.
  const Vector<Real> end = mixed(last);
  for (Index at = 0; at < last; at += kLanes<Real>) store(out + at, mixed(at));
  store(out + last, end);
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
