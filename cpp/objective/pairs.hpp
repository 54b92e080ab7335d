// The pairs that a far field treats exactly.
//
// Every pass only gathers: a task reads the vectors of its rows' partners, and writes to its own
// rows. So threads never wait for one another. The gradient of C is a pass over the transpose.
#pragma once

#include <numeric>
#include <optional>

#include "buffer.hpp"
#include "objective/entries.hpp"

namespace exactvec {

// The values of `terms` are exp(w_i·c_j). `counts` has the same pattern, and null stands for zeros.
template <typename Real>
struct ExactPairs {
  SparseRows<Real> terms;
  const Real* counts;
};

// The rows and the columns of a dense block, whose terms of Z are summed elsewhere.
struct DenseBlock {
  const bool *rows, *columns;
};

// Writes the terms, as 0 in the block, and adds Σ_j masses_j term_ij to sums_i.
// Returns Σ N_ij w_i·c_j, or NaN if an exp would overflow.
template <typename Real>
double exponentiate_pairs(ExactPairs<Real> pairs, const Real* words, Table<Real> contexts,
                          const double* masses, DenseBlock block, Real* terms, double* sums,
                          int threads) {
  const Kernels<Real>& kernel = kernels<Real>();
  const std::int64_t* indptr = pairs.terms.indptr;
  const std::int32_t* columns = pairs.terms.indices;
  const std::vector<Index> cuts = task_cuts(pairs.terms);
  std::vector<double> linear(cuts.size() - 1);
  parallel_for(Index(linear.size()), threads, [&](Index task, int) {
    kernel.gather_dots({indptr + cuts[task], columns, nullptr, cuts[task + 1] - cuts[task]},
                       words + cuts[task] * contexts.columns, contexts, terms);
    const Index first = indptr[cuts[task]], count = indptr[cuts[task + 1]] - first;
    if (pairs.counts) {
      linear[task] = kernel.dot({pairs.counts + first, nullptr}, {terms + first, nullptr}, count);
    }
    if (!kernel.exponentiate(terms + first, count)) linear[task] = std::nan("");
    for (Index i = cuts[task]; i < cuts[task + 1]; ++i) {
      for (Index e = indptr[i]; block.rows[i] && e < indptr[i + 1]; ++e) {
        terms[e] *= !block.columns[columns[e]];
      }
      double sum = 0;
      for (Index e = indptr[i]; e < indptr[i + 1]; ++e) sum += masses[columns[e]] * terms[e];
      sums[i] += sum;
    }
  });
  return std::accumulate(linear.begin(), linear.end(), 0.0);
}

// out_i += Σ_j (count_factor·N_ij − term_ij·rates_ij) c_j. The rates have a rank of two: rates_ij
// is the inner product of row i of `by_row` and row j of `by_column`.
template <typename Real>
void add_pair_gradient(ExactPairs<Real> pairs, Table<Real> contexts, double count_factor,
                       const double* by_row, const double* by_column, Real* out, int threads) {
  const SparseRows<Real> terms = pairs.terms;
  parallel_rows(terms, threads, [&](Index i, int) {
    for_picks(terms, i, [&](Index at, Picks picks) {
      const Residuals<Real> residuals{pairs.counts ? Real(count_factor) : 0,
                                      (pairs.counts ? pairs.counts : terms.data) + at,
                                      terms.data + at,
                                      {by_row[2 * i], by_row[2 * i + 1]},
                                      by_column};
      kernels<Real>().gather_residuals(residuals, picks, contexts, out + i * contexts.columns);
    });
  });
}

// The transpose of a matrix's pattern.
template <typename Real>
class TransposedPattern {
 public:
  TransposedPattern(SparseRows<Real> source, Index columns, int threads) : indptr_(columns + 1) {
    const auto allocate = [&](Index entries) {
      return std::pair<std::int32_t*, Real*>(columns_.emplace(entries).data(), nullptr);
    };
    transpose<Real>(source, columns, {indptr_.data(), allocate}, threads);
  }

