// Sums of the form Σ_j charge_j·exp(-reach·x·t_j), as piecewise Chebyshev series in x.
#pragma once

#include <vector>

#include "interpolation/panels.hpp"
#include "parallel.hpp"

namespace exactvec::interpolation {

// Either moments Σ_j charge_j·T_k(t_j) or a series' coefficients: kNodes rows for each panel, and a
// column for each kind of charge.
template <int Charges>
using Table = Eigen::Matrix<double, Eigen::Dynamic, Charges>;

template <typename AnyTable>
auto rows_of(AnyTable& table, Index panel) {
  return table.template middleRows<kNodes>(panel * kNodes);
}

// Calls add(j, moments) for j in [0, count), and sums the results in an order that depends on
// `count` alone. Short runs keep the rounding of 1e7 like terms near 1e-14.
template <int Charges, typename Add>
Table<Charges> sum_moments(const Panels& panels, Index count, int threads, const Add& add) {
  constexpr Index kRun = 1024, kMaxShards = 64;
  const Index shard_size = round_up(ceil_div(count, kMaxShards), kRun);
  Table<Charges> total = Table<Charges>::Zero(panels.count() * kNodes, Charges);
  std::vector<Table<Charges>> shards(ceil_div(count, shard_size), total);
  parallel_ranges(count, shard_size, threads, [&](Index begin, Index end, int) {
    Table<Charges> run = total;
    for (Index first = begin; first < end; first += kRun) {
      run.setZero();
      for (Index j = first; j < std::min(end, first + kRun); ++j) add(j, run);
      shards[begin / shard_size] += run;
    }
  });
  for (const auto& shard : shards) total += shard;
  return total;
}

// Takes values at the nodes to coefficients. Its transpose takes moments to charges at the nodes.
inline Eigen::Matrix<double, kNodes, kNodes> fitting_matrix() {
  const Series nodes = chebyshev_nodes();
  Eigen::Matrix<double, kNodes, kNodes> fit;
  for (int k = 0; k < kNodes; ++k) fit.col(k) = chebyshev(nodes[k]) * (2.0 / kNodes);
  fit.row(0) /= 2;
  return fit;
}

// The series in x of the sum whose sources have these moments. These are the only calls of exp.
template <int Charges>
Table<Charges> laplace_transform(const Panels& panels, const Table<Charges>& moments, int threads,
                                 const Poll& poll) {
  using Block = Eigen::Matrix<double, kNodes, Charges>;
  constexpr double kUnderflow = 746;
  constexpr Index kPanelsPerPoll = 64;
  const auto fit = fitting_matrix();

  struct Source {
    Series nodes;
    Block charges;
  };
  std::vector<Source> sources;
  for (Index panel = 0; panel < panels.count(); ++panel) {
    const Block block = rows_of(moments, panel);
    if (!block.isZero(0)) sources.push_back({panels.nodes(panel), fit.transpose() * block});
  }

  Table<Charges> series(moments.rows(), Charges);
  for (Index first = 0; first < panels.count(); first += kPanelsPerPoll) {
    poll();
    parallel_for(std::min(kPanelsPerPoll, panels.count() - first), threads, [&](Index task, int) {
      const Series rates = panels.reach() * panels.nodes(first + task);
      Block values = Block::Zero();
      for (const Source& source : sources) {
        if (rates.minCoeff() * source.nodes.minCoeff() > kUnderflow) break;
        for (int k = 0; k < kNodes; ++k) {
          const auto kernel = [&](double rate) { return std::exp(-rate * source.nodes[k]); };
          values.noalias() += rates.unaryExpr(kernel).eval() * source.charges.row(k);
        }
      }
      rows_of(series, first + task) = fit * values;
    });
  }
  return series;
}

}  // namespace exactvec::interpolation
