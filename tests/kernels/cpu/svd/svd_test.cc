#include <algorithm>
#include <cmath>
#include <functional>

#include "ops/primitives/linear_algebra.h"
#include "tests/support/cpu.h"
#include "tests/support/programs.h"

namespace flatrun::test {
namespace {

using Element = std::function<double(Int row, Int column)>;

Tensor matrix(Int rows, Int columns, const Element& element) {
  std::vector<double> values;
  for (Int i = 0; i < rows * columns; ++i) values.push_back(element(i / columns, i % columns));
  return f64({rows, columns}, values);
}

std::vector<Tensor> svd(const Tensor& x, bool full, bool vectors, bool tuned) {
  const auto formula = [&](const ops::Values& in) { return in[0].program().emit(ops::Svd{vectors, full}, in); };
  const Outcome outcome = run_formula(formula, {x}, {.threads = 2, .optimize = tuned});
  CHECK(outcome.count("plain:svd") == (tuned ? 0 : 1));
  std::vector<Tensor> results;
  for (const Tensor& result : outcome.results) results.push_back(result.to(DType::kFloat64));
  return results;
}

// Both kernels must give orthonormal vectors that multiply back to the matrix, and the same values.
void check_svd_of(const Tensor& x, bool full, double tolerance) {
  CAPTURE(to_string(x.type()), full);
  const Tensor expected = svd(x, full, false, false)[0];
  const Tensor norm = f64({}, {std::max(numbers(expected)[0], 1e-300)});
  const auto check_relative = [&](const Tensor& a, const Tensor& b) {
    check_close(op("divide", {a, norm}), op("divide", {b.to(DType::kFloat64), norm}), tolerance);
  };
  check_relative(svd(x, full, false, true)[0], expected);
  for (const bool tuned : {false, true}) {
    CAPTURE(tuned);
    const std::vector<Tensor> factors = svd(x, full, true, tuned);
    check_relative(factors[0], expected);
    for (const Tensor& vectors : {factors[1], factors[2]}) {
      const Int count = vectors.shape()[1];
      check_close(op("matmul", {vectors, vectors}, {.ints = {1}}), matrix(count, count, std::equal_to()), tolerance);
    }
    const std::vector<double> values = numbers(factors[0]);
    const Tensor s =
        matrix(factors[1].shape()[1], factors[2].shape()[1], [&](Int i, Int j) { return i == j ? values[i] : 0; });
    check_relative(op("matmul", {op("matmul", {factors[1], s}), factors[2]}, {.ints = {0, 1}}), x);
  }
}

void check_svd(const Tensor& x, bool full) {
  check_svd_of(x.to(DType::kFloat32), full, 1e-5);
  check_svd_of(x.to(DType::kFloat64), full, 1e-13);
}

}  // namespace

TEST_CASE("svd decomposes random matrices on every instruction set") {
  Random random(1);
  for (const int hidden : {2, 1, 0}) {
    const LesserCpu cpu(hidden);
    for (int trial = 0; trial < 20; ++trial) check_svd(random.f32(random.shape(2, trial < 8 ? 4 : 70)), random.coin());
  }
  check_svd(random.f32({256, 256}), false);
  check_svd(random.f32({3, 5000}), false);
}

TEST_CASE("svd decomposes singular, clustered, graded and badly scaled matrices") {
  Random random(2);
  const std::vector<Element> kinds{
      [](Int, Int) { return 0; },
      [](Int, Int) { return 1; },
      [](Int i, Int j) { return i == j; },
      [](Int i, Int j) { return j == i + 1; },
      [](Int i, Int j) { return j == i + 1 || (i == j && i % 3 != 1); },
      [](Int i, Int j) { return i == j       ? 1
                                : j == i + 1 ? 1e-6
                                             : 0; },
      [](Int i, Int j) { return i == j ? 1 : -static_cast<double>(j > i); },
      [](Int i, Int j) { return i * j % 5; },
      [](Int i, Int j) { return 1 / static_cast<double>(i + j + 1); },
      [&](Int i, Int j) { return random.uniform() * std::pow(0.5, i + j); },
      [&](Int i, Int j) { return j == i || j == i + 1 ? random.uniform() * std::pow(2, i) : 0; },
      [&](Int i, Int j) { return j == i || j == i + 1 ? std::pow(10, random.uniform(-12, 0)) : 0; },
      [&](Int, Int) { return random.uniform() < 0.05; },
      [&](Int, Int) { return random.uniform(-1e36, 1e36); },
      [&](Int, Int) { return random.uniform(-1e-37, 1e-37); },
  };
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    CAPTURE(kind);
    for (const Shape& shape : {Shape{2, 2}, {7, 5}, {20, 33}, {64, 64}}) {
      check_svd(matrix(shape[0], shape[1], kinds[kind]), random.coin());
    }
  }
}

TEST_CASE("svd shares a batch among threads") {
  const Tensor x = Random(3).f32({3, 5, 24, 17});
  check_close(svd(x, false, true, true)[0], svd(x, false, true, false)[0]);
}

}  // namespace flatrun::test
