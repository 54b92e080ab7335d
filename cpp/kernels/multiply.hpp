// The one matrix product behind the tile loop and all dense algebra.
#pragma once

#include "kernels/simd.hpp"

namespace exactvec {
namespace {

// A tile of sums stays in registers. Three vectors of b and one number of a take the rest of them.
constexpr int kTileVectors = 3;
constexpr int kAccumulators = kRegisters / 4 * 3;
// More rows than this run out of registers for the addresses in a.
constexpr int kMostTileRows = 8;

// Walks through the upcoming memory, a few cache lines for each tile. It may run a little past the
// end, which a prefetch is allowed to.
struct Prefetcher {
  std::uintptr_t at[2], step[2];

  EXACTVEC_INLINE void advance() {
    EXACTVEC_UNROLL
    for (int part = 0; part < 2; ++part) {
      for (const std::uintptr_t stop = at[part] + step[part]; at[part] < stop;
           at[part] += kCacheLine) {
        __builtin_prefetch(reinterpret_cast<const void*>(at[part]), 0, 2);
      }
    }
  }
};

template <typename Real, int Rows, int Vectors>
EXACTVEC_INLINE void multiply_tile(const Product<Real>& p, Index row, Index column,
                                   Prefetcher& prefetcher) {
  constexpr int lanes = kLanes<Real>;
  prefetcher.advance();
  Vector<Real> sums[Rows][Vectors];
  EXACTVEC_UNROLL
  for (int i = 0; i < Rows; ++i) {
    const Vector<Real> offset = p.row_offsets ? splat(p.row_offsets[row + i]) : Vector<Real>{};
    EXACTVEC_UNROLL
    for (int v = 0; v < Vectors; ++v) sums[i][v] = offset;
  }

  const Index a_row_stride = p.a_row_stride, a_depth_stride = p.a_depth_stride;
  const Index b_stride = p.b_stride;
  const Real* a = p.a + row * a_row_stride;
  const Real* b = p.b + column;
  _Pragma("GCC unroll 4") for (Index left = p.depth; left > 0; --left) {
    Vector<Real> line[Vectors];
    EXACTVEC_UNROLL
    for (int v = 0; v < Vectors; ++v) line[v] = load(b + v * lanes);
    EXACTVEC_UNROLL
    for (int i = 0; i < Rows; ++i) {
      const Vector<Real> factor = splat(a[i * a_row_stride]);
      EXACTVEC_UNROLL
      for (int v = 0; v < Vectors; ++v) sums[i][v] += factor * line[v];
    }
    a += a_depth_stride;
    b += b_stride;
  }

  const bool add = p.add;
  const Index out_stride = p.out_stride;
  Real* out = p.out + row * out_stride + column;
  EXACTVEC_UNROLL
  for (int i = 0; i < Rows; ++i) {
    EXACTVEC_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      Real* to = out + i * out_stride + v * lanes;
      store(to, add ? load(to) + sums[i][v] : sums[i][v]);
    }
  }
}

// One strip of b stays in the first-level cache while every row of a passes over it.
template <typename Real, int Vectors>
__attribute__((noinline)) void multiply_strip(const Product<Real>& product, Index column,
                                              Prefetcher& ahead) {
  // Copies, which the stores to `out` cannot be thought to change.
  const Product<Real> p = product;
  Prefetcher prefetcher = ahead;
  constexpr int kFit = kAccumulators / Vectors;
  constexpr int kRows = kFit < kMostTileRows ? kFit : kMostTileRows;
  Index row = 0;
  for (; row + kRows <= p.rows; row += kRows)
    multiply_tile<Real, kRows, Vectors>(p, row, column, prefetcher);
  with_constant<kRows - 1>(p.rows - row, [&](auto rows) {
    multiply_tile<Real, decltype(rows)::value, Vectors>(p, row, column, prefetcher);
  });
  ahead = prefetcher;
}

template <typename Real>
void multiply(const Product<Real>& p) {
  const Index tiles = 1 + p.rows * p.width / (kLanes<Real> * kAccumulators);
  Prefetcher prefetcher;
  for (int part = 0; part < 2; ++part) {
    prefetcher.at[part] = reinterpret_cast<std::uintptr_t>(p.upcoming[part].first);
    prefetcher.step[part] = (p.upcoming[part].bytes / kCacheLine + tiles - 1) / tiles * kCacheLine;
  }
  for (Index column = 0; column < p.width;) {
    const Index left = (p.width - column) / kLanes<Real>;
    // Two strips of two beat a strip of three and a slow strip of one.
    const Index vectors = left == kTileVectors + 1 ? 2 : smaller(left, kTileVectors);
    with_constant<kTileVectors>(vectors, [&](auto count) {
      multiply_strip<Real, decltype(count)::value>(p, column, prefetcher);
    });
    column += vectors * kLanes<Real>;
  }
}

// The yardstick for multiply: as many sums in registers, and no memory traffic.
double peak_loop(Index rounds) {
  volatile float opaque = 0.5f;
  const Vector<float> half = splat<float>(opaque);
  Vector<float> sums[kAccumulators];
  for (int i = 0; i < kAccumulators; ++i) sums[i] = splat<float>(opaque);
  for (Index round = 0; round < rounds; ++round) {
    EXACTVEC_UNROLL
    for (int i = 0; i < kAccumulators; ++i) sums[i] = sums[i] * half + half;
  }
  EXACTVEC_UNROLL
  for (int i = 0; i < kAccumulators; ++i) opaque = sum_of_lanes<float>(sums[i]);
  return 2.0 * kLanes<float> * kAccumulators * double(rounds);
}

}  // namespace
}  // namespace exactvec
