#include "ops/primitives/linear_algebra.h"

#include <cmath>

#include "graph/base/check.h"
#include "kernels/cpu/plain/kernels.h"
#include "kernels/cpu/plain/matrices.h"

namespace flatrun::kernels::cpu::plain {
namespace {

Kernel cholesky(const ops::Cholesky& /*primitive*/, const Request& request) {
  return matrix_kernel("plain:cholesky", request, [](const MatrixList& inputs, Int index) {
    const std::optional<Matrix> factor = cholesky_factor(inputs[0]);
    if (!factor) fail(ErrorKind::kInvalidArgument, "matrix {} of the batch is not positive definite", index);
    return MatrixList{*factor};
  });
}

Kernel lu(const ops::Lu& /*primitive*/, const Request& request) {
  return matrix_kernel("plain:lu", request, [](const MatrixList& inputs, Int /*index*/) {
    const Lu x(inputs[0]);
    Matrix sources(x.sources.size(), 1);
    std::ranges::transform(x.sources, sources.data(), [](Int row) { return static_cast<double>(row); });
    return MatrixList{x.factors, sources};
  });
}

Matrix eliminate(const Matrix& a, const Matrix& b, Int index) {
  const Lu x(a);
  require((x.factors.diagonal().array() != 0).all(), "matrix {} of the batch is singular", index);
  return x.solve(b);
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
    if (part == ops::Solve::kLower) return MatrixList{solve_lower(a, b)};
    if (part == ops::Solve::kUpper) return MatrixList{solve_upper(a, b)};
    return MatrixList{eliminate(a, b, index)};
  });
}

double log_determinant(const Lu& x) {
  double sum = 0;
  for (const double pivot : x.factors.diagonal()) sum += std::log(std::abs(pivot));
  return sum;
}

Kernel determinant(const ops::Determinant& primitive, const Request& request) {
  return matrix_kernel("plain:determinant", request, [log = primitive.log](const MatrixList& inputs, Int /*index*/) {
    const Lu x(inputs[0]);
    return MatrixList{Matrix::Constant(1, 1, log ? log_determinant(x) : x.sign * x.factors.diagonal().prod())};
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
