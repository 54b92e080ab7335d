// The partition function of scalars (d = 1) and its gradients, in O(n + m).
#pragma once

#include "parallel.hpp"

namespace exactvec::interpolation {

struct ScalarPartition {
  const double* w;
  Index n;
  const double* v;
  Index m;
  double* log_z;   // log Σ_j exp(w_i·v_j)
  double* grad_w;  // The gradients of Σ_i log_z[i]; both null to skip them.
  double* grad_v;
};

// Throws std::invalid_argument if a side is empty or the logits overflow.
void scalar_partition(const ScalarPartition& problem, int threads, const Poll& poll);

// How many nodes a side has when max|w|·(max v - min v) is `reach`. The work that does not grow
// with n and m is in proportion to its square.
Index node_count(double reach);

}  // namespace exactvec::interpolation
