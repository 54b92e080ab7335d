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

// Calls visit(column, value) on row i, and on its own column with a zero if it has no entry there.
// `own` may be null, and own_i may be −1.
template <typename Real, typename Visit>
void with_own_column(SparseRows<Real> source, const std::int32_t* own, Index i,
                     const Visit& visit) {
  Index e = source.starts[i];
  const Index end = source.starts[i + 1];
  if (own && own[i] >= 0) {
    for (; e < end && source.columns[e] < own[i]; ++e) visit(source.columns[e], source.values[e]);
    if (e == end || source.columns[e] > own[i]) visit(own[i], Real(0));
  }
  for (; e < end; ++e) visit(source.columns[e], source.values[e]);
}

// The entries and each row's own column, or the lower triangle of those.
template <typename Real>
void exact_pairs(SparseRows<Real> source, const std::int32_t* own, bool triangle,
                 SparseOutput<Real> out, int threads) {
  derive_rows(source, out, threads, [&](Index i, int, const auto& emit) {
    with_own_column(source, own, i, [&](Index column, Real value) {
      if (!triangle || column <= i) emit(column, [=] { return value; });
    });
  });
}

// log u_ik = log(1 − Σ shares_j) over the contexts j of anchor k that row i has an entry for, or
// owns.
template <typename Real>
void log_unseen_shares(SparseRows<Real> source, const std::int32_t* own, const std::int32_t* slots,
                       const double* shares, Index anchors, SparseOutput<Real> out, int threads) {
  // What is left of a share of 1 after rounding is no share at all.
  constexpr double kNothing = 1e-12;
  std::vector<std::vector<double>> seen(threads, std::vector<double>(anchors));
  std::vector<std::vector<std::uint64_t>> marks(threads,
                                                std::vector<std::uint64_t>(ceil_div(anchors, 64)));
  derive_rows(source, out, threads, [&](Index i, int thread, const auto& emit) {
    with_own_column(source, own, i, [&](Index column, Real) {
      if (shares[column] == 0) return;
      seen[thread][slots[column]] += shares[column];
      marks[thread][slots[column] / 64] |= std::uint64_t{1} << slots[column] % 64;
    });
    for (Index word = 0; word < Index(marks[thread].size()); ++word) {
      for (auto bits = std::exchange(marks[thread][word], 0); bits; bits &= bits - 1) {
        const Index slot = word * 64 + __builtin_ctzll(bits);
        const double unseen = 1 - std::exchange(seen[thread][slot], 0);
        emit(slot, [&] {
          return unseen > kNothing ? std::log(Real(unseen))
                                   : -std::numeric_limits<Real>::infinity();
        });
      }
    }
  });
}

}  // namespace exactvec
