#include "tests/support/gradients.h"
#include "tests/support/tensors.h"

namespace flatrun::test {

TEST_CASE("matmul transposes its operands and its result as asked") {
  const Tensor a = f32({2, 3}, {1, 2, 3, 4, 5, 6});
  const Tensor b = f32({3, 1}, {1, 0, -1});
  check_equal(op("matmul", {a, b}), f32({2, 1}, {-2, -2}));
  check_equal(op("matmul", {a, a}, {.ints = {0, 1}}), f32({2, 2}, {14, 32, 32, 77}));
  check_equal(op("matmul", {a, b}, {.ints = {0, 0, 1}, .floats = {2}}), f32({1, 2}, {-4, -4}));
}

TEST_CASE("matmul over an empty inner axis gives zeros") {
  check_equal(op("matmul", {f32({2, 0}, {}), f32({0, 1}, {})}), f32({2, 1}, {0, 0}));
}

TEST_CASE("matmul names extents that do not match") {
  check_refused("matmul", {f32({1, 2}, {1, 2}), f32({3, 1}, {1, 2, 3})}, {}, "the inner dimensions 2 and 3 differ");
}

TEST_CASE("matmul takes vectors, integers and batches that broadcast") {
  check_equal(op("dot", {i32({3}, {1, 2, 3}), i32({3}, {4, 5, 6})}), i32({}, {32}));
  check_equal(op("gemv", {f64({2, 2}, {1, 2, 3, 4}), f64({2}, {1, -1})}, {.ints = {1, 1}}), f64({2}, {-2, -2}));
  check_equal(op("mmul", {f32({2, 1, 2}, {1, 2, 3, 4}), f32({2, 1}, {1, 10})}), f32({2, 1, 1}, {21, 43}));
}

TEST_CASE("tensormmul pairs axes in the order given") {
  const Tensor a = f32({2, 2}, {1, 2, 3, 4});
  const Tensor b = f32({2, 2}, {1, 10, 100, 1000});
  check_equal(op("tensormmul", {a, b}, {.ints = {2, 0, 1, 2, 0, 1}}), f32({}, {4321}));
  check_equal(op("tensormmul", {a, b}, {.ints = {2, 0, 1, 2, -1, -2}}), f32({}, {4231}));
  check_equal(op("tensordot", {a, b}, {.ints = {1, 0, 1, 1}}), f32({2, 2}, {31, 3100, 42, 4200}));
  check_equal(op("tensormmul", {i64({2}, {1, 2}), i64({1}, {3})}, {.ints = {0, 0}}), i64({2, 1}, {3, 6}));
}

TEST_CASE("tensormmul refuses axes that do not pair up") {
  const Tensor a = counting(DType::kFloat32, {2, 3});
  check_refused("tensormmul", {a, a}, {.ints = {1, 0, 1, 1}}, "do not match");
  check_refused("tensormmul", {a, a}, {.ints = {2, 0, -2, 2, 0, 1}}, "must not repeat");
  check_refused("tensormmul", {a, a}, {.ints = {1, 0, 2, 0, 1}}, "number of axes, found 1 and 2");
  check_refused("tensormmul", {a, a}, {.ints = {-1}}, "cannot contract -1 axes");
}

TEST_CASE("batched_gemm scales each product by its own alpha") {
  const Tensor row = f32({1, 2}, {1, 2});
  std::vector inputs{f32({2}, {1, -2}), f32({2}, {0, 0}), row, row, f32({2, 1}, {3, 4}), f32({2, 1}, {5, 6})};
  const OpArguments arguments{.ints = {0, 0, 1, 1, 2, 1, 2, 1, 2}};
  const std::vector<Tensor> products = evaluate("batched_gemm", inputs, arguments);
  check_equal(products.at(0), f32({1, 1}, {11}));
  check_equal(products.at(1), f32({1, 1}, {-34}));
  inputs.back() = row;
  check_refused("batched_gemm", inputs, arguments, "product 1 must be of");
  inputs.pop_back();
  check_refused("batched_gemm", inputs, arguments, "found 5 inputs");
}

TEST_CASE("dense layers add a bias to a product") {
  const std::vector inputs{f32({1, 2}, {1, -1}), f32({2, 2}, {1, 2, 3, 5}), f32({2}, {10, 0})};
  check_equal(op("xw_plus_b", inputs), f32({1, 2}, {8, -3}));
  check_equal(op("xw_plus_b", inputs, {.ints = {1}}), f32({1, 2}, {9, -2}));
  check_equal(op("relu_layer", inputs), f32({1, 2}, {8, 0}));
  check_equal(op("relu_layer", inputs, {.floats = {-1}}), f32({1, 2}, {8, -1}));
  check_refused("xw_plus_b", {inputs[0], inputs[1], f32({1}, {1})}, {}, "the bias must have shape");
}

TEST_CASE("biasadd runs along the last axis or axis 1, in the dtype of the bias") {
  const Tensor x = counting(DType::kFloat32, {1, 2, 2});
  check_equal(op("biasadd", {x, f64({2}, {10, 20})}), f64({1, 2, 2}, {10, 21, 12, 23}));
  check_equal(op("biasadd", {x, f32({2}, {10, 20})}, {.bools = {true}}), f32({1, 2, 2}, {10, 11, 22, 23}));
  check_refused("biasadd", {x, f32({1}, {1})}, {}, "must have 2 values");
}

TEST_CASE("matmul_bp matches central differences under every transposition") {
  Random random(1);
  for (std::int64_t flags = 0; flags < 8; ++flags) {
    const Tensor x = random.f64(flags % 2 == 0 ? Shape{2, 3} : Shape{3, 2});
    const Tensor y = random.f64(flags / 2 % 2 == 0 ? Shape{3, 4} : Shape{4, 3});
    check_gradients("matmul", {x, y}, {.ints = {flags % 2, flags / 2 % 2, flags / 4}, .floats = {1.5}});
  }
  const Tensor square = random.f64({2, 2});
  check_refused("matmul_bp", {square, square, random.f64({4})}, {}, "the gradient must have shape [2, 2]");
}

TEST_CASE("matmul_bp takes vectors and broadcast batches") {
  Random random(2);
  for (const Shape& x : {Shape{3}, Shape{2, 3}, Shape{2, 1, 2, 3}}) {
    for (const Shape& y : {Shape{3}, Shape{3, 1}, Shape{2, 3, 2}}) {
      CAPTURE(x, y);
      check_gradients("matmul", {random.f64(x), random.f64(y)});
    }
  }
}

TEST_CASE("tensormmul_bp matches central differences, however the axes are paired") {
  Random random(3);
  check_gradients("tensormmul", {random.f64({2, 3}), random.f64({2, 3, 2, 2})}, {.ints = {1, 1, 1, 1}});
  check_gradients("tensormmul", {random.f64({2, 4, 3}), random.f64({3, 2})}, {.ints = {2, -1, 0, 2, 0, 1}});
  check_gradients("tensormmul", {random.f64({2, 2}), random.f64({2, 2})}, {.ints = {2, 0, 1, 2, 1, 0}});
}

TEST_CASE("xw_plus_b_bp and biasadd_bp match central differences") {
  Random random(4);
  check_gradients("xw_plus_b", {random.f64({2, 3}), random.f64({3, 4}), random.f64({4})});
  check_gradients("xw_plus_b", {random.f64({2, 2, 3}), random.f64({1, 3}), random.f64({1})}, {.ints = {1}});
  check_gradients("biasadd", {random.f64({2, 3, 4}), random.f64({4})});
  check_gradients("biasadd", {random.f64({2, 3, 4}), random.f64({3})}, {.bools = {true}});
}

TEST_CASE("axpy scales its first operand") {
  const Tensor x = f32({2}, {1, 2});
  const Tensor y = f32({2}, {10, 20});
  check_equal(op("axpy", {x, y}, {.floats = {3}}), f32({2}, {13, 26}));
  check_equal(op("axpy", {x, y, f64({1}, {-1})}, {.floats = {3}}), f32({2}, {9, 18}));
  check_refused("axpy", {x, y, y}, {}, "must be one number");
}

TEST_CASE("cross works along the last axis") {
  check_equal(op("cross", {i32({2, 3}, {1, 0, 0, 2, 3, 5}), i32({2, 3}, {0, 1, 0, 7, 11, 13})}),
              i32({2, 3}, {0, 0, 1, -16, 9, 1}));
  check_refused("cross", {f32({2}, {1, 2}), f32({2}, {1, 2})}, {}, "must have size 3");
}

}  // namespace flatrun::test
