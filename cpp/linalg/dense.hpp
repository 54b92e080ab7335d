// Dense algebra on tall matrices and long vectors. No result depends on the thread count.
#pragma once

#include <vector>

#include "common.hpp"

namespace exactvec {

// out = a·b
template <typename Real>
void multiply(Matrix<const Real> a, Matrix<const Real> b, Real* out, int threads);

// out += diag(weights)·a·b; null weights are ones.
template <typename Real>
void add_multiplied(const double* weights, Matrix<const Real> a, Matrix<const Real> b, Real* out,
                    int threads);

// out = aᵀ·diag(weights)·b; null weights are ones.
template <typename Real>
void transposed_multiply(Matrix<const Real> a, const double* weights, Matrix<const Real> b,
                         Real* out, int threads);

// out_i = a_i·b_i
template <typename Real>
void row_dots(Matrix<const Real> a, const Real* b, double* out, int threads);

// x_i = factors_i (x_i − centre), where a null centre is zero.
template <typename Real>
void scale_rows(Matrix<Real> x, const double* factors, const Real* centre, int threads);

// x += left·rightᵀ
template <typename Real>
void add_outer(Matrix<Real> x, const double* left, const Real* right, int threads);

// out_ik = x_ik factors_k
template <typename Real>
void scale_columns(Matrix<const Real> x, const Real* factors, Numbers<Real> out, int threads);

template <typename Real>
using LongVectors = std::vector<Numbers<const Real>>;

// out_pq = left_p·right_q, in one pass over memory.
template <typename Real>
void dots(const LongVectors<Real>& left, const LongVectors<Real>& right, Index size, double* out,
          int threads);

// out = Σ_p factors_p terms_p, in one pass over memory. out may be one of the terms.
template <typename Real>
void combine(const std::vector<double>& factors, const LongVectors<Real>& terms, Index size,
             Numbers<Real> out, int threads);

}  // namespace exactvec
