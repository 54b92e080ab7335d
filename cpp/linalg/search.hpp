// Approximate maximum inner product search, with an inverted file: the points are in lists, and
// each query is compared with the points of a few lists only.
#pragma once

#include "parallel.hpp"

namespace exactvec {

template <typename Real>
struct InvertedFile {
  Matrix<const Real> points;
  // Each row's columns are the points of one list, and its values are added to their products.
  SparseRows<Real> lists;
};

// For each query, the points with the highest products in the lists that its row of `probes`
// names, in no order. −1 stands for no list, and for no point.
//
// A list's points are dealt into kBlockRows bins, and only the best of each bin competes. That
// takes no branches, and loses few of the best while `found` has far fewer columns than bins.
template <typename Real>
void search_lists(Matrix<const Real> queries, const InvertedFile<Real>& file,
                  Matrix<const std::int32_t> probes, Matrix<std::int32_t> found, int threads,
                  const Poll& poll);

}  // namespace exactvec
