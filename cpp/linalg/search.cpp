#include "linalg/search.hpp"

#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "buffer.hpp"
#include "dispatch.hpp"

namespace exactvec {
namespace {

// Queries that share the fetching of their lists, and those in one product.
constexpr Index kQueriesInTask = 2048, kQueriesInProduct = 64;
constexpr Index kPanelsAtOnce = 8;
constexpr Index kTasksBetweenPolls = 16;

// Each list's points, kBlockRows to a panel and transposed. A panel's last line is their bias.
template <typename Real>
class Panels {
 public:
  Panels(const InvertedFile<Real>& file, int threads)
      : depth(file.points.columns + 1),
        firsts(first_panels(file.lists)),
        points(firsts.back() * kBlockRows, -1),
        values_(firsts.back() * depth * kBlockRows) {
    const SparseRows<Real> lists = file.lists;
    const Index dim = depth - 1;
    parallel_for(lists.rows, threads, [&](Index list, int) {
      Index e = lists.indptr[list];
      for (Index at = firsts[list] * kBlockRows; at < firsts[list + 1] * kBlockRows; ++at, ++e) {
        const bool is_point = e < lists.indptr[list + 1];
        if (is_point) points[at] = lists.indices[e];
        Real* out = (*this)[at / kBlockRows] + at % kBlockRows;
        for (Index k = 0; k < dim; ++k) {
          out[k * kBlockRows] = is_point ? file.points.data[points[at] * dim + k] : 0;
        }
        out[dim * kBlockRows] = is_point ? lists.data[e] : -std::numeric_limits<Real>::infinity();
      }
    });
  }

  Real* operator[](Index panel) const { return values_ + panel * depth * kBlockRows; }

  const Index depth;
  const std::vector<Index> firsts;  // Each list's first panel.
  std::vector<std::int32_t> points;

 private:
  static std::vector<Index> first_panels(SparseRows<Real> lists) {
    std::vector<Index> firsts(lists.rows + 1);
    for (Index list = 0; list < lists.rows; ++list) {
      const Index size = lists.indptr[list + 1] - lists.indptr[list];
      firsts[list + 1] = firsts[list] + ceil_div(size, kBlockRows);
    }
    return firsts;
  }

  Buffer<Real> values_;
};

// The best product in each bin for some queries, and the panel that it came from.
template <typename Real>
class Bins {
 public:
  Bins(const Panels<Real>& panels, Matrix<const Real> queries, const Index* rows, Index count)
      : panels_(panels),
        queries_(queries),
        rows_(rows),
        peaks_(count * kBlockRows, kNone),
        winners_(count * kBlockRows, 0),
        gathered_(kQueriesInProduct * panels.depth, 1),
        products_(kQueriesInProduct * kPanelsAtOnce * kBlockRows) {}

  // Compares one list with the queries at these places, of which there are few enough.
  void scan(Index list, const std::vector<Index>& places) {
    const Index dim = queries_.columns, depth = panels_.depth, count = Index(places.size());
    constexpr Index kWidth = kPanelsAtOnce * kBlockRows;
    for (Index q = 0; q < count; ++q) {
      std::copy_n(queries_.data + rows_[places[q]] * dim, dim, gathered_ + q * depth);
    }
    const Index end = panels_.firsts[list + 1];
    for (Index first = panels_.firsts[list]; first < end; first += kPanelsAtOnce) {
      const Index some = std::min(kPanelsAtOnce, end - first);
      for (Index p = 0; p < some; ++p) {
        Product<Real> product{count,
                              depth,
                              kBlockRows,
                              gathered_.data(),
                              depth,
                              1,
                              panels_[first + p],
                              kBlockRows,
                              products_ + p * kBlockRows,
                              kWidth};
        product.upcoming[0] = {panels_[first + p + 1], depth * kBlockRows * Index(sizeof(Real))};
        kernels<Real>().multiply(product);
      }
      for (Index q = 0; q < count; ++q) {
        const Index at = places[q] * kBlockRows;
        kernels<Real>().block_winners(products_ + q * kWidth, some, first, peaks_ + at,
                                      winners_ + at);
      }
    }
  }

