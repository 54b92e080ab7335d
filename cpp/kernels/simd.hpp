// Vectors of the width that this copy is built for.
//
// Everything in this folder has internal linkage and uses no standard template: the linker would
// merge an AVX-512 copy of a shared function into the baseline path.
#pragma once

#include "kernels/kernels.hpp"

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

template <typename Real>
EXACTVEC_INLINE void store(Real* to, Vector<Real> vector) {
  __builtin_memcpy(to, &vector, sizeof vector);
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
  } else {
    Vector<Real, Bytes / 2> halves[2];
    __builtin_memcpy(halves, &vector, Bytes);
    return sum_of_lanes<Real, Bytes / 2>(halves[0] + halves[1]);
  }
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
