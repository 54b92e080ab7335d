// Loops over pairs of a near row, which is in the cache, and a row of a large table.
//
// A row need not be a whole number of vectors: its last vector is moved back to end with the row.
#pragma once

#include "kernels/simd.hpp"

namespace exactvec {
namespace {

// The table's rows are asked for this many pairs ahead.
constexpr Index kPairsAhead = 16;

template <typename Real>
EXACTVEC_INLINE void ask_for_row(const Real* table, const PairRun& run, Index pair, Index dim) {
  const Index later = pair + kPairsAhead;
  if (later >= run.ahead || run.columns[later] == run.columns[later - 1]) return;
  const Real* row = table + run.columns[later] * dim;
  for (Index k = 0; k < dim; k += kCacheLine / sizeof(Real)) __builtin_prefetch(row + k);
  __builtin_prefetch(row + dim - 1);
}

template <typename Real>
void pair_dots(const PairRun& run, Index dim, const Real* near, const Real* table, Real* out) {
  constexpr Index lanes = kLanes<Real>;
  const Index whole = (dim - 1) / lanes * lanes, last = dim - lanes;
  Vector<Real> fresh{};  // The lanes of the last vector that no other holds.
  for (int i = 0; i < lanes; ++i) fresh[i] = last + i >= whole;
  for (Index e = 0; e < run.count; ++e) {
    ask_for_row(table, run, e, dim);
    const Real *a = near + run.rows[e] * dim, *b = table + run.columns[e] * dim;
    if (dim < lanes) {
      out[e] = 0;
      for (Index k = 0; k < dim; ++k) out[e] += a[k] * b[k];
      continue;
    }
    Vector<Real> even = fresh * load(a + last) * load(b + last), odd{};
    Index k = 0;
    for (; k + lanes < whole; k += 2 * lanes) {
      odd += load(a + k) * load(b + k);
      even += load(a + k + lanes) * load(b + k + lanes);
    }
    if (k < whole) odd += load(a + k) * load(b + k);
    out[e] = sum_of_lanes<Real>(even + odd);
  }
}

// to += factor · from. The last vector is read first, so that the overlap is added once.
template <typename Real>
EXACTVEC_INLINE void add_row(Real* to, Real factor, const Real* from, Index dim) {
  const Index last = dim - kLanes<Real>;
  if (last < 0) {
    for (Index k = 0; k < dim; ++k) to[k] += factor * from[k];
    return;
  }
  const Vector<Real> end = load(to + last) + factor * load(from + last);
  _Pragma("GCC unroll 4") for (Index k = 0; k < last; k += kLanes<Real>) {
    store(to + k, load(to + k) + factor * load(from + k));
  }
  store(to + last, end);
}

template <typename Real>
void pair_pulls(const PairRun& run, const Real* factors, Index dim, const Real* near,
                const Real* table, Real* near_sums, Real* table_sums) {
  for (Index e = 0; e < run.count; ++e) {
    if (near_sums) ask_for_row(table, run, e, dim);
    if (table_sums) ask_for_row<Real>(table_sums, run, e, dim);
    if (factors[e] == 0) continue;
    const Index i = run.rows[e] * dim, j = run.columns[e] * dim;
    if (near_sums) add_row(near_sums + i, factors[e], table + j, dim);
    if (table_sums) add_row(table_sums + j, factors[e], near + i, dim);
  }
}

}  // namespace
}  // namespace exactvec
