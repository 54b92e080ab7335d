// Transposing a small matrix, a square of vectors at a time.
#pragma once

#include "kernels/simd.hpp"

namespace exactvec {
namespace {

template <typename Real>
EXACTVEC_INLINE void transpose_square(const Real* x, Index x_stride, Real* out, Index out_stride) {
  constexpr int lanes = kLanes<Real>;
  Vector<Real> rows[lanes], next[lanes];
  EXACTVEC_UNROLL
  for (int i = 0; i < lanes; ++i) rows[i] = load(x + i * x_stride);
  EXACTVEC_UNROLL
  for (int round = 0; round < __builtin_ctz(lanes); ++round) {
    EXACTVEC_UNROLL
    for (int i = 0; i < lanes / 2; ++i) {
      next[2 * i] = interleaved<Real, 0>(rows[i], rows[i + lanes / 2]);
      next[2 * i + 1] = interleaved<Real, 1>(rows[i], rows[i + lanes / 2]);
    }
    EXACTVEC_UNROLL
    for (int i = 0; i < lanes; ++i) rows[i] = next[i];
  }
  EXACTVEC_UNROLL
  for (int i = 0; i < lanes; ++i) store(out + i * out_stride, rows[i]);
}

// The last square in each direction is moved back to end with the matrix.
template <typename Real>
void transpose(Matrix<const Real> x, Index x_stride, Real* out, Index out_stride) {
  constexpr Index lanes = kLanes<Real>;
  if (x.rows < lanes || x.columns < lanes) {
    for (Index i = 0; i < x.rows; ++i) {
      for (Index k = 0; k < x.columns; ++k) out[k * out_stride + i] = x.data[i * x_stride + k];
    }
    return;
  }
  for (Index row = 0; row < x.rows; row += lanes) {
    for (Index column = 0; column < x.columns; column += lanes) {
      const Index i = smaller(row, x.rows - lanes), k = smaller(column, x.columns - lanes);
      transpose_square(x.data + i * x_stride + k, x_stride, out + k * out_stride + i, out_stride);
    }
  }
}

}  // namespace
}  // namespace exactvec
