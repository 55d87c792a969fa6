// The plain decompositions, at sizes around their panels.
#include <catch2/generators/catch_generators.hpp>

#include "graph/tensor/shape.h"
#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

constexpr double kTolerance = 1e-9;

Tensor product(const Tensor& a, const Tensor& b, bool transpose_a = false, bool transpose_b = false) {
  return op("matmul", {a, b}, {.ints = {transpose_a, transpose_b}});
}

// Keeps the elements that `keeps(row, column)` accepts, and adds to the diagonal.
Tensor edited(const Tensor& x, const std::function<bool(Int, Int)>& keeps, double diagonal = 0) {
  std::vector<double> values = numbers(x);
  for (Int i = 0, n = x.shape()[1]; i < std::ssize(values); ++i) {
    values[i] = (keeps(i / n, i % n) ? values[i] : 0) + (i / n == i % n ? diagonal : 0);
  }
  return f64(x.shape(), values);
}

Tensor identity(Int n) {
  return edited(counting(DType::kFloat64, {n, n}), [](Int, Int) { return false; }, 1);
}

TEST_CASE("square factorisations multiply back to their matrix") {
  const Int n = GENERATE(1, 2, 63, 64, 65, 150, 330);
  CAPTURE(n);
  Random random(n);
  const Tensor x = random.f64({n, n});
  const Tensor b = random.f64({n, 300});
  check_close(product(x, op("matrix_inverse", {x})), identity(n), kTolerance);
  check_close(product(x, op("solve", {x, b})), b, kTolerance);

  const Tensor heavy = edited(x, [](Int, Int) { return true; }, static_cast<double>(n) + 1);
  const Tensor lower = edited(heavy, std::greater_equal());
  const Tensor upper = edited(heavy, std::less_equal());
  check_close(product(lower, op("triangular_solve", {heavy, b}, {.bools = {true, false}})), b, kTolerance);
  check_close(product(upper, op("triangular_solve", {heavy, b}, {.bools = {false, false}})), b, kTolerance);
  check_close(op("cholesky", {product(lower, lower, false, true)}), lower, kTolerance);
}

TEST_CASE("a determinant has the sign of the row exchanges") {
  const Int n = GENERATE(2, 3, 66, 67, 130);
  std::vector<double> shift(n * n);
  for (Int i = 0; i < n; ++i) shift[i * n + (i + 1) % n] = i == 0 ? 3 : 1;
  check_close(op("matrix_determinant", {f64({n, n}, shift)}), f64({}, {n % 2 == 0 ? -3.0 : 3.0}));
}

TEST_CASE("QR gives orthonormal columns and a triangle") {
  const Shape shape = GENERATE(Shape{1, 5}, Shape{70, 64}, Shape{65, 400}, Shape{400, 130});
  const bool full = GENERATE(false, true);
  CAPTURE(shape, full);
  const Tensor x = Random(1).f64(shape);
  const std::vector<Tensor> factors = evaluate("qr", {x}, {.bools = {full}});
  check_close(product(factors[0], factors[0], true), identity(factors[0].shape()[1]), kTolerance);
  check_equal(factors[1], edited(factors[1], std::less_equal()));
  check_close(product(factors[0], factors[1]), x, kTolerance);
}

TEST_CASE("the root of a square is the matrix, if its eigenvalues lie to the right") {
  const Int n = GENERATE(1, 2, 3, 10, 70);
  Random random(n);
  const auto shift = static_cast<double>(n) + 1;
  for (const Tensor& root : {edited(
                                 random.f64({n, n}), [](Int, Int) { return true; }, shift),
                             edited(random.f64({n, n}), std::greater(), shift),
                             edited(random.f64({n, n}, 1, 1), [&](Int i, Int j) { return j == (i + 1) % n; }, 2)}) {
    check_close(op("sqrtm", {product(root, root)}), root, kTolerance);
  }
}

}  // namespace
}  // namespace flatrun::test
