// The best few of a stream of scores.
#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "common.hpp"

namespace exactvec {

// Ties go to the earlier item. −∞ and NaN are never kept.
template <typename Real>
class Top {
 public:
  explicit Top(Index count) : count_(count) {}

  // A score under this can no longer be among the best.
  Real floor() const { return floor_; }

  void offer(Real score, Index item) {
    if (!(score >= floor_)) return;
    found_.push_back({score, std::int32_t(item)});
    if (Index(found_.size()) < 2 * count_) return;
    std::nth_element(found_.begin(), found_.begin() + count_ - 1, found_.end());
    found_.resize(count_);
    floor_ = found_.back().score;
  }

  void offer(const Top& other) {
    for (const Candidate& each : other.found_) offer(each.score, each.item);
  }

  // The best first. Where there are too few, the rest are −1 and 0.
  void write(std::int32_t* items, Real* scores) {
    std::sort(found_.begin(), found_.end());
    for (Index k = 0; k < count_; ++k) {
      items[k] = k < Index(found_.size()) ? found_[k].item : -1;
      scores[k] = k < Index(found_.size()) ? found_[k].score : 0;
    }
  }

 private:
  struct Candidate {
    Real score;
    std::int32_t item;

    bool operator<(const Candidate& other) const {
      return score != other.score ? score > other.score : item < other.item;
    }
  };

  Index count_;
  Real floor_ = std::numeric_limits<Real>::lowest();
  std::vector<Candidate> found_;
};

}  // namespace exactvec
