// Products of a sparse matrix with a dense one.
#pragma once

#include <algorithm>
#include <limits>
#include <type_traits>
#include <vector>

#include "dispatch.hpp"
#include "parallel.hpp"

namespace exactvec {

// Cuts the rows into runs of about `size` entries, counting each row as `row_cost` more.
template <typename Value>
std::vector<Index> row_cuts(SparseRows<Value> matrix, Index size, Index row_cost) {
  std::vector<Index> cuts = {0};
  for (Index row = 1; row <= matrix.rows; ++row) {
    const Index first = cuts.back();
    const Index cost = matrix.indptr[row] - matrix.indptr[first] + row_cost * (row - first);
    if (cost >= size || row == matrix.rows) cuts.push_back(row);
  }
  return cuts;
}

// Runs of rows that are about equal work, and small enough to stay in the cache.
template <typename Value>
std::vector<Index> task_cuts(SparseRows<Value> matrix) {
  return row_cuts(matrix, 1 << 14, 4);
}

// Runs body(row, thread) for every row.
template <typename Value, typename Body>
void parallel_rows(SparseRows<Value> matrix, int threads, const Body& body) {
  const std::vector<Index> cuts = task_cuts(matrix);
  parallel_for(Index(cuts.size()) - 1, threads, [&](Index task, int thread) {
    for (Index row = cuts[task]; row < cuts[task + 1]; ++row) body(row, thread);
  });
}

// Calls body(first_entry, picks) on a row's entries, in runs that keep a sum in Real accurate.
template <typename Value, typename Body>
void for_picks(SparseRows<Value> matrix, Index row, const Body& body) {
  const Index end = matrix.indptr[row + 1];
  for (Index at = matrix.indptr[row]; at < end; at += kLongestRun) {
    const Index count = std::min(kLongestRun, end - at);
    body(at, Picks{matrix.indices + at, count, matrix.indptr[matrix.rows] - at});
  }
}

// Cuts the columns into bands that hold about equal numbers of the entries from `begin` to `end`.
template <typename Value>
std::vector<Index> column_cuts(SparseRows<Value> matrix, Index begin, Index end, Index bands) {
  const Index size = bands > 1 ? std::min(end - begin, std::max<Index>(8 * bands, 512)) : 0;
  std::vector<std::int32_t> sample(size);
  for (Index s = 0; s < size; ++s) sample[s] = matrix.indices[begin + s * (end - begin) / size];
  std::sort(sample.begin(), sample.end());
  std::vector<Index> cuts = {0};
  for (Index band = 1; band < bands && size > 0; ++band)
    cuts.push_back(sample[band * size / bands]);
  cuts.push_back(std::numeric_limits<Index>::max());
  return cuts;
}

// Adding to scattered rows waits on memory. So a group of rows is worked through together, one band
// of columns after another, and the band's dense rows are fetched once for the whole group.
constexpr Index kGroupEntries = 1 << 19;
constexpr Index kGroupRowCost = 512;  // So at most 1,024 rows.
constexpr Index kRunEntries = 48;     // of one row in one band, on average

// Calls body(row, first_entry, picks) on the rows from `first` to `last`, in the columns from `low`
// to `high`. Each row's entries come in order, and so do each column's.
template <typename Value, typename Body>
void for_runs(SparseRows<Value> matrix, Index first, Index last, Index low, Index high,
              const Body& body) {
  const Index begin = matrix.indptr[first], end = matrix.indptr[last];
  const auto seek = [&](Index row, Index from, Index column) -> Index {
    const Index to = matrix.indptr[row + 1];
    if (from == to || matrix.indices[to - 1] < column) return to;
    while (from + 8 < to && matrix.indices[from + 8] < column) from += 8;
    while (matrix.indices[from] < column) ++from;
    return from;
  };
  std::vector<Index> next(last - first);
  for (Index row = first; row < last; ++row) {
    const auto *from = matrix.indices + matrix.indptr[row],
               *to = matrix.indices + matrix.indptr[row + 1];
    next[row - first] = (low > 0 ? std::lower_bound(from, to, low) : from) - matrix.indices;
  }

  const Index bands = (end - begin) / (last - first) / kRunEntries;
  for (const Index cut : column_cuts(matrix, begin, end, bands)) {
    if (cut <= low) continue;
    for (Index row = first; row < last; ++row) {
      Index& at = next[row - first];
      const Index stop = seek(row, at, std::min(cut, high));
      for (Index count; at < stop; at += count) {
        count = std::min(kLongestRun, stop - at);
        body(row, at, Picks{matrix.indices + at, count, count});
      }
    }
    if (cut >= high) break;
  }
}

// A run's values as Real; `room` holds them if they need converting.
template <typename Real, typename Value>
const Real* as_real(const Value* values, Index count, Real (&room)[kLongestRun]) {
  if constexpr (std::is_same_v<Real, Value>) {
    return values;
  } else {
    // A count is under 2^63, and a signed number converts far faster.
    using Signed = std::conditional_t<std::is_integral_v<Value>, std::int64_t, Value>;
    for (Index e = 0; e < count; ++e) room[e] = Real(Signed(values[e]));
    return room;
  }
}

// out = matrix·x
template <typename Real, typename Value>
void sparse_product(SparseRows<Value> matrix, Table<Real> x, Real* out, int threads) {
  if (x.columns == 1 && x.data.whole) {
    return parallel_rows(matrix, threads, [&](Index row, int) {
      double sum = 0;
      for (Index e = matrix.indptr[row]; e < matrix.indptr[row + 1]; ++e) {
        sum += double(matrix.data[e]) * x.data.whole[matrix.indices[e]];
      }
      out[row] = Real(sum);
    });
  }
  parallel_rows(matrix, threads, [&](Index row, int) {
    Real room[kLongestRun], *sum = out + row * x.columns;
    std::fill_n(sum, x.columns, Real(0));
    for_picks(matrix, row, [&](Index first, Picks picks) {
      kernels<Real>().gather_sum(as_real(matrix.data + first, picks.count, room), picks, x, sum);
    });
  });
}

// out += matrixᵀ·x for a vector x, in the columns from `low` to `high`.
template <typename Real, typename Value>
void add_transposed_band(SparseRows<Value> matrix, const Real* x, Index low, Index high,
                         Real* out) {
  for (Index row = 0; row < matrix.rows; ++row) {
    const std::int32_t* end = matrix.indices + matrix.indptr[row + 1];
    const std::int32_t* at = std::lower_bound(matrix.indices + matrix.indptr[row], end, low);
    for (; at != end && *at < high; ++at)
      out[*at] += Real(matrix.data[at - matrix.indices]) * x[row];
  }
}

// out += matrixᵀ·x
//
// Each thread owns a band of columns and goes through the rows in order. A column's sum is the same
// wherever the cuts fall, so they may follow the thread count.
template <typename Real, typename Value>
void add_transposed_product(SparseRows<Value> matrix, Matrix<const Real> x, Matrix<Real> out,
                            int threads) {
  const auto add = [&](Index row, Index first, Picks picks) {
    Real room[kLongestRun];
    kernels<Real>().scatter_add(as_real(matrix.data + first, picks.count, room), picks,
                                x.data + row * x.columns, out);
  };
  const std::vector<Index> groups = row_cuts(matrix, kGroupEntries, kGroupRowCost);
  // Rare columns cost more an entry, so there are more bands than threads, and those go first.
  const std::vector<Index> cuts = column_cuts(matrix, matrix.indptr[0], matrix.indptr[matrix.rows],
                                              threads > 1 ? 2 * threads : 1);
  const Index bands = Index(cuts.size()) - 1;
  parallel_for(bands, threads, [&](Index task, int) {
    const Index low = cuts[bands - 1 - task], high = std::min(cuts[bands - task], out.rows);
    if (x.columns == 1) return add_transposed_band(matrix, x.data, low, high, out.data);
    for (Index group = 0; group + 1 < Index(groups.size()); ++group) {
      for_runs(matrix, groups[group], groups[group + 1], low, high, add);
    }
  });
}

}  // namespace exactvec
