#pragma once

#include <algorithm>
#include <limits>

#include "objective/tile_loop.hpp"

namespace exactvec {

// No objective: it notes each row's highest logit, which is the assignment step of k-means.
template <typename Real>
struct WinnerLink {
  std::int32_t* winners;

  double operator()(const Block<Real>& block) const {
    Real peaks[kBlockRows], found[kBlockRows] = {};
    std::fill_n(peaks, kBlockRows, std::numeric_limits<Real>::lowest());
    block.for_chunks(0, block.anchors.vectors.rows, [&](Real* logits, Index first, Index count) {
      kernels<Real>().block_winners(logits, count, first, peaks, found);
    });
    std::copy_n(found, block.rows, winners + block.first_row);
    return 0;
  }
};

}  // namespace exactvec
