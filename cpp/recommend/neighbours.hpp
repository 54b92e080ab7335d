// Which items lie near which in some lists, such as users' histories or sessions.
#pragma once

#include <vector>

#include "objective/entries.hpp"
#include "parallel.hpp"

namespace exactvec {

// The lists are the rows of `lists`, in any order and with repeats; its values are their weights,
// one for each list.
//
// N_ij = column_factors_j Σ weight·profile[reach + k], over each j ≠ i that stands k places after
// an i, for k from −reach to reach. Each row keeps its `keep` largest entries.
struct Neighbourhood {
  SparseRows<double> lists;
  Index items;
  const double* profile;
  Index reach;
  const double* column_factors;
  Index keep;
};

void count_neighbours(const Neighbourhood& rule, const SparseOutput<float>& out, int threads,
                      const Poll& poll);

}  // namespace exactvec
