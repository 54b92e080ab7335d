// A sparse matrix times a dense one whose rows are only a few whole vectors.
#pragma once

#include "kernels/simd.hpp"

namespace exactvec {
namespace {

// Entries are cheap here and sparse rows short, so this looks far ahead, past the end of the row.
constexpr Index kSliceLookAhead = 16;

template <typename Real, int Vectors>
void slice_rows(SparseRows<Real> matrix, const Real* x, Real factor, const Real* addend,
                Real* out) {
  constexpr int lanes = kLanes<Real>;
  constexpr Index width = Vectors * lanes;
  const Index last_entry = matrix.indptr[matrix.rows] - 1;
  for (Index i = 0; i < matrix.rows; ++i) {
    Vector<Real> totals[Vectors];
    EXACTVEC_UNROLL
    for (int v = 0; v < Vectors; ++v) totals[v] = factor * load(addend + i * width + v * lanes);
    for (Index e = matrix.indptr[i], end = matrix.indptr[i + 1]; e < end;) {
      Vector<Real> sums[Vectors] = {};
      for (const Index stop = smaller(end, e + kLongestRun); e < stop; ++e) {
        const Real* soon = x + matrix.indices[smaller(e + kSliceLookAhead, last_entry)] * width;
        const Real* row = x + matrix.indices[e] * width;
        EXACTVEC_UNROLL
        for (int v = 0; v < Vectors; ++v) {
          if (v * kVectorBytes % kCacheLine == 0) __builtin_prefetch(soon + v * lanes);
          sums[v] += matrix.data[e] * load(row + v * lanes);
        }
      }
      EXACTVEC_UNROLL
      for (int v = 0; v < Vectors; ++v) totals[v] += sums[v];
    }
    EXACTVEC_UNROLL
    for (int v = 0; v < Vectors; ++v) store(out + i * width + v * lanes, totals[v]);
  }
}

template <typename Real>
void slice_product(SparseRows<Real> matrix, Matrix<const Real> x, Real factor, const Real* addend,
                   Real* out) {
  with_constant<kSliceBytes / kVectorBytes>(x.columns / kLanes<Real>, [&](auto vectors) {
    slice_rows<Real, decltype(vectors)::value>(matrix, x.data, factor, addend, out);
  });
}

}  // namespace
}  // namespace exactvec
