#include "recommend/top_items.hpp"

#include <limits>
#include <numeric>
#include <stdexcept>

#include "buffer.hpp"
#include "dispatch.hpp"
#include "linalg/top.hpp"

namespace exactvec {
namespace {

constexpr float kNever = -std::numeric_limits<float>::infinity();
constexpr Index kPanelsInTask = 16;
// Queries whose logits are made together, so that each item's vector is fetched once for them all.
constexpr Index kQueriesInWave = 48;

void make_logits(Matrix<const float> queries, Matrix<const float> panels, Index begin, Index end,
                 Matrix<float> logits) {
  const Index depth = queries.columns, size = depth * kBlockRows;
  for (Index panel = begin; panel < end; ++panel) {
    Product<float> product{queries.rows,
                           depth,
                           kBlockRows,
                           queries.data,
                           depth,
                           1,
                           panels.data + panel * size,
                           kBlockRows,
                           logits.data + panel * kBlockRows,
                           logits.columns};
    if (panel + 1 < end) product.upcoming[0] = {product.b + size, size * Index(sizeof(float))};
    kernels<float>().multiply(product);
  }
}

// A row of scores is taken as a block, so each lane holds every kBlockRows-th item.
void lane_peaks(const float* row, Index panels, float (&peaks)[kBlockRows]) {
  std::fill_n(peaks, kBlockRows, kNever);
  kernels<float>().block_peaks(row, panels, peaks);
}

// row = weight·softmax(row) + offsets
void take_softmax(float* row, Index panels, const Scoring& scoring) {
  float levels[kBlockRows];
  double sums[kBlockRows] = {};
  lane_peaks(row, panels, levels);
  std::fill_n(levels, kBlockRows, float(*std::max_element(levels, levels + kBlockRows)));
  kernels<float>().block_exponentiate(row, panels, levels, sums);
  const double total = std::accumulate(sums, sums + kBlockRows, 0.0);
  const float factor = total >= 0.5 ? float(scoring.softmax_weight / total) : 0;
  kernels<float>().mix(factor, row, 1, scoring.offsets, panels * kBlockRows, row);
}

void add_counts(float* row, Index item, float weight, const Counted& counted) {
  const SparseRows<float>& matrix = counted.matrix;
  const Index first = matrix.indptr[item], last = matrix.indptr[item + 1];
  if (first < 0 || last > counted.entries)
    throw std::invalid_argument("a row start is out of range");
  for (Index e = first; e < last; ++e) {
    const Index column = matrix.indices[e];
    if (column < 0 || column >= matrix.rows)
      throw std::invalid_argument("a column is out of range");
    row[column] += weight * counted.weight * matrix.data[e];
  }
}

// The `count` best lie in the lanes with the `count` highest peaks, and are no lower than those.
void choose(const float* row, Index panels, Index count, std::int32_t* items, float* scores) {
  float peaks[kBlockRows], sorted[kBlockRows], least = std::numeric_limits<float>::lowest();
  lane_peaks(row, panels, peaks);
  if (count <= kBlockRows) {
    std::transform(peaks, peaks + kBlockRows, sorted, [&](float x) { return std::max(least, x); });
    std::nth_element(sorted, sorted + kBlockRows - count, sorted + kBlockRows);
    least = sorted[kBlockRows - count];
  }
  Top<float> top(count);
  for (Index lane = 0; lane < kBlockRows; ++lane) {
    for (Index j = lane; peaks[lane] >= least && j < panels * kBlockRows; j += kBlockRows) {
      if (row[j] >= least) top.offer(row[j], j);
    }
  }
  top.write(items, scores);
}

}  // namespace

void top_items(Matrix<const float> queries, SparseRows<float> histories, const Scoring& scoring,
               Matrix<std::int32_t> items, float* scores, int threads, const Poll& poll) {
  const Index depth = queries.columns, panels = scoring.panels.rows / depth;
  const Index width = panels * kBlockRows, count = items.columns;
  const auto finish = [&](Index query, float* row) {
    take_softmax(row, panels, scoring);
    for (Index e = histories.indptr[query]; e < histories.indptr[query + 1]; ++e) {
      const Index item = histories.indices[e];
      for (const Counted& counted : scoring.counts)
        add_counts(row, item, histories.data[e], counted);
      row[item] = scoring.exclude_own ? kNever : row[item] + scoring.own_weight * histories.data[e];
    }
    choose(row, panels, count, items.data + query * count, scores + query * count);
  };

  // Threads share out the waves or, where there is only one, its items.
  const Index waves = ceil_div(queries.rows, kQueriesInWave);
  const Index room = std::min(queries.rows, kQueriesInWave) * width;
  const int outer = int(std::clamp<Index>(waves, 1, threads)), inner = waves > 1 ? 1 : threads;
  const Buffer<float> logits(outer * room);
  for (Index done = 0; done < waves; done += 16 * outer) {
    parallel_for(std::min<Index>(16 * outer, waves - done), outer, [&](Index task, int thread) {
      const Index first = (done + task) * kQueriesInWave;
      const Index rows = std::min(kQueriesInWave, queries.rows - first);
      const Matrix<float> own{logits + thread * room, rows, width};
      parallel_ranges(panels, kPanelsInTask, inner, [&](Index begin, Index end, int) {
        make_logits({queries.data + first * depth, rows, depth}, scoring.panels, begin, end, own);
      });
      parallel_for(rows, inner,
                   [&](Index row, int) { finish(first + row, own.data + row * width); });
    });
    poll();
  }
}

}  // namespace exactvec
