#include "tests/support/tensors.h"

namespace flatrun::test {

TEST_CASE("moments takes its axes from the arguments, or else from an input") {
  const Tensor x = f32({2, 2}, {1, 3, 5, 11});
  const std::vector<Tensor> rows = evaluate("moments", {x, i32({1}, {0})}, {.ints = {-1}});
  check_equal(rows.at(0), f32({2}, {2, 8}));
  check_equal(rows.at(1), f32({2}, {1, 9}));
  check_equal(evaluate("moments", {x, i32({1}, {0})}, {.floats = {1}})[1], f32({1, 2}, {4, 16}));
  check_equal(evaluate("moments", {x.to(DType::kInt32)})[1], f32({}, {14}));
  check_refused("moments", {x}, {.ints = {2}}, "axis 2");
}

TEST_CASE("the variance survives a large mean, and squares beyond float16") {
  check_equal(evaluate("moments", {f32({2}, {1e6 - 1, 1e6 + 1})})[1], f32({}, {1}));
  const Tensor halves = tensor(DType::kFloat16, {4}, {0, 0, 0, 512});
  check_equal(evaluate("moments", {halves})[1], tensor(DType::kFloat16, {}, {49152}));
}

TEST_CASE("sufficient_statistics keeps the dtype, and passes a shift on without applying it") {
  const std::vector inputs{i32({2, 2}, {1, 2, 3, 4}), i64({1}, {-2})};
  CHECK(evaluate("sufficient_statistics", inputs).size() == 3);
  const std::vector<Tensor> results = evaluate("sufficient_statistics", inputs, {.floats = {7}});
  check_equal(results.at(0), i32({}, {2}));
  check_equal(results.at(1), i32({2}, {4, 6}));
  check_equal(results.at(2), i32({2}, {10, 20}));
  check_equal(results.at(3), i32({}, {7}));
}

TEST_CASE("normalize_moments shifts the mean alone") {
  const Tensor sums = f32({2}, {4, 6});
  const std::vector<Tensor> results =
      evaluate("normalize_moments", {i32({}, {2}), sums, f32({2}, {10, 26})}, {.floats = {10}});
  check_equal(results.at(0), f32({2}, {12, 13}));
  check_equal(results.at(1), f32({2}, {1, 4}));
  check_refused("normalize_moments", {sums, sums, sums}, {.floats = {0}}, "one number");
  check_refused("normalize_moments", {f32({}, {2}), sums, f32({1}, {1})}, {.floats = {0}}, "the shape of the sums");
}

TEST_CASE("zero_fraction is a float64 for every dtype, and NaN for no elements") {
  for (const DType dtype : numeric_dtypes()) {
    check_equal(op("zero_fraction", {tensor(dtype, {2, 2}, {0, 1, 1, 1})}), f64({}, {0.25}));
  }
  check_equal(op("zero_fraction", {f32({0}, {})}), f64({}, {kNan}));
}

TEST_CASE("percentile picks the lower, the higher or the nearest element") {
  const Tensor x = i32({5}, {30, 10, 50, 20, 40});
  const auto at = [&](double percent, double method) { return op("percentile", {x}, {.floats = {percent, method}}); };
  check_equal(at(45, 0), i32({}, {20}));
  check_equal(at(30, 1), i32({}, {30}));
  check_equal(at(45, 2), i32({}, {30}));
  check_equal(at(37.5, 2), i32({}, {20}));
  check_equal(at(0, 1), i32({}, {10}));
  check_equal(at(100, 0), i32({}, {50}));
  check_equal(op("percentile", {counting(DType::kFloat16, {3, 2})}, {.ints = {-2}, .floats = {50, 2, 1}}),
              tensor(DType::kFloat16, {1, 2}, {2, 3}));
  check_refused("percentile", {x}, {.floats = {kNan}}, "must be 0 to 100");
  check_refused("percentile", {x}, {.floats = {5, 3}}, "must be 0, 1 or 2");
  check_refused("percentile", {f32({0}, {})}, {.floats = {5}}, "an empty axis");
}

}  // namespace flatrun::test
