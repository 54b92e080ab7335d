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
  std::int64_t* indptr;
  std::function<std::pair<std::int32_t*, Real*>(Index entries)> allocate;
};

// row(i, thread, emit) calls emit(column, value) for each entry of the new row i. It runs twice,
// to count and to fill; `value` is a function, so that counting does not pay for it.
template <typename Real, typename Value, typename Row>
void derive_rows(SparseRows<Value> source, SparseOutput<Real> out, int threads, const Row& row) {
  parallel_rows(source, threads, [&](Index i, int thread) {
    Index count = 0;
    row(i, thread, [&](Index, const auto&) { ++count; });
    out.indptr[i + 1] = count;
  });
  out.indptr[0] = 0;
  for (Index i = 0; i < source.rows; ++i) out.indptr[i + 1] += out.indptr[i];
  const std::pair<std::int32_t*, Real*> arrays = out.allocate(out.indptr[source.rows]);
  parallel_rows(source, threads, [&](Index i, int thread) {
    Index at = out.indptr[i];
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
    for (Index e = source.indptr[i]; e < source.indptr[i + 1]; ++e) {
      const Real scaled = Real(row_scales[i] * double(source.data[e]));
      if (!(scaled >= std::numeric_limits<Real>::min())) continue;
      emit(source.indices[e], [&] { return power == 1 ? scaled : std::pow(scaled, Real(power)); });
    }
  });
}

// The entries that reach the floor of their row or of their column. Row i always has the column
// own_i, unless that is −1.
template <typename Real>
void heavy_entries(SparseRows<Real> source, const std::int32_t* own, const double* row_floors,
                   const double* column_floors, SparseOutput<Real> out, int threads) {
  derive_rows(source, out, threads, [&](Index i, int, const auto& emit) {
    const auto emit_heavy = [&](Index begin, Index end) {
      for (Index e = begin; e < end; ++e) {
        const Real count = source.data[e];
        if (count < row_floors[i] && count < column_floors[source.indices[e]]) continue;
        emit(source.indices[e], [&] { return count; });
      }
    };
    const Index begin = source.indptr[i], end = source.indptr[i + 1];
    const Index at =
        std::lower_bound(source.indices + begin, source.indices + end, own[i]) - source.indices;
    const bool has_own = at < end && source.indices[at] == own[i];
    emit_heavy(begin, at);
    if (own[i] >= 0) emit(own[i], [&] { return has_own ? source.data[at] : 0; });
    emit_heavy(at + has_own, end);
  });
}

// A counting sort. A row of `source` may be in any order, and a column of −1 is passed over.
// With null values, only the pattern is written.
template <typename Real>
void transpose(SparseRows<Real> source, Index columns, SparseOutput<Real> out, int threads) {
  const Index entries = source.indptr[source.rows] - source.indptr[0];
  // Few enough parts that their tallies stay small beside the matrix.
  const Index parts = std::clamp<Index>(entries / (4 * columns + 1), 1, threads);
  const std::vector<Index> cuts = row_cuts(source, ceil_div(entries + 1, parts), 0);
  std::vector<std::vector<Index>> next(cuts.size() - 1, std::vector<Index>(columns));
  const auto for_entries = [&](const auto& visit) {
    parallel_for(Index(next.size()), threads, [&](Index part, int) {
      for (Index i = cuts[part]; i < cuts[part + 1]; ++i) {
        for (Index e = source.indptr[i]; e < source.indptr[i + 1]; ++e) {
          if (source.indices[e] >= 0) visit(next[part][source.indices[e]], i, e);
        }
      }
    });
  };
  for_entries([](Index& tally, Index, Index) { ++tally; });
  out.indptr[0] = 0;
  for (Index j = 0, total = 0; j < columns; ++j) {
    for (auto& part : next) total += std::exchange(part[j], total);
    out.indptr[j + 1] = total;
  }
  const std::pair<std::int32_t*, Real*> arrays = out.allocate(out.indptr[columns]);
  for_entries([&](Index& at, Index i, Index e) {
    if (source.data) arrays.second[at] = source.data[e];
    arrays.first[at++] = std::int32_t(i);
  });
}

// log(N_ij · row_factors_i · column_factors_j), where that is positive.
template <typename Real>
void positive_logs(SparseRows<Real> source, const double* row_factors, const double* column_factors,
                   SparseOutput<Real> out, int threads) {
  derive_rows(source, out, threads, [&](Index i, int, const auto& emit) {
    for (Index e = source.indptr[i]; e < source.indptr[i + 1]; ++e) {
      const double ratio = source.data[e] * row_factors[i] * column_factors[source.indices[e]];
      if (ratio > 1) emit(source.indices[e], [&] { return std::log(Real(ratio)); });
    }
  });
}

}  // namespace exactvec
