// The pairs that a far field treats exactly, held once and in the order in which they are used.
//
// A group is a few rows, whose vectors stay in the cache, with its pairs in order of column. So a
// column's vector is fetched once for the group, and one pass serves both W and C.
//
// Of a symmetric matrix only the lower triangle is held. A pair then stands for its mirror image
// too, and one on the diagonal is held as a half.
#pragma once

#include <cstdint>
#include <vector>

#include "objective/entries.hpp"

namespace exactvec {

// The logits y_ij = Σ_k words_ik signs_k contexts_jk.
template <typename Real>
struct Logits {
  Matrix<const Real> words, contexts;
  const Real* signs;
};

// The rows and the columns of a dense block, whose terms of Z are summed elsewhere.
struct DenseBlock {
  const bool *rows, *columns;
};

template <typename Real>
class PairGroups {
 public:
  PairGroups(Index columns, bool triangle) : columns(columns), triangle(triangle) {}

  // Adds the next rows. An entry is left out if it is under the floors of both its row and its
  // column. Row i always has the column own_i, unless that is −1.
  void append(SparseRows<Real> source, const std::int32_t* own, const double* row_floors,
              const double* column_floors, int threads);

  // Adds the pairs of each row with the columns in its row of `extra`, at a count of zero, unless
  // they are held already. They replace those of the last call.
  void set_extra(Matrix<const std::int32_t> extra, int threads);

  // Sets each pair's term to max(0, log(N_ij row_factors_i column_factors_j)).
  void take_logs(const double* row_factors, const double* column_factors, int threads);

  // For M, the terms or the counts: of_rows += M·by_column, and of_columns += Mᵀ·by_row. Either
  // side may be null, and for a triangle both may be one array.
  void add_products(bool of_terms, Index dim, const Real* by_row, const Real* by_column,
                    Real* of_rows, Real* of_columns, int threads) const;

  // Sets the terms to exp(y_ij), or to 0 in the block, and writes sums_i = Σ_j masses_j term_ij.
  // Returns Σ N_ij y_ij, or NaN if an exp would overflow.
  double exponentiate(Logits<Real> logits, const double* masses, DenseBlock block, double* sums,
                      int threads);

  // Then, with G_ij = N_ij − rates_i masses_j term_ij, adds the gradients of Σ G_ij y_ij.
  void add_gradients(Logits<Real> logits, const double* rates, const double* masses, Real* of_words,
                     Real* of_contexts, int threads) const;

  // log u_ik = log(1 − Σ shares_j) over the contexts j of anchor k that row i has a pair with.
  // A row that is not `wanted` is left empty.
  void log_unseen_shares(const bool* wanted, const std::int32_t* slots, const double* shares,
                         Index anchors, SparseOutput<Real> out, int threads) const;

  Index rows() const { return groups_.empty() ? 0 : groups_.back().end; }
  Index size() const;

  const Index columns;
  const bool triangle;

 private:
  struct Group {
    Index begin, end;  // of its rows
    std::vector<std::uint8_t> rows;
    std::vector<std::int32_t> columns;
    std::vector<Real> counts, terms;
    std::vector<bool> is_extra;
  };

  struct Entry {
    std::int32_t column;
    std::uint8_t row;
    bool is_extra;
    Real count;
  };

  // Of entries with the same row and column, the first is kept.
  Group group_of(Index begin, Index end, std::vector<Entry>& entries) const;

  template <typename Start, typename Run, typename Finish>
  void sweep(bool writes_columns, int threads, const Start& start, const Run& run,
             const Finish& finish) const;

  template <typename Factors>
  void add_pulls(Index dim, const Real* by_row, const Real* by_column, const Real* signs,
                 Real* of_rows, Real* of_columns, int threads, const Factors& factors) const;

  std::vector<Group> groups_;
};

}  // namespace exactvec
