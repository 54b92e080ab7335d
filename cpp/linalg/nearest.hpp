// The nearest unit vectors, by exact search. The cosines are never all held.
#pragma once

#include "buffer.hpp"
#include "dispatch.hpp"
#include "linalg/top.hpp"
#include "parallel.hpp"

namespace exactvec {

// For each query, the rows of `points` with the highest inner products, cut off at ±1. A row that
// `is_zero`, or is in the query's row of `excluded`, is passed over.
template <typename Real>
class NearestSearch {
 public:
  Matrix<const Real> queries, points;
  const bool* is_zero;
  Matrix<const std::int32_t> excluded;

  void run(Matrix<std::int32_t> found, Real* cosines, int threads, const Poll& poll) const {
    const Index wave = threads * kBlocksBetweenPolls * kBlockRows;
    for (Index done = 0; done < queries.rows; done += wave) {
      // With few blocks of queries, the threads share out the points too.
      const Index count = std::min(wave, queries.rows - done), blocks = ceil_div(count, kBlockRows);
      const Index parts =
          std::clamp<Index>(points.rows / kLeastPart, 1, ceil_div(2 * threads, blocks));
      std::vector<Top<Real>> tops(parts * count, Top<Real>(found.columns));
      parallel_for(blocks * parts, threads, [&](Index task, int) {
        const Index first = task / parts * kBlockRows, part = task % parts;
        const Index rows = std::min(kBlockRows, count - first);
        const Index begin = points.rows * part / parts, end = points.rows * (part + 1) / parts;
        Top<Real>* own = &tops[part * count + first];
        if (queries.rows > kFewQueries) return scan_block(done + first, rows, begin, end, own);
        for (Index q = 0; q < rows; ++q) scan_one(done + first + q, begin, end, own[q]);
      });
      parallel_ranges(count, kBlockRows, threads, [&](Index first, Index last, int) {
        for (Index q = first; q < last; ++q) {
          for (Index part = 1; part < parts; ++part) tops[q].offer(tops[part * count + q]);
          tops[q].write(found.data + (done + q) * found.columns,
                        cosines + (done + q) * found.columns);
        }
      });
      if (done + wave < queries.rows) poll();
    }
  }

 private:
  static constexpr Index kFewQueries = 3, kLeastPart = 4096, kBlocksBetweenPolls = 4;
  static constexpr Index kPointsAtOnce = 48;

  void offer(Index query, Index point, Real product, Top<Real>& top) const {
    const Real cosine = std::clamp<Real>(product, -1, 1);
    if (cosine < top.floor() || is_zero[point]) return;
    const std::int32_t *first = excluded.data + query * excluded.columns,
                       *last = first + excluded.columns;
    if (std::find(first, last, point) == last) top.offer(cosine, point);
  }

  void scan_one(Index query, Index begin, Index end, Top<Real>& top) const {
    const Index dim = points.columns;
    Real products[kLongestRun];
    for (Index at = begin; at < end; at += kLongestRun) {
      const Index count = std::min(kLongestRun, end - at);
      kernels<Real>().matrix_vector({points.data + at * dim, count, dim},
                                    queries.data + query * dim, products);
      for (Index j = 0; j < count; ++j) {
        if (products[j] >= top.floor() || top.floor() <= -1) offer(query, at + j, products[j], top);
      }
    }
  }

  void scan_block(Index first, Index rows, Index begin, Index end, Top<Real>* tops) const {
    const Kernels<Real>& kernel = kernels<Real>();
    const Index dim = points.columns, width = round_up(rows, kernel.lanes);
    const Buffer<Real> lanes(dim * kBlockRows, 0), products(kPointsAtOnce * kBlockRows, 0);
    kernel.transpose({queries.data + first * dim, rows, dim}, dim, lanes.data(), kBlockRows);
    for (Index at = begin; at < end; at += kPointsAtOnce) {
      const Index count = std::min(kPointsAtOnce, end - at);
      Product<Real> product{count, dim,          width,      points.data + at * dim, dim,
                            1,     lanes.data(), kBlockRows, products.data(),        kBlockRows};
      product.upcoming[0] = upcoming(product.a + count * dim, count * dim);
      kernel.multiply(product);
      Real peaks[kBlockRows];
      std::fill_n(peaks, kBlockRows, Real(-1));
      kernel.block_peaks(products.data(), count, peaks);
      for (Index q = 0; q < rows; ++q) {
        for (Index j = 0; peaks[q] >= tops[q].floor() && j < count; ++j) {
          offer(first + q, at + j, products[j * kBlockRows + q], tops[q]);
        }
      }
    }
  }
};

}  // namespace exactvec
