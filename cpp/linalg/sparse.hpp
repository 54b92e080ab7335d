// Products of a sparse matrix with a dense one.
#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

#include "dispatch.hpp"
#include "parallel.hpp"

namespace exactvec {

// Runs body(row, thread) for every row, in tasks of about equal numbers of entries.
template <typename Value, typename Body>
void parallel_rows(SparseRows<Value> matrix, int threads, const Body& body) {
  constexpr Index kTaskEntries = 1 << 14, kRowCost = 4;
  const auto cost_before = [&](Index row) {
    return matrix.starts[row] - matrix.starts[0] + kRowCost * row;
  };
  const auto first_row_at = [&](Index cost) {
    Index low = 0, high = matrix.rows;
    while (low < high) {
      const Index middle = (low + high) / 2;
      if (cost_before(middle) < cost) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  };
  parallel_ranges(cost_before(matrix.rows), kTaskEntries, threads,
                  [&](Index begin, Index end, int thread) {
                    const Index last = first_row_at(end);
                    for (Index row = first_row_at(begin); row < last; ++row) body(row, thread);
                  });
}

// Calls body(factors, columns, count) on pieces of the entries from `begin` to `end`, as Real.
// Short pieces also keep a long row's sum accurate.
template <typename Real, typename Value, typename Body>
void for_pieces(SparseRows<Value> matrix, Index begin, Index end, const Body& body) {
  constexpr Index kPiece = 512;
  for (Index first = begin; first < end; first += kPiece) {
    const Index count = std::min(kPiece, end - first);
    if constexpr (std::is_same_v<Real, Value>) {
      body(matrix.values + first, matrix.columns + first, count);
    } else {
      Real factors[kPiece];
      for (Index e = 0; e < count; ++e) factors[e] = Real(matrix.values[first + e]);
      body(factors, matrix.columns + first, count);
    }
  }
}

// out += (row `row` of the matrix)·x
template <typename Real, typename Value>
void add_row_product(SparseRows<Value> matrix, Index row, Matrix<const Real> x, Real* out) {
  for_pieces<Real>(matrix, matrix.starts[row], matrix.starts[row + 1],
                   [&](const Real* factors, const std::int32_t* columns, Index count) {
                     kernels<Real>().gather_sum(factors, columns, count, x, out);
                   });
}

// out = matrix·x
template <typename Real, typename Value>
void sparse_product(SparseRows<Value> matrix, Matrix<const Real> x, Real* out, int threads) {
  parallel_rows(matrix, threads, [&](Index row, int) {
    std::fill_n(out + row * x.columns, x.columns, Real(0));
    add_row_product(matrix, row, x, out + row * x.columns);
  });
}

// Where to cut the columns into `parts` runs with about equal numbers of entries.
template <typename Value>
std::vector<Index> balanced_column_cuts(SparseRows<Value> matrix, Index columns, Index parts) {
  const Index first = matrix.starts[0], entries = matrix.starts[matrix.rows] - first;
  std::vector<std::int32_t> sample(std::min<Index>(entries, 4096));
  const Index size = Index(sample.size());
  for (Index s = 0; s < size; ++s) sample[s] = matrix.columns[first + s * entries / size];
  std::sort(sample.begin(), sample.end());
  std::vector<Index> cuts = {0};
  for (Index part = 1; part < parts && size > 0; ++part)
    cuts.push_back(sample[part * size / parts]);
  cuts.push_back(columns);
  return cuts;
}

// out = matrixᵀ·x and, if it is not null, column_sums = matrixᵀ·1.
//
// Each thread owns a run of columns and goes through the rows in order. A column's sum is the same
// wherever the cuts fall, so they may follow the thread count.
template <typename Real, typename Value>
void transposed_sparse_product(SparseRows<Value> matrix, Matrix<const Real> x, Matrix<Real> out,
                               Real* column_sums, int threads) {
  const std::vector<Index> cuts = balanced_column_cuts(matrix, out.rows, threads);
  parallel_for(Index(cuts.size()) - 1, threads, [&](Index part, int) {
    const Index low = cuts[part], high = cuts[part + 1];
    std::fill(out.data + low * out.columns, out.data + high * out.columns, Real(0));
    if (column_sums) std::fill(column_sums + low, column_sums + high, Real(0));
    for (Index row = 0; row < matrix.rows; ++row) {
      const std::int32_t* end = matrix.columns + matrix.starts[row + 1];
      const std::int32_t* begin = matrix.columns + matrix.starts[row];
      if (low > 0) begin = std::lower_bound(begin, end, low);
      if (high < out.rows) end = std::lower_bound(begin, end, high);
      for_pieces<Real>(matrix, begin - matrix.columns, end - matrix.columns,
                       [&](const Real* factors, const std::int32_t* columns, Index count) {
                         const Real* from = x.data + row * x.columns;
                         kernels<Real>().scatter_add(factors, columns, count, from, out);
                         if (!column_sums) return;
                         for (Index e = 0; e < count; ++e) column_sums[columns[e]] += factors[e];
                       });
    }
  });
}

}  // namespace exactvec
