// Piecewise Chebyshev interpolation of the kernel exp(-reach·x·t), for x and t in [0, 1].
//
// Panels widen in proportion to their distance from zero. Where a panel is too wide to follow the
// kernel, the kernel has already fallen below rounding, so O(log reach) panels serve any data. The
// idea is that of Rokhlin's fast Laplace transform.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstring>

#include "common.hpp"

namespace exactvec::interpolation {

// Across half a panel the exponent z = reach·x·t moves by at most c = (z + kEvenSpan)/16, and the
// relative error is about 2·(c/2)^16/16!. That is 1e-15 at z = 16, past which even 1e7 terms do
// not outweigh the largest one.
constexpr int kNodes = 16;
constexpr int kPanelBits = 3;  // 8 panels for each doubling
constexpr double kEvenSpan = 8;

using Series = Eigen::Matrix<double, kNodes, 1>;

// T_0(s) ... T_15(s), two to a vector register, by T_{k+2} = 2·T_2·T_k - T_{k-2}.
EIGEN_ALWAYS_INLINE Series chebyshev(double s) {
  const double t2 = 2 * s * s - 1;
  // Built by arithmetic: Vector2d(t2, s) goes through memory, which stalls the whole chain.
  const Eigen::Vector2d even(1, 0), odd(0, 1);
  Eigen::Vector2d previous = t2 * even + s * odd, current = even + s * odd;
  Series t;
#pragma GCC unroll 8
  for (int k = 0; k < kNodes; k += 2) {
    t.segment<2>(k) = current;
    current = 2 * t2 * current - previous;
    previous = t.segment<2>(k);
  }
  return t;
}

inline Series chebyshev_nodes() {
  const Series halves = Series::LinSpaced(0.5, kNodes - 0.5);
  return (halves * (EIGEN_PI / kNodes)).array().cos();
}

// A point's panel, and the Chebyshev polynomials at its place in that panel.
struct Place {
  Index panel;
  Series basis;
};

// A panel is a run of doubles 1 + stretch·x that share their exponent and leading mantissa bits, so
// placing a point needs no search and no sorting.
class Panels {
 public:
  // The floor on the stretch lets a small reach fill one panel instead of a corner of it.
  explicit Panels(double reach)
      : reach_(reach), stretch_(std::max(reach / kEvenSpan, 0.99 / (1 << kPanelBits))) {}

  double reach() const { return reach_; }
  Index count() const { return locate(1).panel + 1; }

  EIGEN_ALWAYS_INLINE Place locate(double x) const {
    // Written so that even a NaN lands inside the panels.
    const double inside = x > 0 ? std::min(x, 1.0) : 0;
    const std::uint64_t bits = bits_of(1 + stretch_ * inside) - bits_of(1);
    const auto offset = static_cast<Index>(bits % kDoublesInPanel);
    return {static_cast<Index>(bits / kDoublesInPanel),
            chebyshev(static_cast<double>(offset) * (2.0 / kDoublesInPanel) - 1)};
  }

  Series nodes(Index panel) const {
    const double low = edge(panel), half_width = (edge(panel + 1) - low) / 2;
    return (low - 1 + half_width * (1 + chebyshev_nodes().array())) / stretch_;
  }

 private:
  static constexpr std::uint64_t kDoublesInPanel = std::uint64_t{1} << (52 - kPanelBits);

  static std::uint64_t bits_of(double value) {
    std::uint64_t bits;
    std::memcpy(&bits, &value, sizeof bits);
    return bits;
  }

  static double edge(Index panel) {
    constexpr int kPerDoubling = 1 << kPanelBits;
    const double mantissa = 1 + static_cast<double>(panel % kPerDoubling) / kPerDoubling;
    return std::ldexp(mantissa, static_cast<int>(panel / kPerDoubling));
  }

  double reach_;
  double stretch_;
};

}  // namespace exactvec::interpolation
