#pragma once

#include "buffer.hpp"
#include "dispatch.hpp"
#include "parallel.hpp"

namespace exactvec {

template <typename Real>
Index padded_width(Index columns) {
  return round_up(columns, kernels<Real>().lanes);
}

// A right-hand factor, with its rows padded to whole vectors.
template <typename Real>
class Factor {
 public:
  explicit Factor(Matrix<const Real> b)
      : depth(b.rows),
        columns(b.columns),
        width(padded_width<Real>(columns)),
        values_(depth * width, 0) {
    for (Index k = 0; k < depth; ++k)
      std::copy_n(b.data + k * columns, columns, values_ + k * width);
  }

  // padded_out = a·b. The `upcoming` memory is fetched meanwhile.
  void apply(const Real* a, Index rows, Real* padded_out, Upcoming next_a, Upcoming other) const {
    for (Index k = 0; k < depth; k += kDepth) {
      Product<Real> product{rows, std::min(kDepth, depth - k), width, a + k,      depth,
                            1,    values_ + k * width,         width, padded_out, width,
                            k > 0};
      if (k == 0) product.upcoming[0] = next_a, product.upcoming[1] = other;
      kernels<Real>().multiply(product);
    }
  }

  const Index depth, columns, width;

 private:
  static constexpr Index kDepth = 256;  // of one call, so that a strip of b stays in the cache
  Buffer<Real> values_;
};

// Calls use(i, row) with each row of a·b, which it may change, and which goes to row i of `out`.
template <typename Real, typename Use>
void for_product_rows(Matrix<const Real> a, Matrix<const Real> b, const Real* out, int threads,
                      const Use& use) {
  const Factor<Real> factor(b);
  const Index room = std::min(kBlockRows, a.rows) * factor.width;
  const Buffer<Real> scratch(threads * room);
  // A task is long, so that the rows that are fetched ahead are usually its own.
  parallel_ranges(a.rows, 8 * kBlockRows, threads, [&](Index first, Index last, int thread) {
    Real* rows = scratch + thread * room;
    for (Index begin = first; begin < last; begin += kBlockRows) {
      const Index end = std::min(last, begin + kBlockRows);
      factor.apply(a.data + begin * a.columns, end - begin, rows,
                   upcoming(a.data + end * a.columns, (end - begin) * a.columns),
                   upcoming(out + begin * b.columns, (end - begin) * b.columns));
      for (Index i = begin; i < end; ++i) use(i, rows + (i - begin) * factor.width);
    }
  });
}

}  // namespace exactvec
