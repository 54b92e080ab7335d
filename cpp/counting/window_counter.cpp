#include "counting/window_counter.hpp"

#include <cmath>
#include <utility>

#include "counting/token_table.hpp"

namespace exactvec::counting {
namespace {

// A key's occurrences are scattered, so fetch their surroundings this many turns early.
constexpr Index kPrefetchTurns = 4;
constexpr Index kIdsPerCacheLine = 16;
constexpr int kLongestShortWindow = 10;
// In levels: far above a walk's rounding error, and small enough that few pairs fall within it.
constexpr double kNearTie = 1.0 / 2048;
// Also in levels. A long window's tail would decay into subnormal numbers, which are very slow.
constexpr double kNegligible = 1e-12;

// Only the frequent keys are thinned. One entry serves all the rest, so the table stays in cache.
class Survival {
 public:
  explicit Survival(const std::vector<double>& table)
      : table_(table.data()), last_(static_cast<std::int32_t>(table.size() - 1)) {}
  double operator()(std::int32_t id) const { return table_[std::min(id, last_)]; }

 private:
  const double* table_;
  std::int32_t last_;
};

// Both factors hold g_k = E[f(k + K)] for the tokens passed so far, so g_0 is the one wanted.
// Passing a token that survives with chance s makes it (1 - s) g_k + s g_(k+1).

// For a short window, in registers.
template <int kWidth>
class ShortFactor {
 public:
  ShortFactor(const std::vector<double>& profile, std::vector<double>&) {
#pragma GCC unroll 16
    for (int k = 0; k < kWidth; ++k) g_[k] = profile[k];
  }
  double value() const { return g_[0]; }
  void pass(double s) {
#pragma GCC unroll 16
    for (int k = 0; k + 1 < kWidth; ++k) g_[k] = (1 - s) * g_[k] + s * g_[k + 1];
    g_[kWidth - 1] *= 1 - s;
  }

 private:
  double g_[kWidth];
};

// For any window. A sure survivor only shifts g, so plain counts cost the same at any width.
class LongFactor {
 public:
  LongFactor(const std::vector<double>& profile, std::vector<double>& storage) {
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
  static constexpr Index kRoom = 512;
  Index size = 0;
  std::int32_t columns[kRoom];
  Count amounts[kRoom];
};

WindowCounter::WindowCounter(const Chunk& chunk, std::vector<double> survival, Window window,
                             int threads)
    : RowSource(static_cast<Index>(survival.size()), threads),
      chunk_(chunk),
      survival_(std::move(survival)),
      window_(std::move(window)),
      width_(window_.profile.size()),
      places_(chunk.last - chunk.first) {
  window_.profile.resize(std::max<std::size_t>(width_, kLongestShortWindow) + 1);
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
  starts_.assign(size() + 1, 0);
  for (Index key = 0, total = 0; key < size(); ++key) {
    for (auto& part : next) total += std::exchange(part[key], static_cast<std::int32_t>(total));
    starts_[key + 1] = static_cast<std::int32_t>(total);
  }
  for_each_token(
      [&](std::int32_t& slot, Index at) { places_[slot++] = static_cast<std::int32_t>(at); });
}

Index WindowCounter::most_additions(Index row) const {
  return (starts_[row + 1] - starts_[row]) * window_.reach * (window_.left + window_.right);
}

void WindowCounter::add_row(Index row, RowSums& sums) const {
  if (width_ <= 5) return add_occurrences<ShortFactor<5>>(row, sums);
  if (width_ <= kLongestShortWindow)
    return add_occurrences<ShortFactor<kLongestShortWindow>>(row, sums);
  add_occurrences<LongFactor>(row, sums);
}

template <typename Factor>
void WindowCounter::add_occurrences(Index row, RowSums& sums) const {
  std::vector<double> storage;
  Pending pending{};
  for (Index turn = starts_[row], end = starts_[row + 1]; turn < end; ++turn) {
    if (turn + kPrefetchTurns < starts_.back()) {
      const Index soon = places_[turn + kPrefetchTurns];
      __builtin_prefetch(chunk_.ids + std::max<Index>(soon - kIdsPerCacheLine, 0));
      __builtin_prefetch(chunk_.ids + soon);
      __builtin_prefetch(chunk_.ids + std::min(soon + kIdsPerCacheLine, chunk_.length));
    }
    if (window_.left) walk<-1, Factor>(places_[turn], storage, pending, sums);
    if (window_.right) walk<1, Factor>(places_[turn], storage, pending, sums);
  }
  sums.add(pending.columns, pending.amounts, pending.size);
}

template <int kStep, typename Factor>
[[gnu::always_inline]] inline void WindowCounter::walk(Index centre, std::vector<double>& storage,
                                                       Pending& pending, RowSums& sums) const {
  const std::int32_t* ids = chunk_.ids;
  const float* gains = chunk_.gains;
  const Survival survival(survival_);
  const double own = survival(ids[centre]), counts_per_level = window_.counts_per_level;
  const Index least_level = window_.least_level;
  const Index steps = std::min(window_.reach, kStep < 0 ? centre : chunk_.length - 1 - centre);
  Factor factor(window_.profile, storage);
  Index size = pending.size;
  for (Index at = centre + kStep, end = at + kStep * steps; at != end; at += kStep) {
    const std::int32_t id = ids[at];
    if (id == kBreak) break;
    const Index earlier = kStep < 0 ? at : centre, later = kStep < 0 ? centre : at;
    Index level = static_cast<Index>(factor.value() + (0.5 - kNearTie));
    if (__builtin_expect(level != static_cast<Index>(factor.value() + (0.5 + kNearTie)), 0)) {
      level = level_between(earlier, later);
    }
    if (level < least_level) break;
    const double other = survival(id);
    double count = (own * other) * (static_cast<double>(level) * counts_per_level);
    if (gains != nullptr) count *= gains[earlier];
    pending.columns[size] = id;
    pending.amounts[size] = static_cast<Index>(count + 0.5);
    if (__builtin_expect(++size == Pending::kRoom, 0)) {
      sums.add(pending.columns, pending.amounts, std::exchange(size, 0));
    }
    factor.pass(other);
  }
  pending.size = size;
}

// The walks from a pair's two ends multiply in opposite orders, so they differ in the last bits.
// Where that could change the level, both ask here, which keeps the matrix exactly symmetric.
[[gnu::noinline, gnu::cold]] Index WindowCounter::level_between(Index earlier, Index later) const {
  std::vector<double> storage;
  const Survival survival(survival_);
  LongFactor factor(window_.profile, storage);
  for (Index at = earlier + 1; at < later; ++at) factor.pass(survival(chunk_.ids[at]));
  return std::llround(factor.value());
}

}  // namespace exactvec::counting
