// The only O(n·m) loop: logits x = W·Aᵀ + bias, then the two gradient products G·A and Gᵀ·W.
//
// It works on a panel of rows at a time, so it never holds the n × m matrix. First, threads take
// blocks of rows: each makes its logits, lets a "link" turn them into G, and finishes its rows of
// the gradient in W. Then threads take chunks of the anchors and add the panel's blocks in order.
// Each number is written by one task in one order, so neither threads nor the panel's size can
// change a bit. One panel's second step runs beside the next one's first: its small tasks fill the
// time that threads would spend waiting for the slowest block.
//
// Memory that another core wrote is slow to read. In few dimensions a block's part of Gᵀ·W is far
// smaller than its G, so there its own thread makes that part, and the second step only adds.
#pragma once

#include <functional>

#include "dispatch.hpp"
#include "parallel.hpp"

namespace exactvec {

// The vectors that every row meets: the contexts or, in the far field, what stands in for them.
template <typename Real>
struct Anchors {
  Matrix<const Real> vectors;
  const Real* bias;  // May be null.
  // Whether the last d are the rows of a symmetric Σ. Their logits are Σw, so the link can write
  // their part of W's gradient with no further product.
  bool end_with_spread = false;
};

// Anchors in one call of the product: their logits and vectors then stay in the nearest caches.
constexpr Index kChunk = 96;
// The most dimensions in one call, so that a strip of W stays in the first-level cache.
constexpr Index kDeepest = 160;

template <typename Real>
struct Block {
  Real* logits;       // anchors × kBlockRows. Lanes past `rows` belong to rows of zeros.
  const Real* words;  // d × kBlockRows: these rows of W, transposed.
  Real* factors;      // One for each row, at first 1. G is what the link leaves, times these.
  Real* spread_pull;  // d × kBlockRows: the part of the gradient in W that comes through Σ.
  Index first_row, rows;
  Anchors<Real> anchors;  // Its rows may be padded: only the first `dim` numbers count.
  Index dim;

  // Makes the logits of the anchors from `begin` to `end`, and calls visit(logits, first, count)
  // on each chunk while it is in the cache.
  template <typename Visit>
  void for_chunks(Index begin, Index end, const Visit& visit) const {
    const Index stride = anchors.vectors.columns, depth = ceil_div(dim, ceil_div(dim, kDeepest));
    for (Index j = begin; j < end; j += kChunk) {
      const Index count = std::min(kChunk, end - j), next = std::min(kChunk, end - j - count);
      const Real* vectors = anchors.vectors.data + j * stride;
      Real* out = logits + j * kBlockRows;
      for (Index k = 0; k < dim; k += depth) {
        Product<Real> product{count, std::min(depth, dim - k), kBlockRows, vectors + k, stride,
                              1,     words + k * kBlockRows,   kBlockRows, out,         kBlockRows,
                              k > 0};
        if (k == 0) {
          product.row_offsets = anchors.bias ? anchors.bias + j : nullptr;
          product.upcoming[0] = upcoming(vectors + count * stride, next * stride);
          product.upcoming[1] = upcoming(out + count * kBlockRows, next * kBlockRows);
        }
        kernels<Real>().multiply(product);
      }
      visit(out, j, count);
    }
  }
};

// Makes the block's logits, turns them into G, and returns the block's part of the value.
template <typename Real>
using Link = std::function<double(const Block<Real>&)>;

// Where the gradients are written. All null asks for the value alone; `bias` is null if it was.
template <typename Real>
struct Gradients {
  Real* words;
  Real* anchors;
  Real* bias;
};

// Each shard of so many blocks is summed apart, and the shards are then added in order. That gives
// the bits of workers that take a shard each.
template <typename Real>
double tile_loop(Matrix<const Real> words, Anchors<Real> anchors, const Link<Real>& link,
                 Gradients<Real> gradients, Index shard_blocks, int threads, const Poll& poll);

}  // namespace exactvec
