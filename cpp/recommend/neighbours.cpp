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
  std::vector<Index> starts;
  std::vector<Occurrence> places;

  Occurrences(SparseRows<double> lists, Index items)
      : starts(items + 2), places(lists.starts[lists.rows]) {
    for (Index e = lists.starts[0]; e < lists.starts[lists.rows]; ++e)
      ++starts[lists.columns[e] + 2];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (Index list = 0; list < lists.rows; ++list) {
      for (Index e = lists.starts[list]; e < lists.starts[list + 1]; ++e) {
        places[starts[lists.columns[e] + 1]++] = {std::int32_t(list),
                                                  std::int32_t(e - lists.starts[list])};
      }
    }
  }
};

// `sums` is all zeros before and after.
std::vector<Entry> row_of(Index item, const Neighbourhood& rule, const Occurrences& occurrences,
                          std::vector<double>& sums) {
  const SparseRows<double>& lists = rule.lists;
  std::vector<Entry> met;
  for (Index o = occurrences.starts[item]; o < occurrences.starts[item + 1]; ++o) {
    const auto [list, offset] = occurrences.places[o];
    const Index at = lists.starts[list] + offset;
    const Index last = std::min(lists.starts[list + 1] - 1, at + rule.reach);
    for (Index e = std::max(lists.starts[list], at - rule.reach); e <= last; ++e) {
      const double weight = lists.values[list] * rule.profile[rule.reach + e - at];
      if (!(weight > 0) || lists.columns[e] == item) continue;
      if (sums[lists.columns[e]] == 0) met.push_back({lists.columns[e], 0});
      sums[lists.columns[e]] += weight;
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

  out.starts[0] = 0;
  for (Index item = 0; item < rule.items; ++item)
    out.starts[item + 1] = out.starts[item] + rows[item].size();
  auto [columns, values] = out.allocate(out.starts[rule.items]);
  for (const std::vector<Entry>& row : rows) {
    for (const Entry entry : row) {
      *columns++ = entry.column;
      *values++ = entry.value;
    }
  }
}

}  // namespace exactvec
