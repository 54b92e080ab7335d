// A polynomial in a square sparse matrix, times a dense one: the steps of a random walk.
#pragma once

#include <utility>
#include <vector>

#include "buffer.hpp"
#include "linalg/sparse.hpp"

namespace exactvec {

// out = Σ_k coefficients_k · matrixᵏ · x, by Horner's rule.
//
// The steps wait on memory, so a narrow slice of x takes them all while it is in the cache. A
// number's sum is the same in any slice and on any thread.
template <typename Real>
void polynomial_product(SparseRows<Real> matrix, const std::vector<double>& coefficients,
                        Matrix<const Real> x, Real* out, int threads) {
  constexpr Index kTaskEntries = 1 << 13;
  const Index rows = matrix.rows, lanes = kernels<Real>().lanes;
  const Index vectors = ceil_div(x.columns, lanes);
  Index slices = ceil_div(vectors * lanes * sizeof(Real), kSliceBytes);
  // Given whole slices, no thread reads what another wrote. Too few are shared out by rows.
  const bool by_slice = slices >= threads;
  if (by_slice) slices = std::min(round_up(slices, threads), vectors);
  const Index room = rows * ceil_div(vectors, slices) * lanes;
  const std::vector<Index> cuts = row_cuts(matrix, kTaskEntries, 4);

  const Buffer<Real> scratch((by_slice ? threads : 1) * 3 * room);
  const auto for_rows = [&](const auto& body) {
    parallel_for(Index(cuts.size()) - 1, by_slice ? 1 : threads,
                 [&](Index task, int) { body(cuts[task], cuts[task + 1]); });
  };
  parallel_for(slices, by_slice ? threads : 1, [&](Index slice, int thread) {
    const Index column = slice * vectors / slices * lanes;
    const Index width = (slice + 1) * vectors / slices * lanes - column;
    const Index count = std::min(width, x.columns - column);
    Real *input = scratch + thread * 3 * room, *total = input + room, *spare = total + room;
    for_rows([&](Index first, Index last) {
      for (Index i = first; i < last; ++i) {
        for (Index k = 0; k < width; ++k) {
          input[i * width + k] = k < count ? x.data[i * x.columns + column + k] : 0;
          total[i * width + k] = Real(coefficients.back()) * input[i * width + k];
        }
      }
    });
    for (auto next = coefficients.rbegin() + 1; next != coefficients.rend(); ++next) {
      for_rows([&](Index first, Index last) {
        kernels<Real>().slice_product(
            {matrix.indptr + first, matrix.indices, matrix.data, last - first},
            {total, rows, width}, Real(*next), input + first * width, spare + first * width);
      });
      std::swap(total, spare);
    }
    for_rows([&](Index first, Index last) {
      for (Index i = first; i < last; ++i) {
        std::copy_n(total + i * width, count, out + i * x.columns + column);
      }
    });
  });
}

}  // namespace exactvec