  void write_best(Index place, Index wanted, std::int32_t* out) const {
    const Real *peaks = peaks_ + place * kBlockRows, *winners = winners_ + place * kBlockRows;
    // Bisection counts the peaks above a level. Unlike a selection, it mispredicts no branch.
    Real low = std::numeric_limits<Real>::max(), high = kNone;
    for (Index lane = 0; lane < kBlockRows; ++lane) {
      low = std::min(low, peaks[lane] > kNone ? peaks[lane] : low);
      high = std::max(high, peaks[lane]);
    }
    for (int count = kBlockRows; count != wanted;) {
      const Real middle = low / 2 + high / 2;
      if (!(low < middle && middle < high)) break;
      count = 0;
      for (Index lane = 0; lane < kBlockRows; ++lane) count += peaks[lane] >= middle;
      (count >= wanted ? low : high) = middle;
    }
    std::int32_t best[kBlockRows + 1];
    Index count = 0;
    for (Index lane = 0; lane < kBlockRows; ++lane) {
      best[count] = std::int32_t(lane);
      count += peaks[lane] >= low;
    }
    if (count > wanted) {  // There are ties at the level.
      std::stable_sort(best, best + count, [&](int a, int b) { return peaks[a] > peaks[b]; });
    }
    for (Index k = 0; k < wanted; ++k) {
      out[k] = k < count ? panels_.points[Index(winners[best[k]]) * kBlockRows + best[k]] : -1;
    }
  }

 private:
  static constexpr Real kNone = std::numeric_limits<Real>::lowest();

  const Panels<Real>& panels_;
  const Matrix<const Real> queries_;
  const Index* rows_;
  Buffer<Real> peaks_, winners_, gathered_, products_;
};

}  // namespace

template <typename Real>
void search_lists(Matrix<const Real> queries, const InvertedFile<Real>& file,
                  Matrix<const std::int32_t> probes, Matrix<std::int32_t> found, int threads,
                  const Poll& poll) {
  const Panels<Real> panels(file, threads);
  // Queries with the same first list tend to share the others too.
  std::vector<Index> order(queries.rows);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) {
    return probes.data[a * probes.columns] < probes.data[b * probes.columns];
  });
  const auto search = [&](const Index* rows, Index count) {
    Bins<Real> bins(panels, queries, rows, count);
    std::vector<std::vector<Index>> waiting(file.lists.rows);
    // A query meets its lists in rising order whatever the task, so that ties end alike.
    for (Index place = 0; place < count; ++place) {
      for (Index p = 0; p < probes.columns; ++p) {
        const Index list = probes.data[rows[place] * probes.columns + p];
        if (list >= 0) waiting[list].push_back(place);
      }
    }
    for (Index list = 0; list < file.lists.rows; ++list) {
      const auto& places = waiting[list];
      for (Index at = 0, size = Index(places.size()); at < size; at += kQueriesInProduct) {
        bins.scan(list,
                  {places.begin() + at, places.begin() + std::min(size, at + kQueriesInProduct)});
      }
    }
    for (Index place = 0; place < count; ++place) {
      bins.write_best(place, found.columns, found.data + rows[place] * found.columns);
    }
  };
  const Index wave = kQueriesInTask * kTasksBetweenPolls * threads;
  for (Index done = 0; done < queries.rows; done += wave) {
    parallel_ranges(
        std::min(wave, queries.rows - done), kQueriesInTask, threads,
        [&](Index begin, Index end, int) { search(&order[done + begin], end - begin); });
    poll();
  }
}

template void search_lists(Matrix<const float>, const InvertedFile<float>&,
                           Matrix<const std::int32_t>, Matrix<std::int32_t>, int, const Poll&);
template void search_lists(Matrix<const double>, const InvertedFile<double>&,
                           Matrix<const std::int32_t>, Matrix<std::int32_t>, int, const Poll&);

}  // namespace exactvec
