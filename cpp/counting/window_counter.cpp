#include "counting/window_counter.hpp"

#include <cmath>
#include <utility>

#include "counting/token_table.hpp"
#include "dispatch.hpp"

namespace exactvec::counting {
namespace {

constexpr Index kIdsPerCacheLine = 16;
// In levels. A long window's tail would decay into subnormal numbers, which are very slow.
constexpr double kNegligible = 1e-12;

// It holds g_k = E[f(k + K)] for the tokens passed so far, so g_0 is the one wanted. Passing a
// token that survives with chance s makes it (1 - s) g_k + s g_(k+1). A sure survivor only shifts
// g, so plain counts cost the same at any width.
class Factor {
 public:
  Factor(const std::vector<double>& profile, std::vector<double>& storage) {
    storage = profile;
    g_ = &storage.front();
    last_ = &storage.back();
  }
  double value() const { return *g_; }
  void pass(double s) {
    if (s == 1) {
      g_ += g_ != last_;
      return;
    }
    for (double* g = g_; g != last_; ++g) g[0] = (1 - s) * g[0] + s * g[1];
    if (last_ != g_ && last_[-1] < kNegligible) *--last_ = 0;
  }

 private:
  double *g_, *last_;
};

}  // namespace

// Pairs wait here to be added together: in a loop of their own, the cache misses overlap.
struct WindowCounter::Pending {
  static constexpr Index kEnough = 512, kRoom = 2048;
  Index size = 0;
  std::int32_t columns[kEnough + kRoom];
  Count amounts[kEnough + kRoom];

  void add_if_enough(RowSums& sums) {
    if (size >= kEnough) sums.add(columns, amounts, std::exchange(size, 0));
  }
};

WindowCounter::WindowCounter(const Chunk& chunk, std::vector<double> survival, Window window,
                             int threads)
    : RowSource(static_cast<Index>(survival.size()), threads),
      chunk_(chunk),
      survival_(std::move(survival)),
      window_(std::move(window)),
      width_(window_.profile.size()),
      places_(chunk.last - chunk.first) {
  window_.profile.resize(std::max<std::size_t>(width_, kShortWindow) + 1);
  // Only the frequent keys are thinned. One entry serves all the rest, so the table stays in cache.
  while (!survival_.empty() && survival_.back() == 1) survival_.pop_back();
  survival_.push_back(1);
  build_index(threads);
}

// A counting sort in parts, few enough that their tallies stay small beside the chunk.
void WindowCounter::build_index(int threads) {
  const Index tokens = chunk_.last - chunk_.first;
  const Index parts = std::clamp<Index>(tokens / (4 * size() + 1), 1, threads);
  std::vector<std::vector<std::int32_t>> next(parts, std::vector<std::int32_t>(size()));
  const auto for_each_token = [&](const auto& visit) {
    parallel_for(parts, threads, [&](Index part, int) {
      const Index end = chunk_.first + tokens * (part + 1) / parts;
      for (Index at = chunk_.first + tokens * part / parts; at < end; ++at) {
        if (chunk_.ids[at] != kBreak) visit(next[part][chunk_.ids[at]], at);
      }
    });
  };
  for_each_token([](std::int32_t& tally, Index) { ++tally; });
  indptr_.assign(size() + 1, 0);
  for (Index key = 0, total = 0; key < size(); ++key) {
    for (auto& part : next) total += std::exchange(part[key], static_cast<std::int32_t>(total));
    indptr_[key + 1] = static_cast<std::int32_t>(total);
  }
  for_each_token(
      [&](std::int32_t& slot, Index at) { places_[slot++] = static_cast<std::int32_t>(at); });
}

Index WindowCounter::most_additions(Index row) const {
  return (indptr_[row + 1] - indptr_[row]) * window_.reach * (window_.left + window_.right);
}

void WindowCounter::add_row(Index row, RowSums& sums) const {
  const auto exact_level = [](const void* self, Index a, Index b) {
    return double(static_cast<const WindowCounter*>(self)->level_between(a, b));
  };
  const Walks walks{chunk_.ids,
                    chunk_.gains,
                    survival_.data(),
                    std::uint32_t(survival_.size() - 1),
                    window_.profile.data(),
                    Index(width_),
                    window_.reach,
                    double(window_.least_level),
                    window_.counts_per_level,
                    exact_level,
                    this};
  const Index lanes = kernels<double>().lanes, reach = window_.reach;
  const bool is_short = width_ <= kShortWindow && lanes * reach <= Pending::kRoom;
  std::vector<double> storage;
  Pending pending;
  for (Index turn = indptr_[row], end = indptr_[row + 1], count; turn < end; turn += count) {
    const bool together = is_short && turn + lanes <= end && places_[turn] >= reach &&
                          places_[turn + lanes - 1] + reach < chunk_.length;
    count = together ? lanes : 1;
    // A key's occurrences are scattered, so their surroundings are fetched a turn early.
    for (Index at = turn + lanes; at < std::min<Index>(turn + lanes + count, indptr_.back());
         ++at) {
      __builtin_prefetch(chunk_.ids + std::max<Index>(places_[at] - kIdsPerCacheLine, 0));
      __builtin_prefetch(chunk_.ids + places_[at]);
      __builtin_prefetch(chunk_.ids + std::min(places_[at] + kIdsPerCacheLine, chunk_.length));
    }
    for (const int step : {-1, 1}) {
      if (!(step < 0 ? window_.left : window_.right)) continue;
      if (together) {
        pending.size +=
            kernel_set().walk(walks, places_ + turn, step, pending.columns + pending.size,
                              pending.amounts + pending.size);
        pending.add_if_enough(sums);
      } else {
        walk(places_[turn], step, storage, pending, sums);
      }
    }
  }
  sums.add(pending.columns, pending.amounts, pending.size);
}

void WindowCounter::walk(Index centre, int step, std::vector<double>& storage, Pending& pending,
                         RowSums& sums) const {
  const double own = survival(centre);
  const Index steps = std::min(window_.reach, step < 0 ? centre : chunk_.length - 1 - centre);
  Factor factor(window_.profile, storage);
  for (Index at = centre + step, end = at + step * steps; at != end; at += step) {
    if (chunk_.ids[at] == kBreak) break;
    Index level = static_cast<Index>(factor.value() + (0.5 - kNearTie));
    if (level != static_cast<Index>(factor.value() + (0.5 + kNearTie))) {
      level = level_between(centre, at);
    }
    if (level < window_.least_level) break;
    const double other = survival(at);
    double count = (own * other) * (static_cast<double>(level) * window_.counts_per_level);
    if (chunk_.gains != nullptr) count *= chunk_.gains[std::min(centre, at)];
    pending.columns[pending.size] = chunk_.ids[at];
    pending.amounts[pending.size++] = (static_cast<Count>(static_cast<Index>(2 * count)) + 1) / 2;
    pending.add_if_enough(sums);
    factor.pass(other);
  }
}

double WindowCounter::survival(Index place) const {
  return survival_[std::min<std::size_t>(chunk_.ids[place], survival_.size() - 1)];
}

// The walks from a pair's two ends multiply in opposite orders, so they differ in the last bits.
// Where that could change the level, both ask here, which keeps the matrix exactly symmetric.
[[gnu::noinline, gnu::cold]] Index WindowCounter::level_between(Index a, Index b) const {
  std::vector<double> storage;
  Factor factor(window_.profile, storage);
  for (Index at = std::min(a, b) + 1; at < std::max(a, b); ++at) factor.pass(survival(at));
  return std::llround(factor.value());
}

}  // namespace exactvec::counting
