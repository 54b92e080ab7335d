#pragma once

#include <cmath>
#include <limits>
#include <vector>

#include "buffer.hpp"
#include "linalg/sparse.hpp"
#include "objective/tile_loop.hpp"

namespace exactvec {

// The observed pairs of rare contexts. They are few, so they are treated exactly, one by one.
template <typename Real>
class ObservedTerms {
 public:
  ObservedTerms(SparseRows<Real> counts, Matrix<const Real> words, Matrix<const Real> contexts)
      : counts_(counts),
        words_(words),
        contexts_(contexts),
        terms_(counts.starts[counts.rows]),
        peaks_(counts.rows) {}

  // Writes log Σ_j exp(x_ij) over each row's entries, and returns Σ_ij N_ij x_ij.
  double evaluate(const Real* bias, double* log_sums, int threads) {
    const Kernels<Real>& kernel = kernels<Real>();
    std::vector<double> linear(counts_.rows);
    const auto make_logits = [&](Index row, Index first, Index count) {
      kernel.gather_dots(words_.data + row * words_.columns, contexts_, bias,
                         counts_.columns + first, count, terms_ + first);
    };
    const auto exponentiate = [&](Index row) {
      const Index first = counts_.starts[row], count = counts_.starts[row + 1] - first;
      log_sums[row] = -std::numeric_limits<double>::infinity();
      if (count == 0) return;
      linear[row] = kernel.dot(counts_.values + first, terms_ + first, count);
      const double sum = kernel.exponentiate(terms_ + first, count, peaks_ + row);
      log_sums[row] = peaks_[row] + std::log(sum);
    };
    parallel_runs(counts_, threads, [](Index) {}, make_logits, exponentiate);
    double total = 0;
    for (const double value : linear) total += value;
    return total;
  }

  // With G_ij = N_ij − r_i exp(x_ij) / Z_i: adds G·C to the words' gradient, and writes Gᵀ·W and
  // Gᵀ·1 as the contexts' and the bias's.
  void differentiate(const double* row_sums, const double* log_partition, Gradients<Real> gradients,
                     int threads) {
    const SparseRows<Real> derivatives{counts_.starts, counts_.columns, terms_.data(),
                                       counts_.rows};
    const auto make_derivatives = [&](Index row) {
      const Index first = counts_.starts[row], count = counts_.starts[row + 1] - first;
      if (count == 0) return;
      const Real factor = Real(-row_sums[row] * std::exp(peaks_[row] - log_partition[row]));
      kernels<Real>().mix(1, counts_.values + first, factor, terms_ + first, count, terms_ + first);
    };
    const auto add_to_word = [&](Index row, Index first, Index count) {
      kernels<Real>().gather_sum(terms_ + first, counts_.columns + first, count, contexts_,
                                 gradients.words + row * words_.columns);
    };
    parallel_runs(counts_, threads, make_derivatives, add_to_word, [](Index) {});
    const Matrix<Real> out{gradients.anchors, contexts_.rows, contexts_.columns};
    transposed_sparse_product(derivatives, words_, out, gradients.bias, threads);
  }

 private:
  const SparseRows<Real> counts_;
  const Matrix<const Real> words_, contexts_;
  Buffer<Real> terms_, peaks_;
};

}  // namespace exactvec
