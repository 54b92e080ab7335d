// The chain rule from the clusters' moments back to their contexts.
#pragma once

#include "linalg/factor.hpp"

namespace exactvec {

// The moments are Σ m_j c_j for each cluster, and Σ m_j c_j c_jᵀ / 2 over them all.
// So out_j += m_j (grad_first[cluster_j] + c_j·grad_second).
template <typename Real>
void add_cluster_gradient(Matrix<const Real> contexts, const std::int32_t* clusters,
                          const double* masses, const Real* grad_first, const Real* grad_second,
                          Real* out, int threads) {
  const Index dim = contexts.columns;
  for_product_rows<Real>(contexts, {grad_second, dim, dim}, out, threads, [&](Index j, Real* pull) {
    kernels<Real>().mix(1, pull, 1, grad_first + clusters[j] * dim, dim, pull);
    kernels<Real>().mix(1, out + j * dim, Real(masses[j]), pull, dim, out + j * dim);
  });
}

}  // namespace exactvec