  SparseRows<Real> rows() const {
    return {indptr_.data(), columns_->data(), nullptr, Index(indptr_.size()) - 1};
  }

 private:
  std::vector<std::int64_t> indptr_;
  std::optional<Buffer<std::int32_t>> columns_;
};

// The pairs of each row with the columns in its row of `found`, and their mirror images if those
// are wanted, less the pairs that are `held`. Their values are zero.
template <typename Real>
void new_pairs(Matrix<const std::int32_t> found, SparseRows<Real> held, Index columns,
               bool mirrored, SparseOutput<Real> out, int threads) {
  std::vector<std::int64_t> indptr(found.rows + 1);
  for (Index i = 0; i <= found.rows; ++i) indptr[i] = i * found.columns;
  // Transposing twice sorts each row.
  const TransposedPattern<Real> once({indptr.data(), found.data, nullptr, found.rows}, columns,
                                     threads);
  const TransposedPattern<Real> twice(once.rows(), found.rows, threads);
  const SparseRows<Real> own = twice.rows(), mirror = mirrored ? once.rows() : own;
  struct alignas(128) Scratch {
    std::vector<std::int32_t> columns;
  };
  std::vector<Scratch> scratch(threads);
  derive_rows(own, out, threads, [&](Index i, int thread, const auto& emit) {
    const auto row = [i](SparseRows<Real> matrix, int end) {
      return matrix.indices + matrix.indptr[i + end];
    };
    std::vector<std::int32_t>& both = scratch[thread].columns;
    both.clear();
    std::merge(row(own, 0), row(own, 1), row(mirror, 0), row(mirror, 1), std::back_inserter(both));
    const std::int32_t *known = row(held, 0), *last_known = row(held, 1);
    for (auto at = both.begin(), end = std::unique(at, both.end()); at != end; ++at) {
      while (known != last_known && *known < *at) ++known;
      if (known == last_known || *known != *at) emit(*at, [] { return 0; });
    }
  });
}

// log u_ik = log(1 − Σ fractions_j) over the contexts j of anchor k that row i has a pair with, in
// any of the `parts`. A row that is not `wanted` is left empty.
template <typename Real>
void log_unseen_fractions(const std::vector<SparseRows<Real>>& parts, const bool* wanted,
                          const std::int32_t* slots, const double* fractions, Index anchors,
                          SparseOutput<Real> out, int threads) {
  // What is left of a fraction of 1 after rounding counts as zero.
  constexpr double kNothing = 1e-12;
  // Padded, so that two threads' marks never share a cache line.
  const Index words = ceil_div(anchors, 64), padding = 16;
  std::vector<std::vector<double>> sums(threads, std::vector<double>(anchors + padding));
  std::vector<std::vector<std::uint64_t>> bits(threads,
                                               std::vector<std::uint64_t>(words + padding));
  derive_rows(parts.front(), out, threads, [&](Index i, int thread, const auto& emit) {
    if (!wanted[i]) return;
    double* seen = sums[thread].data();
    std::uint64_t* marks = bits[thread].data();
    for (const SparseRows<Real>& part : parts) {
      for (Index e = part.indptr[i]; e < part.indptr[i + 1]; ++e) {
        const std::size_t j = part.indices[e], slot = slots[j];
        seen[slot] += fractions[j];
        marks[slot / 64] |= std::uint64_t{fractions[j] > 0} << slot % 64;
      }
    }
    for (Index word = 0; word < words; ++word) {
      for (auto left = std::exchange(marks[word], 0); left; left &= left - 1) {
        const Index slot = word * 64 + __builtin_ctzll(left);
        const double unseen = 1 - std::exchange(seen[slot], 0);
        emit(slot, [&] {
          return unseen > kNothing ? std::log(Real(unseen))
                                   : -std::numeric_limits<Real>::infinity();
        });
      }
    }
  });
}

}  // namespace exactvec
