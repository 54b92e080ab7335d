// Loops over the rows of a table that one sparse row names.
//
// A row need not be a whole number of vectors: its last vector is moved back to end with the row,
// and so overlaps the one before. Rows shorter than one vector take a scalar loop.
#pragma once

#include "kernels/simd.hpp"

namespace exactvec {
namespace {

// These loops wait on memory, not on arithmetic, so they ask for rows this many entries ahead. A
// call that the next will not continue has to ask for its first rows at once, so it looks less far.
constexpr Index kLookAhead = 32, kShortLookAhead = 6;
constexpr int kMostRowVectors = kRegisters - 2;

// The part of a row that fits the registers. Its vectors are found from its `first` number.
template <typename Real, int Vectors>
struct Span {
  static constexpr int kVectors = Vectors;
  Index first, last;

  EXACTVEC_INLINE Index operator[](int v) const {
    return v == Vectors - 1 ? last : v * kLanes<Real>;
  }

  // Calls body(entry, span's first number) for each entry, with later rows on their way.
  template <typename T, typename Body>
  EXACTVEC_INLINE void for_rows(T* table, Index length, Picks picks, const Body& body) const {
    table += first;
    const auto ask = [&](Index entry) __attribute__((always_inline)) {
      const T* row = table + picks.rows[entry] * length;
      EXACTVEC_UNROLL
      for (int v = 0; v < Vectors; v += kCacheLine / (kLanes<Real> * sizeof(T))) {
        __builtin_prefetch(row + v * kLanes<Real>);
      }
      __builtin_prefetch(row + last + kLanes<Real> - 1);
    };
    const bool is_alone = picks.ahead == picks.count;
    const Index distance = is_alone ? kShortLookAhead : kLookAhead;
    for (Index entry = 0; is_alone && entry < smaller(picks.count, distance); ++entry) ask(entry);
    for (Index entry = 0; entry < picks.count; ++entry) {
      if (entry + distance < picks.ahead) ask(entry + distance);
      body(entry, table + picks.rows[entry] * length);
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
    const Index last = smaller((vectors - 1) * lanes, length - lanes - first);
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
void gather_dots(SparseRows<Real> pattern, const Real* near, Table<Real> table, Real* out) {
  constexpr int lanes = kLanes<Real>;
  const Index length = table.columns, begin = pattern.indptr[0], end = pattern.indptr[pattern.rows];
  for (Index e = begin; e < end; ++e) out[e] = 0;
  with_stored(table.data, [=](auto* rows) {
    if (length < lanes) {
      for (Index i = 0; i < pattern.rows; ++i) {
        for (Index e = pattern.indptr[i]; e < pattern.indptr[i + 1]; ++e) {
          const auto* picked = rows + pattern.indices[e] * length;
          for (Index k = 0; k < length; ++k) out[e] += near[i * length + k] * widen(picked[k]);
        }
      }
      return;
    }
    for_spans<Real>(length, [=](auto span) {
      constexpr int vectors = decltype(span)::kVectors;
      Vector<Real> fresh, waiting[lanes];  // Products wait to have their lanes summed together.
      EXACTVEC_UNROLL
      for (int i = 0; i < lanes; ++i) fresh[i] = span.last + i >= (vectors - 1) * lanes;
      Index count = 0;
      Real* to = out + begin;
      for (Index i = 0; i < pattern.rows; ++i) {
        Vector<Real> held[vectors];
        EXACTVEC_UNROLL
        for (int v = 0; v < vectors; ++v) held[v] = load(near + i * length + span.first + span[v]);
        held[vectors - 1] *= fresh;
        const Index first = pattern.indptr[i];
        const Picks picks{pattern.indices + first, pattern.indptr[i + 1] - first, end - first};
        span.for_rows(rows, length, picks, [&](Index, auto* picked) {
          Vector<Real> sum{};
          EXACTVEC_UNROLL
          for (int v = 0; v < vectors; ++v) sum += held[v] * load(picked + span[v]);
          waiting[count] = sum;
          if (++count < lanes) return;
          store(to, load(to) + sums_of_lanes<Real>(waiting));
          to += lanes, count = 0;
        });
      }
      for (Index e = 0; e < count; ++e) to[e] += sum_of_lanes<Real>(waiting[e]);
    });
  });
}

// out += Σ_e factor(e) table[picks_e]
template <typename Real, typename Factor>
EXACTVEC_INLINE void add_picked(Picks picks, Table<Real> table, Real* out, const Factor& factor) {
  const Index length = table.columns;
  with_stored(table.data, [=](auto* rows) {
    if (length < kLanes<Real>) {
      Real sums[kLanes<Real>] = {};
      for (Index e = 0; e < picks.count; ++e) {
        const Real by = factor(e);
        for (Index k = 0; k < length; ++k) sums[k] += by * widen(rows[picks.rows[e] * length + k]);
      }
      for (Index k = 0; k < length; ++k) out[k] += sums[k];
      return;
    }
    for_spans<Real>(length, [=](auto span) {
      constexpr int vectors = decltype(span)::kVectors;
      Vector<Real> sums[vectors] = {};
      span.for_rows(rows, length, picks, [&](Index e, auto* picked) {
        const Real by = factor(e);
        EXACTVEC_UNROLL
        for (int v = 0; v < vectors; ++v) sums[v] += by * load(picked + span[v]);
      });
      add_span(out + span.first, span, Real(1), sums);
    });
  });
}

template <typename Real>
void gather_sum(const Real* factors, Picks picks, Table<Real> table, Real* out) {
  add_picked(picks, table, out, [=](Index e) { return factors[e]; });
}

template <typename Real>
void gather_residuals(Residuals<Real> r, Picks picks, Table<Real> table, Real* out) {
  add_picked(picks, table, out, [=](Index e) {
    const Index soon = picks.rows[smaller(e + kLookAhead, picks.ahead - 1)];
    __builtin_prefetch(r.by_column + 2 * soon);
    const double* other = r.by_column + 2 * Index{picks.rows[e]};
    const double rate = r.by_row[0] * other[0] + r.by_row[1] * other[1];
    return r.count_factor * r.counts[e] - Real(rate * r.terms[e]);
  });
}

template <typename Real>
void scatter_add(const Real* factors, Picks picks, const Real* row, Matrix<Real> table) {
  const Index length = table.columns;
  if (length < kLanes<Real>) {
    for (Index e = 0; e < picks.count; ++e) {
      for (Index k = 0; k < length; ++k)
        table.data[picks.rows[e] * length + k] += factors[e] * row[k];
    }
    return;
  }
  for_spans<Real>(length, [=](auto span) {
    constexpr int vectors = decltype(span)::kVectors;
    Vector<Real> held[vectors];
    EXACTVEC_UNROLL
    for (int v = 0; v < vectors; ++v) held[v] = load(row + span.first + span[v]);
    span.for_rows(table.data, length, picks,
                  [&](Index e, Real* to) { add_span(to, span, factors[e], held); });
  });
}

}  // namespace
}  // namespace exactvec
