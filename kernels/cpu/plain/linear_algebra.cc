#include "ops/primitives/linear_algebra.h"

#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <cmath>

#include "graph/check.h"
#include "kernels/cpu/plain/kernels.h"
#include "kernels/cpu/plain/matrices.h"

namespace flatrun::kernels::cpu::plain {
namespace {

using Lu = Eigen::PartialPivLU<Matrix>;

Kernel cholesky(const ops::Cholesky& /*primitive*/, const Request& request) {
  return matrix_kernel("plain:cholesky", request, [](const MatrixList& inputs, Int index) {
    const Eigen::LLT<Matrix> factors(inputs[0]);
    require(factors.info() == Eigen::Success, "matrix {} of the batch is not positive definite", index);
    return MatrixList{factors.matrixL()};
  });
}

Kernel lu(const ops::Lu& /*primitive*/, const Request& request) {
  return matrix_kernel("plain:lu", request, [](const MatrixList& inputs, Int /*index*/) {
    const Lu factors(inputs[0]);
    Matrix sources(factors.rows(), 1);
    for (Int row = 0; row < factors.rows(); ++row) sources(factors.permutationP().indices()[row]) = row;
    return MatrixList{factors.matrixLU(), sources};
  });
}

Matrix eliminate(const Matrix& a, const Matrix& b, Int index) {
  const Lu factors(a);
  require((factors.matrixLU().diagonal().array() != 0).all(), "matrix {} of the batch is singular", index);
  return factors.solve(b);
}

Kernel inverse(const ops::Inverse& /*primitive*/, const Request& request) {
  return matrix_kernel("plain:inverse", request, [](const MatrixList& inputs, Int index) {
    const Matrix& x = inputs[0];
    return MatrixList{eliminate(x, Matrix::Identity(x.rows(), x.cols()), index)};
  });
}

Kernel solve(const ops::Solve& primitive, const Request& request) {
  return matrix_kernel("plain:solve", request, [part = primitive.part](const MatrixList& inputs, Int index) {
    const Matrix& a = inputs[0];
    const Matrix& b = inputs[1];
    if (part == ops::Solve::kLower) return MatrixList{a.triangularView<Eigen::Lower>().solve(b)};
    if (part == ops::Solve::kUpper) return MatrixList{a.triangularView<Eigen::Upper>().solve(b)};
    return MatrixList{eliminate(a, b, index)};
  });
}

double log_determinant(const Lu& factors) {
  double sum = 0;
  for (const double pivot : factors.matrixLU().diagonal()) sum += std::log(std::abs(pivot));
  return sum;
}

Kernel determinant(const ops::Determinant& primitive, const Request& request) {
  return matrix_kernel("plain:determinant", request, [log = primitive.log](const MatrixList& inputs, Int /*index*/) {
    // The determinant of no rows is an empty product, which Eigen does not take.
    const Lu factors(inputs[0].size() == 0 ? Matrix::Ones(1, 1) : inputs[0]);
    return MatrixList{Matrix::Constant(1, 1, log ? log_determinant(factors) : factors.determinant())};
  });
}

}  // namespace

void add_linear_algebra(KernelTable& table) {
  table.add(cholesky);
  table.add(lu);
  table.add(inverse);
  table.add(solve);
  table.add(determinant);
}

}  // namespace flatrun::kernels::cpu::plain
