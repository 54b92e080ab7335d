#pragma once

#include <algorithm>

#include "objective/tile_loop.hpp"

namespace exactvec {

// Goes through the sparse entries of a block's rows, a run of anchors at a time.
template <typename Real>
class BlockEntries {
 public:
  BlockEntries(const Block<Real>& block, SparseRows<Real> entries)
      : block_(block), entries_(entries) {
    std::copy_n(entries.indptr + block.first_row, block.rows, next_);
  }

  // Calls visit(lane, logit, value) for the entries not yet visited whose anchor is before `end`.
  template <typename Visit>
  void up_to(Index end, const Visit& visit) {
    for (Index i = 0; i < block_.rows; ++i) {
      Index e = next_[i];
      for (const Index last = entries_.indptr[block_.first_row + i + 1];
           e < last && entries_.indices[e] < end; ++e) {
        visit(i, block_.logits[entries_.indices[e] * kBlockRows + i], entries_.data[e]);
      }
      next_[i] = e;
    }
  }

 private:
  const Block<Real>& block_;
  const SparseRows<Real> entries_;
  Index next_[kBlockRows];
};

}  // namespace exactvec
