// Vectors of the width that this copy is built for.
//
// Everything in this folder has internal linkage and uses no standard template: the linker would
// merge an AVX-512 copy of a shared function into the baseline path.
#pragma once

#include "kernels/kernels.hpp"

#ifdef __AVX2__
#include <immintrin.h>
#endif

#define EXACTVEC_INLINE inline __attribute__((always_inline))
#define EXACTVEC_UNROLL _Pragma("GCC unroll 32")

namespace exactvec {
namespace {

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64, kRegisters = 32;
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32, kRegisters = 16;
#elif defined(__aarch64__)
constexpr int kVectorBytes = 16, kRegisters = 32;
#else
constexpr int kVectorBytes = 16, kRegisters = 16;
#endif

constexpr int kCacheLine = 64;

template <typename T, int Bytes>
struct VectorOf {
  typedef T Type __attribute__((vector_size(Bytes)));
};

template <typename T, int Bytes = kVectorBytes>
using Vector = typename VectorOf<T, Bytes>::Type;

template <typename Real>
constexpr int kLanes = kVectorBytes / sizeof(Real);

template <typename To, typename From>
EXACTVEC_INLINE To bit_cast(From from) {
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}

template <typename Real>
EXACTVEC_INLINE Vector<Real> load(const Real* from) {
  Vector<Real> vector;
  __builtin_memcpy(&vector, from, sizeof vector);
  return vector;
}

EXACTVEC_INLINE Vector<float> load(const Bfloat16* from) {
  Vector<Bfloat16, kVectorBytes / 2> halves;
  __builtin_memcpy(&halves, from, sizeof halves);
  // GCC would widen a vector in two parts, and join them.
#if defined(__AVX512F__)
  const auto words = _mm512_maskz_cvtepu16_epi32(0xFFFF, bit_cast<__m256i>(halves));
#elif defined(__AVX2__)
  const auto words = _mm256_cvtepu16_epi32(bit_cast<__m128i>(halves));
#else
  const auto words = __builtin_convertvector(halves, Vector<std::uint32_t>);
#endif
  return bit_cast<Vector<float>>(bit_cast<Vector<std::uint32_t>>(words) << 16);
}

template <typename Real>
EXACTVEC_INLINE Real widen(Real value) {
  return value;
}

EXACTVEC_INLINE float widen(Bfloat16 value) { return bit_cast<float>(std::uint32_t{value} << 16); }

// Calls body(pointer) with whichever of the two is in use. bfloat16 goes with float alone.
template <typename Real, typename Body>
EXACTVEC_INLINE void with_stored(Numbers<Real> numbers, const Body& body) {
  if constexpr (sizeof(Real) == sizeof(float)) {
    if (numbers.half) return body(numbers.half);
  }
  body(numbers.whole);
}

template <typename Real>
EXACTVEC_INLINE void store(Real* to, Vector<Real> vector) {
  __builtin_memcpy(to, &vector, sizeof vector);
}

// Both round to the nearest bfloat16.
EXACTVEC_INLINE void store(Bfloat16* to, Vector<float> vector) {
  const auto halves = __builtin_convertvector(
      (bit_cast<Vector<std::uint32_t>>(vector) + 0x8000) >> 16, Vector<Bfloat16, kVectorBytes / 2>);
  __builtin_memcpy(to, &halves, sizeof halves);
}

EXACTVEC_INLINE void store_one(Bfloat16* to, float value) {
  *to = Bfloat16((bit_cast<std::uint32_t>(value) + 0x8000) >> 16);
}

template <typename Real>
EXACTVEC_INLINE void store_one(Real* to, Real value) {
  *to = value;
}

template <typename Real>
EXACTVEC_INLINE Vector<Real> splat(Real value) {
  return value - Vector<Real>{};
}

template <typename V>
EXACTVEC_INLINE V larger(V a, V b) {
  return a > b ? a : b;
}

EXACTVEC_INLINE Index smaller(Index a, Index b) { return a < b ? a : b; }

template <typename Real, int Bytes = kVectorBytes>
EXACTVEC_INLINE Real sum_of_lanes(Vector<Real, Bytes> vector) {
  if constexpr (Bytes == 2 * sizeof(Real)) {
    return vector[0] + vector[1];
  } else if constexpr (Bytes == 4 * sizeof(Real)) {  // From halves, GCC would make a slow haddps.
    return (vector[0] + vector[2]) + (vector[1] + vector[3]);
  } else {
    Vector<Real, Bytes / 2> halves[2];
    __builtin_memcpy(halves, &vector, Bytes);
    return sum_of_lanes<Real, Bytes / 2>(halves[0] + halves[1]);
  }
}

// The lanes of a and b in turn, from the lower halves or from the upper ones.
template <typename Real, int Half>
EXACTVEC_INLINE Vector<Real> interleaved(Vector<Real> a, Vector<Real> b) {
  [[maybe_unused]] decltype(a < b) places;
  [[maybe_unused]] Vector<Real> both;
  EXACTVEC_UNROLL
  for (int i = 0; i < kLanes<Real>; ++i) {
    const int place = (Half * kLanes<Real> + i) / 2;
    places[i] = place + i % 2 * kLanes<Real>;
    both[i] = (i % 2 ? b : a)[place];
  }
#ifdef __clang__
  return both;
#else
  return __builtin_shuffle(a, b, places);  // GCC does not see a shuffle in the loop.
#endif
}

// Lane i is the sum of the lanes of vectors[i], for far less than a sum of each.
template <typename Real>
EXACTVEC_INLINE Vector<Real> sums_of_lanes(const Vector<Real> (&vectors)[kLanes<Real>]) {
  Vector<Real> x[kLanes<Real>];
  EXACTVEC_UNROLL
  for (int i = 0; i < kLanes<Real>; ++i) x[i] = vectors[i];
  EXACTVEC_UNROLL
  for (int round = 1; round <= __builtin_ctz(kLanes<Real>); ++round) {
    const int half = kLanes<Real> >> round;
    EXACTVEC_UNROLL
    for (int i = 0; i < half; ++i) {
      x[i] = interleaved<Real, 0>(x[i], x[i + half]) + interleaved<Real, 1>(x[i], x[i + half]);
    }
  }
  return x[0];
}

template <int Value>
struct Constant {
  static constexpr int value = Value;
};

// Calls body(Constant<count>{}) for a count from 1 to Most, so that body's loops can unroll.
template <int Most, typename Body>
EXACTVEC_INLINE void with_constant(Index count, const Body& body) {
  if (count == Most) {
    body(Constant<Most>{});
  } else if constexpr (Most > 1) {
    with_constant<Most - 1>(count, body);
  }
}

}  // namespace
}  // namespace exactvec
