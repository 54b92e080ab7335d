// For rows of one sign, let `peak` be the v_j that gives their largest logit. Then
//   Z_i = exp(w_i·peak)·S_i,   S_i = Σ_j exp(-|w_i|·|v_j - peak|),
// and S, which lies in [1, m], is a Laplace transform. So are both gradients:
//   grad_w_i = Σ_j v_j·exp(-|w_i|·|v_j - peak|) / S_i
//   grad_v_j = Σ_i (w_i / S_i)·exp(-|w_i|·|v_j - peak|)
#include "interpolation/partition.hpp"

#include <limits>
#include <stdexcept>

#include "interpolation/laplace.hpp"

namespace exactvec::interpolation {
namespace {

// Leaves room for the last panel's nodes, which lie a little past the data.
constexpr double kMaxReach = std::numeric_limits<double>::max() / 4;
constexpr Index kPointsPerTask = 1 << 13;

// The rows of one sign.
struct Side {
  bool negative;
  double largest;  // of |w_i|
  double peak;
  double spread;  // max v - min v

  // A range of zero gives NaN, which `locate` places at zero.
  double row(double w) const { return std::abs(w) / largest; }
  double column(double v) const { return std::abs(v - peak) / spread; }
};

Panels panels_for(double reach) {
  if (!(reach >= 0 && reach <= kMaxReach)) throw std::invalid_argument("the logits overflow");
  return Panels(reach);
}

// The series of S and of S·grad_w.
Table<2> row_series(const ScalarPartition& p, const Side& side, const Panels& panels, int threads,
                    const Poll& poll) {
  const auto moments = sum_moments<2>(panels, p.m, threads, [&](Index j, Table<2>& sums) {
    const Place place = panels.locate(side.column(p.v[j]));
    rows_of(sums, place.panel).col(0) += place.basis;
    rows_of(sums, place.panel).col(1) += p.v[j] * place.basis;
  });
  return laplace_transform(panels, moments, threads, poll);
}

// Writes this side's log_z and grad_w, and returns the moments of the charges w_i / S_i.
Table<1> evaluate_rows(const ScalarPartition& p, const Side& side, const Panels& panels,
                       const Table<2>& series, int threads) {
  return sum_moments<1>(panels, p.n, threads, [&](Index i, Table<1>& sums) {
    if ((p.w[i] < 0) != side.negative) return;
    const Place place = panels.locate(side.row(p.w[i]));
    const double sum = rows_of(series, place.panel).col(0).dot(place.basis);
    p.log_z[i] = p.w[i] * side.peak + std::log(sum);
    if (!p.grad_w) return;
    p.grad_w[i] = rows_of(series, place.panel).col(1).dot(place.basis) / sum;
    rows_of(sums, place.panel) += p.w[i] / sum * place.basis;
  });
}

void add_side(const ScalarPartition& p, const Side& side, int threads, const Poll& poll) {
  const Panels panels = panels_for(side.largest * side.spread);
  const auto moments =
      evaluate_rows(p, side, panels, row_series(p, side, panels, threads, poll), threads);
  if (!p.grad_v) return;
  const auto series = laplace_transform(panels, moments, threads, poll);
  parallel_ranges(p.m, kPointsPerTask, threads, [&](Index begin, Index end, int) {
    for (Index j = begin; j < end; ++j) {
      const Place place = panels.locate(side.column(p.v[j]));
      p.grad_v[j] += rows_of(series, place.panel).dot(place.basis);
    }
  });
}

}  // namespace

void scalar_partition(const ScalarPartition& p, int threads, const Poll& poll) {
  if (p.n == 0 || p.m == 0) throw std::invalid_argument("w and v must not be empty");
  const Eigen::Map<const Eigen::ArrayXd> w(p.w, p.n), v(p.v, p.m);
  const double w_low = w.minCoeff(), w_high = w.maxCoeff();
  const double v_low = v.minCoeff(), v_high = v.maxCoeff();
  if (p.grad_v) std::fill_n(p.grad_v, p.m, 0.0);
  if (!(w_high < 0)) add_side(p, {false, w_high, v_high, v_high - v_low}, threads, poll);
  if (w_low < 0) add_side(p, {true, -w_low, v_low, v_high - v_low}, threads, poll);
}

Index node_count(double reach) { return panels_for(reach).count() * kNodes; }

}  // namespace exactvec::interpolation
