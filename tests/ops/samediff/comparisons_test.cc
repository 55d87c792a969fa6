#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

struct Comparison {
  std::string elementwise;
  std::string of_scalars;
  std::vector<double> results;  // for an x below, at and above y, and for NaN
};

const std::vector<Comparison> comparisons{
    {"equals", "eq_scalar", {0, 1, 0, 0}},  {"not_equals", "neq_scalar", {1, 0, 1, 1}},
    {"less", "lt_scalar", {1, 0, 0, 0}},    {"less_equal", "lte_scalar", {1, 1, 0, 0}},
    {"greater", "gt_scalar", {0, 0, 1, 0}}, {"greater_equal", "gte_scalar", {0, 1, 1, 0}},
};

}  // namespace

TEST_CASE("comparisons follow IEEE rules") {
  const std::vector<double> x{1, 2, 3, kNan};
  for (const auto& [elementwise, of_scalars, results] : comparisons) {
    CAPTURE(elementwise);
    check_equal(op(elementwise, {f32({4}, x), f32({1, 1}, {2})}), bools({4}, results));
    for (std::size_t i = 0; i < x.size(); ++i) {
      check_equal(op(of_scalars, {f32({2}, {x[i], 9}), i32({1, 1}, {2})}), bools({}, {results[i]}));
    }
  }
}

TEST_CASE("comparisons broadcast in every dtype") {
  for (const DType dtype : numeric_dtypes()) {
    check_equal(op("less", {tensor(dtype, {2, 1}, {0, 1}), tensor(dtype, {2}, {0, 1})}), bools({2, 2}, {0, 1, 0, 0}));
  }
}

TEST_CASE("operands of different dtypes are compared by value") {
  check_equal(op("less", {i32({}, {1}), f32({}, {1.5})}), bools({}, {1}));
  check_equal(op("greater", {tensor(DType::kUInt8, {}, {3}), i32({}, {-1})}), bools({}, {1}));
}

TEST_CASE("only eq_scalar sees a difference that float32 cannot hold") {
  const std::vector<Tensor> close{f64({}, {1}), f64({}, {1 + 1e-12})};
  check_equal(op("eq_scalar", close), bools({}, {0}));
  check_equal(op("neq_scalar", close), bools({}, {0}));
}

TEST_CASE("a scalar comparison needs an element") {
  check_refused("lt_scalar", {f32({0}, {}), f32({}, {1})}, {}, "must not be empty");
}

TEST_CASE("compare_and_bitpack gives a byte for each element") {
  const Tensor x = f32({2, 2}, {1, 2, 3, 4});
  check_equal(op("compare_and_bitpack", {x, f32({2}, {1, 0})}), tensor(DType::kUInt8, {2, 2}, {0, 1, 1, 1}));
  check_refused("compare_and_bitpack", {f32({2}, {1, 0}), x}, {}, "does not broadcast");
}

TEST_CASE("the order predicates compare neighbours in row-major order") {
  const auto holds = [](const std::string& name, const Tensor& x) {
    return numbers(op(name, {x})) == std::vector<double>{1};
  };
  CHECK(holds("is_non_decreasing", i32({2, 2}, {1, 2, 2, 3})));
  CHECK_FALSE(holds("is_strictly_increasing", i32({2, 2}, {1, 2, 2, 3})));
  CHECK_FALSE(holds("is_non_decreasing", i32({2, 2}, {1, 3, 2, 4})));
  CHECK(holds("is_strictly_increasing", f32({3}, {1, kNan, 0})));
  check_equal(op("is_strictly_increasing", {f32({0}, {})}), bools({}, {1}));
}

TEST_CASE("is_numeric_tensor is false for bools and strings") {
  check_equal(op("is_numeric_tensor", {i32({0}, {})}), bools({}, {1}));
  check_equal(op("is_numeric_tensor", {bools({}, {1})}), bools({}, {0}));
  check_equal(op("is_numeric_tensor", {Tensor(DType::kString, {1})}), bools({}, {0}));
}

}  // namespace flatrun::test
