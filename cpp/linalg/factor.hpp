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

  // padded_out = a·b
  void apply(const Real* a, Index rows, Real* padded_out) const {
    for (Index k = 0; k < depth; k += kDepth) {
      kernels<Real>().multiply({rows, std::min(kDepth, depth - k), width, a + k, depth, 1,
                                values_ + k * width, width, padded_out, width, k > 0});
    }
  }

  const Index depth, columns, width;

 private:
  static constexpr Index kDepth = 256;  // of one call, so that a strip of b stays in the cache
  Buffer<Real> values_;
};

}  // namespace exactvec
