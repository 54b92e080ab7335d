// A cluster of contexts is longest along its own mean. With y_ik = w_i·μ_k, that adds γ_k y_ik² / 2
// to the cluster's exponent in the far field.
#pragma once

#include <vector>

#include "buffer.hpp"
#include "objective/tile_loop.hpp"

namespace exactvec {

template <typename Real>
class Stretches {
 public:
  // The clusters are the `count` anchors from `first` on.
  Stretches(const Real* gammas, Index first, Index count, Index rows)
      : first(first),
        count(count),
        gammas_(gammas),
        blocks_(ceil_div(rows, kBlockRows)),
        sums_(2 * blocks_ * count) {}

  // Adds that term and each row's shift to the logits of `some` anchors from `anchor` on.
  // `products` has a line for each cluster, and keeps y.
  void apply(const Block<Real>& block, Index anchor, Index some, const Real* shifts,
             Real* products) const {
    kernels<Real>().block_stretch(block.logits + anchor * kBlockRows, some,
                                  block.anchors.bias + anchor, gammas_ + (anchor - first), shifts,
                                  products + (anchor - first) * kBlockRows);
  }

  // Turns the derivatives in the exponents into those in y.
  void differentiate(const Block<Real>& block, const Real* products) const {
    Real* sums = sums_ + 2 * (block.first_row / kBlockRows) * count;
    kernels<Real>().block_unstretch(block.logits + first * kBlockRows, count, gammas_, products,
                                    block.factors, sums, sums + count);
  }

  // After the tile loop, which takes the derivatives in y for those in the clusters' biases too.
  void write_gradients(Real* of_anchor_bias, Real* of_gammas) const {
    std::vector<double> totals(2 * count);
    for (Index block = 0; block < blocks_; ++block) {
      for (Index k = 0; k < 2 * count; ++k) totals[k] += sums_[2 * block * count + k];
    }
    std::copy_n(totals.begin(), count, of_anchor_bias + first);
    std::copy_n(totals.begin() + count, count, of_gammas);
  }

  const Index first, count;

 private:
  const Real* gammas_;
  const Index blocks_;
  Buffer<Real> sums_;  // Each block's part of the two gradients.
};

}  // namespace exactvec
