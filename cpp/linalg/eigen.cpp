#include "linalg/eigen.hpp"

#include <Eigen/Eigenvalues>
#include <stdexcept>

namespace exactvec {

void symmetric_eigen(Matrix<const double> matrix, double* values, double* vectors) {
  using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Index size = matrix.rows;
  const Eigen::MatrixXd copy = Eigen::Map<const RowMajor>(matrix.data, size, size);
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(copy);
  if (solver.info() != Eigen::Success) {
    throw std::domain_error("the numbers overflowed; rescale the weights, or use dtype float64");
  }
  Eigen::Map<Eigen::VectorXd>(values, size) = solver.eigenvalues().reverse();
  Eigen::Map<RowMajor>(vectors, size, size) = solver.eigenvectors().rowwise().reverse();
}

}  // namespace exactvec
