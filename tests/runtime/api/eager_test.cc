#include "tests/support/tensors.h"

namespace flatrun::test {

TEST_CASE("shapes are inferred without computing") {
  // The op would fail if it ran, and its input has no memory behind it to read.
  std::int32_t zero = 0;
  const Tensor vast = Tensor::borrow(DType::kInt32, {1'000'000, 1'000'000}, &zero);
  CHECK(infer("divide", {vast, i32({}, {0})}) == std::vector{vast.type()});
  CHECK(infer("reshape", {vast, i64({2}, {-1, 1000})})[0].shape == Shape{1'000'000'000, 1000});
  check_error([&] { infer("add", {vast, i32({2}, {1, 2})}); }, "do not broadcast");
}

TEST_CASE("results go into the caller's tensors") {
  std::vector<float> mine(4, -1);
  std::vector outputs{Tensor::borrow(DType::kFloat32, {2, 2}, mine.data())};
  evaluate_into("add", {f32({2, 1}, {10, 20}), f32({2}, {1, 2})}, outputs);
  CHECK(mine == std::vector<float>{11, 12, 21, 22});

  evaluate_into("transpose", outputs, outputs);
  CHECK(mine == std::vector<float>{11, 21, 12, 22});

  check_error([&] { evaluate_into("tanh", {f32({4}, {1, 2, 3, 4})}, outputs); }, "must be float32[4]");
  check_error([&] { evaluate_into("tanh", outputs, {}); }, "has 1 results");
}

TEST_CASE("strided and column-major inputs give the results of contiguous ones") {
  const Tensor plain = f32({2, 3}, {1, 2, 3, 4, 5, 6});
  const std::vector<float> columns{1, 4, 2, 5, 3, 6};
  const std::vector<float> backwards{6, 0, 5, 0, 4, 0, 3, 0, 2, 0, 1};
  for (const Tensor& x : {Tensor::from_strided(DType::kFloat32, {2, 3}, {1, 2}, columns.data()),
                          Tensor::from_strided(DType::kFloat32, {2, 3}, {-6, -2}, &backwards.back())}) {
    check_equal(op("softmax", {x}), op("softmax", {plain}));
    check_equal(op("matmul", {x, x}, {.ints = {1, 0}}), op("matmul", {plain, plain}, {.ints = {1, 0}}));
  }
}

TEST_CASE("an op is found by any of its names, and an unknown one is refused") {
  check_equal(op("Mul", {f32({}, {2}), f32({}, {3})}), f32({}, {6}));
  check_error([] { evaluate("frobnicate", {}); }, "unsupported op: frobnicate", ErrorKind::kUnsupported);
  check_refused("add", {f32({}, {1})}, {}, "input 1 is missing");
  check_refused("merge", {f32({}, {1})}, {}, "cannot be evaluated by itself");
}

}  // namespace flatrun::test
