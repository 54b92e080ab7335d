// The far field's observed pairs, which are treated exactly, one by one.
//
// Of a symmetric matrix, with y_ij = y_ji, `pairs` may be the lower triangle alone. An entry then
// stands for its mirror image too, and one on the diagonal is taken as two halves.
#pragma once

#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "linalg/sparse.hpp"

namespace exactvec {

// odds_ij = exp(y_ij) for y_ij = w_i·c_j. Returns Σ N_ij y_ij, or NaN if an exp would overflow.
template <typename Real>
double observed_odds(SparseRows<Real> pairs, bool triangle, Matrix<const Real> words,
                     Matrix<const Real> contexts, Real* odds, int threads) {
  const Kernels<Real>& kernel = kernels<Real>();
  std::vector<double> linear(pairs.rows);
  const auto make_logits = [&](Index row, Index first, Index count) {
    kernel.gather_dots(words.data + row * words.columns, contexts, pairs.columns + first, count,
                       odds + first);
  };
  const auto exponentiate = [&](Index row) {
    const Index first = pairs.starts[row], last = pairs.starts[row + 1];
    const bool halved = triangle && first < last && pairs.columns[last - 1] == row;
    linear[row] = kernel.dot(pairs.values + first, odds + first, last - first);
    if (halved) linear[row] -= double(pairs.values[last - 1]) * odds[last - 1] / 2;
    if (!kernel.exponentiate(odds + first, last - first)) {
      linear[row] = std::numeric_limits<double>::quiet_NaN();
    }
    if (halved) odds[last - 1] /= 2;
  };
  parallel_runs(pairs, threads, [](Index) {}, make_logits, exponentiate);
  return (triangle ? 2 : 1) * std::accumulate(linear.begin(), linear.end(), 0.0);
}

// Turns the odds into G_ij = N_ij − rates_i masses_j odds_ij; for a triangle, into G_ij + G_ji.
template <typename Real>
void observed_derivatives(SparseRows<Real> pairs, bool triangle, const double* rates,
                          const double* masses, Real* odds, int threads) {
  parallel_rows(pairs, threads, [&](Index i, int) {
    for (Index e = pairs.starts[i]; e < pairs.starts[i + 1]; ++e) {
      const Index j = pairs.columns[e];
      const double rate = rates[i] * masses[j] + (triangle ? rates[j] * masses[i] : 0);
      odds[e] = Real((triangle && j != i ? 2 : 1) * pairs.values[e] - rate * odds[e]);
    }
  });
}

}  // namespace exactvec
