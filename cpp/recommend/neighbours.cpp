#include "recommend/neighbours.hpp"

#include <numeric>

namespace exactvec {
namespace {

constexpr Index kRowsInTask = 8;
constexpr Index kRowsBetweenPolls = 2048;

struct Entry {
  std::int32_t column;
  float value;
};

struct Occurrence {
  std::int32_t list, offset;
};

// Each item's occurrences, in the order of the lists.
struct Occurrences {
  std::vector<Index> indptr;
  std::vector<Occurrence> places;

  Occurrences(SparseRows<double> lists, Index items)
      : indptr(items + 2), places(lists.indptr[lists.rows]) {
    for (Index e = lists.indptr[0]; e < lists.indptr[lists.rows]; ++e)
      ++indptr[lists.indices[e] + 2];
    std::partial_sum(indptr.begin(), indptr.end(), indptr.begin());
    for (Index list = 0; list < lists.rows; ++list) {
      for (Index e = lists.indptr[list]; e < lists.indptr[list + 1]; ++e) {
        places[indptr[lists.indices[e] + 1]++] = {std::int32_t(list),
                                                  std::int32_t(e - lists.indptr[list])};
      }
    }
  }
};

// `sums` is all zeros before and after.
std::vector<Entry> row_of(Index item, const Neighbourhood& rule, const Occurrences& occurrences,
                          std::vector<double>& sums) {
  const SparseRows<double>& lists = rule.lists;
  std::vector<Entry> met;
  for (Index o = occurrences.indptr[item]; o < occurrences.indptr[item + 1]; ++o) {
    const auto [list, offset] = occurrences.places[o];
    const Index at = lists.indptr[list] + offset;
    const Index last = std::min(lists.indptr[list + 1] - 1, at + rule.reach);
    for (Index e = std::max(lists.indptr[list], at - rule.reach); e <= last; ++e) {
      const double weight = lists.data[list] * rule.profile[rule.reach + e - at];
      if (!(weight > 0) || lists.indices[e] == item) continue;
      if (sums[lists.indices[e]] == 0) met.push_back({lists.indices[e], 0});
      sums[lists.indices[e]] += weight;
    }
  }
  for (Entry& entry : met) {
    // As the second argument of max, a NaN gives way, and cannot upset the sorting.
    entry.value = float(
        std::min(1e38, std::max(0.0, sums[entry.column] * rule.column_factors[entry.column])));
    sums[entry.column] = 0;
  }
  const auto kept = met.begin() + std::min<Index>(met.size(), rule.keep);
  std::nth_element(met.begin(), kept, met.end(), [](Entry a, Entry b) {
    return a.value != b.value ? a.value > b.value : a.column < b.column;
  });
  std::sort(met.begin(), kept, [](Entry a, Entry b) { return a.column < b.column; });
  return {met.begin(), kept};
}

}  // namespace

void count_neighbours(const Neighbourhood& rule, const SparseOutput<float>& out, int threads,
                      const Poll& poll) {
  const Occurrences occurrences(rule.lists, rule.items);
  std::vector<std::vector<Entry>> rows(rule.items);
  std::vector<std::vector<double>> sums(threads);
  for (Index first = 0; first < rule.items; first += kRowsBetweenPolls) {
    const Index count = std::min(kRowsBetweenPolls, rule.items - first);
    parallel_ranges(count, kRowsInTask, threads, [&](Index begin, Index end, int thread) {
      sums[thread].resize(rule.items);
      for (Index item = first + begin; item < first + end; ++item)
        rows[item] = row_of(item, rule, occurrences, sums[thread]);
    });
    poll();
  }

  out.indptr[0] = 0;
  for (Index item = 0; item < rule.items; ++item)
    out.indptr[item + 1] = out.indptr[item] + rows[item].size();
  auto [columns, values] = out.allocate(out.indptr[rule.items]);
  for (const std::vector<Entry>& row : rows) {
    for (const Entry entry : row) {
      *columns++ = entry.column;
      *values++ = entry.value;
    }
  }
}

}  // namespace exactvec
