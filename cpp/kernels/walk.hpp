// Several walks through a corpus side by side, one in each lane. counting/window_counter.hpp has
// the formula.
#pragma once

#include "kernels/simd.hpp"

namespace exactvec {
namespace {

using Wholes = Vector<std::int64_t>;
using Ids = Vector<std::int32_t, kVectorBytes / 2>;

EXACTVEC_INLINE bool any(Wholes mask) {
#if defined(__AVX512F__)
  return _mm512_movepi64_mask(bit_cast<__m512i>(mask));
#elif defined(__AVX2__)
  return _mm256_movemask_pd(bit_cast<__m256d>(mask));
#else
  return mask[0] | mask[1];
#endif
}

// Writes the lanes in the mask, and returns how many. It may write up to a whole vector.
EXACTVEC_INLINE int compress(Wholes mask, Ids ids, Wholes counts, std::int32_t* columns,
                             std::uint64_t* amounts) {
#ifdef __AVX512F__
  const __mmask8 bits = _mm512_movepi64_mask(bit_cast<__m512i>(mask));
  const auto packed = [=](Wholes x) {
    return bit_cast<Wholes>(_mm512_maskz_compress_epi64(bits, bit_cast<__m512i>(x)));
  };
  ids = __builtin_convertvector(packed(__builtin_convertvector(ids, Wholes)), Ids);
  counts = packed(counts);
  __builtin_memcpy(columns, &ids, sizeof ids);
  __builtin_memcpy(amounts, &counts, sizeof counts);
  return __builtin_popcount(bits);
#else
  int size = 0;
  EXACTVEC_UNROLL
  for (int i = 0; i < kLanes<double>; ++i) {
    columns[size] = ids[i], amounts[size] = counts[i];
    size -= int(mask[i]);
  }
  return size;
#endif
}

template <int Width>
Index walk_together(const Walks& given, const std::int32_t* centres, int step,
                    std::int32_t* __restrict columns, std::uint64_t* __restrict amounts) {
  constexpr int lanes = kLanes<double>;
  // Adding this and taking it away rounds to a whole number.
  constexpr double kRounder = 0x1p52;
  const Walks w = given;
  const auto survival = [&](std::uint32_t id) {
    return w.survival[id < w.last_id ? id : w.last_id];
  };
  Vector<double> g[Width + 1] = {}, own, gains = splat(1.0);
  EXACTVEC_UNROLL
  for (int k = 0; k < Width; ++k) g[k] = splat(w.profile[k]);
  EXACTVEC_UNROLL
  for (int i = 0; i < lanes; ++i) own[i] = survival(w.ids[centres[i]]);
  Wholes alive = ~Wholes{};
  Index size = 0;
  for (Index offset = step; offset != step * (w.reach + 1); offset += step) {
    Vector<double> level = (g[0] + kRounder) - kRounder, other;
    const Wholes near_tie = alive & (larger(level - g[0], g[0] - level) > 0.5 - kNearTie);
    if (__builtin_expect(any(near_tie), 0)) {
      double levels[lanes];
      store(levels, level);
      for (int i = 0; i < lanes; ++i) {
        if (near_tie[i]) levels[i] = w.exact_level(w.counter, centres[i], centres[i] + offset);
      }
      level = load(levels);
    }
    Ids ids;
    EXACTVEC_UNROLL
    for (int i = 0; i < lanes; ++i) {
      const std::int32_t id = w.ids[centres[i] + offset];
      ids[i] = id, other[i] = survival(id);
    }
    alive &= (level >= w.least_level) & (__builtin_convertvector(ids, Wholes) >= 0);
    if (!any(alive)) break;
    for (int i = 0; w.gains && i < lanes; ++i) gains[i] = w.gains[centres[i] + smaller(offset, 0)];
    // Rounded without an addition, which only some CPUs would fuse with the product.
    const Vector<double> twice = (own * other) * (level * (2 * w.counts_per_level)) * gains;
    const Wholes counts = (__builtin_convertvector(twice, Wholes) + 1) >> 1;
    size += compress(alive, ids, counts, columns + size, amounts + size);
    EXACTVEC_UNROLL
    for (int k = 0; k < Width; ++k) g[k] = (1 - other) * g[k] + other * g[k + 1];
  }
  return size;
}

Index walk(const Walks& walks, const std::int32_t* centres, int step, std::int32_t* columns,
           std::uint64_t* amounts) {
  return (walks.width <= kShortWindow / 2
              ? walk_together<kShortWindow / 2>
              : walk_together<kShortWindow>)(walks, centres, step, columns, amounts);
}

}  // namespace
}  // namespace exactvec
