// The only O(n·m) loop: logits x = W·Aᵀ + bias, then the two gradient products G·A and Gᵀ·W.
//
// It works on a panel of rows at a time, so it never holds the n × m matrix. First, threads take
// blocks of rows: each makes its logits, lets a "link" turn them into G, and finishes its rows of
// the gradient in W. Then threads take chunks of the anchors and add the panel's blocks in order.
// Each number is written by one task in one order, so neither threads nor the panel's size can
// change a bit.
#pragma once

#include <functional>

#include "common.hpp"
#include "parallel.hpp"

namespace exactvec {

template <typename Real>
struct Block {
  Real* logits;       // anchors × kBlockRows. Lanes past `rows` belong to rows of zeros.
  const Real* words;  // d × kBlockRows: these rows of W, transposed.
  Index first_row;
  Index rows;
};

// Returns the block's share of the value, and leaves its derivative in place of each logit.
template <typename Real>
using Link = std::function<double(const Block<Real>&)>;

// The vectors that every row meets: the contexts or, in the far field, what stands in for them.
template <typename Real>
struct Anchors {
  Matrix<const Real> vectors;
  const Real* bias;  // May be null.
};

// Where the gradients are written. All null asks for the value alone; `bias` is null if it was.
template <typename Real>
struct Gradients {
  Real* words;
  Real* anchors;
  Real* bias;
};

template <typename Real>
double tile_loop(Matrix<const Real> words, Anchors<Real> anchors, const Link<Real>& link,
                 Gradients<Real> gradients, int threads, const Poll& poll);

}  // namespace exactvec
