#include <algorithm>
#include <cmath>

#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

Tensor times(const Tensor& a, const Tensor& b, const OpArguments& arguments = {}) {
  return op("matmul", {a, b}, arguments);
}

}  // namespace

TEST_CASE("cholesky and logdet factor each matrix of a batch") {
  const Tensor x = f32({2, 2, 2}, {4, 2, 2, 10, 1e-8, 0, 0, 1e-8});
  check_close(op("cholesky", {x}), f32({2, 2, 2}, {2, 0, 1, 3, 1e-4, 0, 0, 1e-4}), 1e-7);
  check_close(op("logdet", {x}), f32({2}, {std::log(36), std::log(1e-16)}));
  check_refused("cholesky", {f64({2, 1, 1}, {1, -1})}, {}, "matrix 1 of the batch is not positive definite");
  check_refused("cholesky", {i32({1, 1}, {1})}, {}, "int32");
}

TEST_CASE("matrix_inverse pivots, and refuses only a singular matrix") {
  check_close(op("matrix_inverse", {f64({2, 2}, {0, 2, 4, 1})}), f64({2, 2}, {-0.125, 0.25, 0.5, 0}));
  check_close(op("matrix_inverse", {f32({1, 1}, {1e-10})}), f32({1, 1}, {1e10}));
  check_equal(op("matrix_inverse", {tensor(DType::kFloat16, {1, 1}, {4})}), tensor(DType::kFloat16, {1, 1}, {0.25}));
  check_refused("matrix_inverse", {f32({2, 2}, {1, 2, 2, 4})}, {}, "singular");
  check_refused("matrix_inverse", {f32({1, 2}, {1, 2})}, {}, "must be square");
}

TEST_CASE("inverting twice restores a batch large enough for threads") {
  const Tensor x = Random(1).f64({12, 20, 20});
  check_close(op("matrix_inverse", {op("matrix_inverse", {x})}), x, 1e-9);
}

TEST_CASE("determinants keep their sign, and their logarithms do not overflow") {
  const Tensor x = f64({3, 2, 2}, {0, 2, 3, 1, 1, 2, 2, 4, 1e200, 0, 0, 1e200});
  check_close(op("matrix_determinant", {x}), f64({3}, {-6, 0, kInf}));
  check_close(op("log_matrix_determinant", {x}), f64({3}, {std::log(6), -kInf, 2 * std::log(1e200)}));
  check_equal(op("matrix_determinant", {f32({0, 0}, {})}), f32({}, {1}));
  check_equal(op("matrix_determinant", {f32({0, 2, 2}, {})}), f32({0}, {}));
}

TEST_CASE("NaN goes through the factorisations") {
  for (const char* name : {"cholesky", "logdet", "matrix_inverse", "matrix_determinant", "log_matrix_determinant"}) {
    CAPTURE(name);
    CHECK(std::isnan(numbers(op(name, {f32({2, 2}, {kNan, 1, 1, 2})}))[0]));
  }
}

TEST_CASE("svd gives descending values, and vectors of the shapes asked for") {
  const Tensor x = f64({2, 3}, {0, -3, 0, 0, 0, 4});
  check_close(op("svd", {x}, {.ints = {0, 0, 16}}), f64({2}, {4, 3}));
  const std::vector<Tensor> thin = evaluate("svd", {x}, {.ints = {0, 1, 16}});
  CHECK(thin.at(1).shape() == Shape{2, 2});
  CHECK(thin.at(2).shape() == Shape{3, 2});
  CHECK(evaluate("svd", {x}, {.ints = {1, 1, 16}}).at(2).shape() == Shape{3, 3});
  check_equal(evaluate("svd", {f32({2, 0}, {})}, {.ints = {1, 1, 16}}).at(1), f32({2, 2}, {1, 0, 0, 1}));
  check_refused("svd", {f32({1}, {1})}, {.ints = {0, 1, 16}}, "expected a matrix");
}

TEST_CASE("svd gives NaN for a matrix that is not finite, and for no other of its batch") {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    const std::vector<Tensor> results =
        evaluate("svd", {tensor(dtype, {3, 1, 2}, {kInf, 1, 3, 4, 1, kNan})}, {.ints = {0, 1, 16}});
    check_close(results[0], tensor(dtype, {3, 1}, {kNan, 5, kNan}));
    CHECK(std::ranges::count_if(numbers(results[2]), [](double v) { return std::isnan(v); }) == 4);
  }
}

