// Björck and Hammarling's method: the root of a triangular Schur factor follows column by column.
#include <Eigen/Eigenvalues>
#include <complex>
#include <limits>

#include "graph/check.h"
#include "kernels/cpu/plain/kernels.h"
#include "kernels/cpu/plain/matrices.h"

namespace flatrun::kernels::cpu::plain {
namespace {

using ComplexMatrix = Eigen::MatrixXcd;

ComplexMatrix triangular_root(const ComplexMatrix& t) {
  const double noise = std::numeric_limits<double>::epsilon() * t.norm();
  ComplexMatrix root = ComplexMatrix::Zero(t.rows(), t.cols());
  for (Int j = 0; j < t.cols(); ++j) {
    root(j, j) = std::sqrt(t(j, j));
    for (Int i = j - 1; i >= 0; --i) {
      std::complex<double> rest = t(i, j);
      for (Int k = i + 1; k < j; ++k) rest -= root(i, k) * root(k, j);
      const std::complex<double> divisor = root(i, i) + root(j, j);
      if (divisor != 0.0 || std::abs(rest) > noise) root(i, j) = rest / divisor;  // a singular matrix may have 0 / 0
    }
  }
  return root;
}

Matrix principal_root(const Matrix& x, Int index) {
  if (!x.allFinite()) return Matrix::Constant(x.rows(), x.cols(), std::numeric_limits<double>::quiet_NaN());
  const double scale = x.cwiseAbs().maxCoeff();  // so that no product overflows
  if (scale == 0) return x;
  const Eigen::ComplexSchur<Matrix> schur(Matrix(x / scale));
  require(schur.info() == Eigen::Success, "the eigenvalues of matrix {} of the batch do not converge", index);
  // Lazy products spare the compiler a complex GEMM.
  const ComplexMatrix half = schur.matrixU().lazyProduct(triangular_root(schur.matrixT()));
  const ComplexMatrix root = half.lazyProduct(schur.matrixU().adjoint());
  // Rounding can turn an eigenvalue of 0 into -1e-16, whose root is 1e-8 i.
  constexpr double kImaginaryNoise = 1e-6;
  require(root.allFinite() && root.imag().norm() <= kImaginaryNoise * root.norm(),
          "matrix {} of the batch has no real principal square root", index);
  return root.real() * std::sqrt(scale);
}

Kernel matrix_root(const ops::MatrixRoot& /*primitive*/, const Request& request) {
  return matrix_kernel("plain:matrix_root", request, [](const MatrixList& inputs, Int index) {
    return MatrixList{principal_root(inputs[0], index)};
  });
}

}  // namespace

void add_matrix_root(KernelTable& table) { table.add(matrix_root); }

}  // namespace flatrun::kernels::cpu::plain
