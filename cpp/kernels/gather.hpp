// Loops over the rows of a table that one sparse row names.
//
// A row need not be a whole number of vectors: its last vector is moved back to end with the row,
// and so overlaps the one before. Rows shorter than one vector take a scalar loop.
#pragma once

#include "kernels/simd.hpp"

namespace exactvec {
namespace {

// These loops wait on memory, not on arithmetic, so they ask for rows this many entries ahead.
constexpr Index kLookAhead = 6;
constexpr int kMostRowVectors = kRegisters - 2;

// The part of a row that fits the registers: where its vectors start.
template <typename Real, int Vectors>
struct Span {
  static constexpr int kVectors = Vectors;
  Index first, last;

  EXACTVEC_INLINE Index operator[](int v) const {
    return v == Vectors - 1 ? last : first + v * kLanes<Real>;
  }

  // Calls body(entry, row) for each entry, with this span of later rows on its way.
  template <typename T, typename Body>
  EXACTVEC_INLINE void for_rows(Matrix<T> table, const std::int32_t* columns, Index count,
                                const Body& body) const {
    const auto ask = [&](Index entry) __attribute__((always_inline)) {
      const Real* row = table.data + columns[entry] * table.columns;
      EXACTVEC_UNROLL
      for (int v = 0; v < Vectors; v += kCacheLine / kVectorBytes) {
        __builtin_prefetch(row + (*this)[v]);
      }
      __builtin_prefetch(row + last + kLanes<Real> - 1);
    };
    for (Index entry = 0; entry < smaller(count, kLookAhead); ++entry) ask(entry);
    for (Index entry = 0; entry < count; ++entry) {
      if (entry + kLookAhead < count) ask(entry + kLookAhead);
      body(entry, table.data + columns[entry] * table.columns);
    }
  }
};

// Cuts a row of at least one vector into equal spans, and calls body(span) for each.
template <typename Real, typename Body>
EXACTVEC_INLINE void for_spans(Index length, const Body& body) {
  constexpr int lanes = kLanes<Real>;
  Index left = (length + lanes - 1) / lanes, first = 0;
  for (Index spans = (left + kMostRowVectors - 1) / kMostRowVectors; spans > 0; --spans) {
    const Index vectors = left / spans;
    const Index last = smaller(first + (vectors - 1) * lanes, length - lanes);
    with_constant<kMostRowVectors>(
        vectors, [&](auto count) { body(Span<Real, decltype(count)::value>{first, last}); });
    first += vectors * lanes;
    left -= vectors;
  }
}

// to += factor · held. The last vector is read first, so that the overlap is added once.
template <typename Real, int Vectors>
EXACTVEC_INLINE void add_span(Real* to, Span<Real, Vectors> span, Real factor,
                              const Vector<Real>* held) {
  const Vector<Real> last = load(to + span.last) + factor * held[Vectors - 1];
  EXACTVEC_UNROLL
  for (int v = 0; v < Vectors - 1; ++v) store(to + span[v], load(to + span[v]) + factor * held[v]);
  store(to + span.last, last);
}

template <typename Real>
void gather_sum(const Real* factors, const std::int32_t* columns, Index count,
                Matrix<const Real> table, Real* out) {
  const Index length = table.columns;
  if (length < kLanes<Real>) {
    for (Index k = 0; k < length; ++k) {
      Real sum = 0;
      for (Index e = 0; e < count; ++e) sum += factors[e] * table.data[columns[e] * length + k];
      out[k] += sum;
    }
    return;
  }
  for_spans<Real>(length, [=](auto span) {
    constexpr int vectors = decltype(span)::kVectors;
    Vector<Real> sums[vectors] = {};
    span.for_rows(table, columns, count, [&](Index e, const Real* row) {
      EXACTVEC_UNROLL
      for (int v = 0; v < vectors; ++v) sums[v] += factors[e] * load(row + span[v]);
    });
    add_span(out, span, Real(1), sums);
  });
}

template <typename Real>
void scatter_add(const Real* factors, const std::int32_t* columns, Index count, const Real* row,
                 Matrix<Real> table) {
  const Index length = table.columns;
  if (length < kLanes<Real>) {
    for (Index e = 0; e < count; ++e) {
      for (Index k = 0; k < length; ++k) table.data[columns[e] * length + k] += factors[e] * row[k];
    }
    return;
  }
  for_spans<Real>(length, [=](auto span) {
    constexpr int vectors = decltype(span)::kVectors;
    Vector<Real> held[vectors];
    EXACTVEC_UNROLL
    for (int v = 0; v < vectors; ++v) held[v] = load(row + span[v]);
    span.for_rows(table, columns, count,
                  [&](Index e, Real* to) { add_span(to, span, factors[e], held); });
  });
}

}  // namespace
}  // namespace exactvec
