// The best items for each query, by a blend of a softmax with counts.
#pragma once

#include <vector>

#include "parallel.hpp"

namespace exactvec {

// A row for each item. It may be far larger than what one call reads, so it is checked as it is.
struct Counted {
  SparseRows<float> matrix;
  Index entries;
  float weight;
};

// score_qj = softmax_weight·softmax_j(query_q·item_j) + Σ_i h_qi (Σ weight·matrix_ij +
// own_weight·[i = j])
//            + offsets_j
struct Scoring {
  // The items' vectors, kBlockRows at a time and transposed: (panels·depth) × kBlockRows.
  Matrix<const float> panels;
  const float* offsets;  // 0, or −∞ for an item that is never offered. As many as the panels hold.
  float softmax_weight;
  std::vector<Counted> counts;
  float own_weight;
  bool exclude_own;
};

// Ties go to the earlier item. Where too few can be offered, the rest of a row is −1 and 0.
void top_items(Matrix<const float> queries, SparseRows<float> histories, const Scoring& scoring,
               Matrix<std::int32_t> items, float* scores, int threads, const Poll& poll);

}  // namespace exactvec
