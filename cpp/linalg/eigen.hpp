#pragma once

#include "common.hpp"

namespace exactvec {

// The eigenvalues of a symmetric matrix, largest first, and its eigenvectors as columns.
void symmetric_eigen(Matrix<const double> matrix, double* values, double* vectors);

}  // namespace exactvec
