// Sparse matrices that a fit derives from the pair counts.
#pragma once

#include <cmath>
#include <functional>
#include <limits>
#include <utility>
#include <vector>

#include "linalg/sparse.hpp"

namespace exactvec {

// The caller provides the memory, which may be backed by a file, once the size is known.
template <typename Real>
struct SparseOutput {
  std::int64_t* starts;
  std::function<std::pair<std::int32_t*, Real*>(Index entries)> allocate;
};

// row(i, thread, emit) calls emit(column, value) for each entry of the new row i. It runs twice,
// to count and to fill; `value` is a function, so that counting does not pay for it.
template <typename Real, typename Value, typename Row>
void derive_rows(SparseRows<Value> source, SparseOutput<Real> out, int threads, const Row& row) {
  parallel_rows(source, threads, [&](Index i, int thread) {
    Index count = 0;
    row(i, thread, [&](Index, const auto&) { ++count; });
    out.starts[i + 1] = count;
  });
  out.starts[0] = 0;
  for (Index i = 0; i < source.rows; ++i) out.starts[i + 1] += out.starts[i];
  const std::pair<std::int32_t*, Real*> arrays = out.allocate(out.starts[source.rows]);
  parallel_rows(source, threads, [&](Index i, int thread) {
    Index at = out.starts[i];
    row(i, thread, [&](Index column, const auto& value) {
      arrays.first[at] = std::int32_t(column);
      arrays.second[at++] = Real(value());
    });
  });
}

// (row_scales_i·N_ij)^power, for the entries that are not zero as a Real.
template <typename Real, typename Value>
void reweigh(SparseRows<Value> source, const double* row_scales, double power,
             SparseOutput<Real> out, int threads) {
  derive_rows(source, out, threads, [&](Index i, int, const auto& emit) {
    for (Index e = source.starts[i]; e < source.starts[i + 1]; ++e) {
      const Real scaled = Real(row_scales[i] * double(source.values[e]));
      if (!(scaled >= std::numeric_limits<Real>::min())) continue;
      emit(source.columns[e], [&] { return power == 1 ? scaled : std::pow(scaled, Real(power)); });
    }
  });
}

// log(N_ij · row_factors_i · column_factors_j), where that is positive.
template <typename Real>
void positive_logs(SparseRows<Real> source, const double* row_factors, const double* column_factors,
                   SparseOutput<Real> out, int threads) {
  derive_rows(source, out, threads, [&](Index i, int, const auto& emit) {
    for (Index e = source.starts[i]; e < source.starts[i + 1]; ++e) {
      const double ratio = source.values[e] * row_factors[i] * column_factors[source.columns[e]];
      if (ratio > 1) emit(source.columns[e], [&] { return std::log(Real(ratio)); });
    }
  });
}

}  // namespace exactvec
