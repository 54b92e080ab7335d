// Dense algebra on tall matrices and long vectors. No result depends on the thread count.
#pragma once

#include <vector>

#include "common.hpp"

namespace exactvec {

// out = a·b
template <typename Real>
void multiply(Matrix<const Real> a, Matrix<const Real> b, Real* out, int threads);

// out = aᵀ·diag(weights)·b; null weights are ones.
template <typename Real>
void transposed_multiply(Matrix<const Real> a, const double* weights, Matrix<const Real> b,
                         Real* out, int threads);

// out_i = (weights_i·M + shift·I)⁻¹ x_i, where M = axes·diag(spectrum)·axesᵀ. out may be x.
template <typename Real>
void solve_shifted(Matrix<const Real> x, const double* weights, const Real* axes,
                   const double* spectrum, double shift, Real* out, int threads);

// out_pq = left_p·right_q, in one pass over memory.
template <typename Real>
void dots(const std::vector<const Real*>& left, const std::vector<const Real*>& right, Index size,
          double* out, int threads);

// out = Σ_p factors_p terms_p, in one pass over memory. out may be one of the terms.
template <typename Real>
void combine(const std::vector<double>& factors, const std::vector<const Real*>& terms, Index size,
             Real* out, int threads);

}  // namespace exactvec