TEST_CASE("lu takes the largest pivot, and says where each row came from") {
  const std::vector<Tensor> factors = evaluate("lu", {f32({3, 3}, {0, 0, 3, 4, 2, 2, 2, 3, 1})});
  check_close(factors[0], f32({3, 3}, {4, 2, 2, 0.5, 2, 0, 0, 0, 3}));
  check_equal(factors[1], i32({3}, {1, 2, 0}));
  const std::vector<Tensor> tied = evaluate("lu", {f64({2, 2, 2}, {1, 2, -1, 1, 0, 1, 0, 2})}, {.ints = {10}});
  check_equal(tied[0], f64({2, 2, 2}, {1, 2, -1, 3, 0, 1, 0, 2}));
  check_equal(tied[1], i64({2, 2}, {0, 1, 0, 1}));
  check_refused("lu", {f32({1, 1}, {1})}, {.ints = {5}}, "must be int32 or int64");
}

TEST_CASE("qr gives orthonormal columns and a triangle, for any shape") {
  for (const Shape& shape : {Shape{5, 3}, Shape{3, 5}, Shape{1, 1}, Shape{2, 0}, Shape{70, 60}}) {
    for (const bool full : {false, true}) {
      CAPTURE(shape, full);
      const Tensor x = Random(2).f64(shape);
      const std::vector<Tensor> factors = evaluate("qr", {x}, {.bools = {full}});
      const std::int64_t inner = full ? shape[0] : std::min(shape[0], shape[1]);
      check_close(times(factors[0], factors[1]), x, 1e-12);
      check_close(times(factors[0], factors[0], {.ints = {1}}), op("eye", {}, {.ints = {inner}, .floats = {6}}), 1e-12);
      check_equal(op("triu", {factors[1]}), factors[1]);
    }
  }
}

TEST_CASE("sqrtm gives the principal root, also of singular matrices and of those with complex eigenvalues") {
  const Tensor x = f64({4, 2, 2}, {4, 5, 0, 9, 0, -2, 2, 0, 2, 2, 2, 2, 0, 0, 0, 0});
  check_close(op("sqrtm", {x}), f64({4, 2, 2}, {2, 1, 0, 3, 1, -1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0}), 1e-7);
  check_close(op("sqrtm", {f32({3, 3}, {0, 0, 0, 0, 0, 0, 0, 0, 4})}), f32({3, 3}, {0, 0, 0, 0, 0, 0, 0, 0, 2}));
  check_close(op("sqrtm", {f32({2, 1, 1}, {kInf, 9})}), f32({2, 1, 1}, {kNan, 3}));
  check_refused("sqrtm", {f32({2, 2}, {1, 2, 2, 1})}, {}, "no real principal square root");
  check_refused("sqrtm", {f32({2, 2}, {0, 1, 0, 0})}, {}, "no real principal square root");
}

TEST_CASE("solve undoes a product with the matrix or its transpose") {
  const Tensor a = Random(3).f64({2, 9, 9});
  const Tensor x = Random(4).f64({2, 9, 2});
  check_close(op("solve", {a, times(a, x)}), x, 1e-10);
  check_close(op("solve", {a, times(a, x, {.ints = {1}})}, {.bools = {true}}), x, 1e-10);
  check_refused("solve", {f32({2, 2}, {1, 2, 2, 4}), f32({2, 1}, {1, 1})}, {}, "singular");
  check_refused("solve", {a, Random(5).f64({1, 9, 2})}, {}, "must have the batch axes and the number of rows");
}

TEST_CASE("triangular_solve reads only its triangle") {
  const Tensor b = f32({2, 1}, {2, 8});
  const Tensor lower = f32({2, 2}, {2, kNan, 4, 1});
  const Tensor upper = f32({2, 2}, {2, 4, kNan, 1});
  check_close(op("triangular_solve", {lower, b}), f32({2, 1}, {1, 4}));
  check_close(op("triangular_solve", {upper, b}, {.bools = {false, true}}), f32({2, 1}, {1, 4}));
  check_close(op("triangular_solve", {upper, b}, {.bools = {false}}), f32({2, 1}, {-15, 8}));
  check_close(op("triangular_solve", {lower, b}, {.bools = {true, true}}), f32({2, 1}, {-15, 8}));
}

TEST_CASE("lstsq fits, takes the least of several solutions, and regularises only if fast") {
  const Tensor line = f32({3, 2}, {1, 0, 1, 1, 1, 2});
  check_close(op("lstsq", {line, f32({3, 1}, {0, 3, 0})}), f32({2, 1}, {1, 0}));
  check_close(op("solve_ls", {f32({2, 2}, {3, 4, 6, 8}), f32({2, 1}, {25, 50})}), f32({2, 1}, {3, 4}));
  const std::vector<Tensor> one{f64({1, 1}, {2}), f64({1, 1}, {6})};
  check_close(op("lstsq", one, {.floats = {2}}), f64({1, 1}, {2}));
  check_close(op("lstsq", one, {.floats = {2}, .bools = {false}}), f64({1, 1}, {3}));
  check_equal(op("lstsq", {f32({0, 2}, {}), f32({0, 1}, {})}), f32({2, 1}, {0, 0}));
  check_refused("lstsq", {line, line.reshaped({2, 3})}, {}, "must have the batch axes and the number of rows");
}

}  // namespace flatrun::test
