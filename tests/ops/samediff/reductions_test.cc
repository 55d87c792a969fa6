#include <cmath>
#include <numbers>
#include <utility>

#include "tests/support/gradients.h"

namespace flatrun::test {

TEST_CASE("reductions follow their formulas") {
  const Tensor x = f64({2, 2}, {3, -4, 1, 1});
  const std::vector<std::pair<std::string, std::vector<double>>> rows{
      {"reduce_sum", {-1, 2}},
      {"reduce_prod", {-12, 1}},
      {"reduce_max", {3, 1}},
      {"reduce_min", {-4, 1}},
      {"reduce_mean", {-0.5, 1}},
      {"reduce_norm1", {7, 2}},
      {"reduce_norm2", {5, std::numbers::sqrt2}},
      {"reduce_sqnorm", {25, 2}},
      {"reduce_norm_max", {4, 1}},
      {"reduce_variance", {12.25, 0}},
      {"reduce_stdev", {3.5, 0}},
      {"reduce_logsumexp", {std::log(std::exp(3) + std::exp(-4)), 1 + std::numbers::ln2}},
  };
  for (const auto& [name, expected] : rows) {
    CAPTURE(name);
    check_close(op(name, {x}, {.ints = {-1}}), f64({2}, expected));
    check_close(op(name, {x, i32({}, {1})}, {.ints = {0}, .floats = {1}}), f64({2, 1}, expected));
    check_close(op(name, {x.to(DType::kFloat16)}, {.ints = {1}}), tensor(DType::kFloat16, {2}, expected), 1e-3);
    check_refused(name, {x}, {.ints = {2}}, "axis");
  }
}

TEST_CASE("naming no axes reduces all of them") {
  const Tensor x = counting(DType::kInt32, {2, 3});
  check_equal(op("reduce_sum", {x}), i32({}, {15}));
  check_equal(op("reduce_sum", {x, i32({0}, {})}), i32({}, {15}));
  check_equal(op("reduce_sum", {x}, {.bools = {true}}), i32({1, 1}, {15}));
  check_equal(op("reduce_sum", {i32({2}, {1, 2})}, {.bools = {true}}), i32({}, {3}));
}

TEST_CASE("bool flags win over float flags") {
  const Tensor x = f32({1, 2}, {1, 3});
  check_equal(op("reduce_variance", {x}, {.floats = {1, 1}}), f32({1, 1}, {2}));
  check_equal(op("reduce_variance", {x}, {.floats = {1, 1}, .bools = {false}}), f32({}, {1}));
  check_equal(op("reduce_logsumexp", {f32({1, 1}, {2})}, {.bools = {true}}), f32({}, {2}));
}

TEST_CASE("the mean of integers is float32") { check_equal(op("reduce_mean", {i32({2}, {1, 2})}), f32({}, {1.5})); }

TEST_CASE("one element has variance 0, corrected or not") {
  check_equal(op("reduce_variance", {f32({1}, {5})}, {.bools = {false, true}}), f32({}, {0}));
}

TEST_CASE("an empty group reduces to the neutral value") {
  const std::vector<std::pair<std::string, double>> rows{{"reduce_sum", 0},      {"reduce_prod", 1},
                                                         {"reduce_max", -kInf},  {"reduce_min", kInf},
                                                         {"reduce_norm_max", 0}, {"reduce_mean", kNan}};
  for (const auto& [name, neutral] : rows) {
    CAPTURE(name);
    check_equal(op(name, {f32({1, 0}, {})}, {.ints = {1}}), f32({1}, {neutral}));
    check_equal(op(name, {f32({1, 0}, {})}), f32({}, {neutral}));
  }
}

TEST_CASE("reduce_logsumexp shifts each group by its own maximum") {
  check_close(op("reduce_logsumexp", {f32({2, 1}, {1000, -1000})}, {.ints = {1}}), f32({2}, {1000, -1000}));
}

TEST_CASE("the gradients of reductions match central differences") {
  const Tensor x = Random(4).f64({2, 3, 2});
  for (const std::string name :
       {"sum", "mean", "prod", "max", "min", "norm1", "norm2", "sqnorm", "norm_max", "variance", "stdev"}) {
    check_gradients("reduce_" + name, {x});
    check_gradients("reduce_" + name, {x}, {.ints = {-1, 0}, .bools = {false, true}});
    check_gradients("reduce_" + name, {x}, {.ints = {1}, .floats = {1, 0}});
  }
  check_refused("reduce_stdev_bp", {x, x}, {.ints = {0, 2}}, "the gradient must have shape [3]");
}

TEST_CASE("reduce_prod_bp is right at zeros, and where the product is out of range") {
  for (const int axis : {0, 1})
    check_gradients("reduce_prod", {f64({3, 3}, {2, 3, 4, 2, 0, 4, 0, 3, 0})}, {.ints = {axis}});
  check_equal(
      op("reduce_prod_bp", {f32({2, 2}, {0x1p100, 0x1p90, 0x1p-100, 0x1p-90}), f32({2}, {1, 1})}, {.ints = {1}}),
      f32({2, 2}, {0x1p90, 0x1p100, 0x1p-90, 0x1p-100}));
}

TEST_CASE("a norm of zeros and a deviation of equal numbers have the gradient 0") {
  for (const char* name : {"reduce_norm1", "reduce_norm2", "reduce_norm_max"}) {
    check_gradients(name, {f64({2, 2}, {0, 0, 3, 0})}, {.ints = {1}});
  }
  check_gradients("reduce_stdev", {f64({2, 3}, {0.1, 0.1, 0.1, 1, 2, 4})}, {.ints = {1}});
  check_gradients("reduce_stdev", {f64({2, 1}, {5, 6})}, {.ints = {1}, .bools = {false, true}});
}

TEST_CASE("the first of tied extremes takes the whole gradient") {
  const Tensors inputs{f32({2, 3}, {-3, 3, 3, 1, 1, 2}), f32({2}, {5, 7}), i32({}, {1})};
  check_equal(op("reduce_max_bp", inputs), f32({2, 3}, {0, 5, 0, 0, 0, 7}));
  check_equal(op("reduce_min_bp", inputs), f32({2, 3}, {5, 0, 0, 7, 0, 0}));
  check_equal(op("reduce_norm_max_bp", inputs), f32({2, 3}, {-5, 0, 0, 0, 0, 7}));
  check_equal(op("reduce_max_bp", {f32({0}, {}), f32({}, {1})}), f32({0}, {}));
}

TEST_CASE("reduce_dot_bp is the gradient of a sum of products") {
  const OpArguments axes{.ints = {0, 2}};
  check_gradients(
      [&](const Tensors& xy) { return evaluate("reduce_sum", {op("multiply", xy)}, axes); },
      [&](const Tensors& xy, const Tensors& g) { return evaluate("reduce_dot_bp", {xy[0], xy[1], g[0]}, axes); },
      {Random(5).f64({2, 3, 2}), Random(6).f64({2, 3, 2})});
}

TEST_CASE("norm has numbered modes, and takes any other as an exponent") {
  const Tensor x = f64({1, 2}, {3, -4});
  const auto norm = [&](double mode) { return op("norm", {x}, {.ints = {1}, .floats = {mode}}); };
  check_close(norm(1), f64({1}, {5}));
  check_close(norm(2), f64({1}, {7}));
  check_close(norm(3), f64({1}, {5}));
  check_close(norm(4), f64({1}, {4}));
  check_close(norm(5), f64({1}, {std::pow(243 + 1024, 0.2)}));
  check_close(norm(1000), f64({1}, {4}));
  check_close(op("norm", {x}, {.floats = {0}}), f32({}, {5}));
  check_refused("norm", {x}, {.ints = {1}, .floats = {0}}, "two axes");
  check_refused("norm", {x}, {.floats = {-1}}, "must be positive");
}

TEST_CASE("argmax and its kin give the first row-major position within the axes") {
  const Tensor x = i32({2, 2, 2}, {-1, 5, 7, 7, 5, -9, 0, -1});
  check_equal(op("argmax", {x}, {.ints = {2, 0}}), i64({2}, {1, 0}));
  check_equal(op("argmin", {x}, {.ints = {0, 2}, .bools = {true}}), i64({1, 2, 1}, {3, 3}));
  check_equal(op("argamax", {x}, {.bools = {true}}), i64({}, {5}));
  check_equal(op("argamin", {x}, {.ints = {2147483647}, .dtypes = {DType::kInt32}}), i32({}, {6}));
  check_equal(op("argmax", {f32({}, {3})}), i64({}, {0}));
}

TEST_CASE("argmax needs something to choose from, and an integer dtype") {
  check_equal(op("argmax", {f32({0, 2}, {})}, {.ints = {1}}), i64({0}, {}));
  check_refused("argmax", {f32({0, 2}, {})}, {.ints = {0}}, "empty");
  check_refused("argmax", {f32({1}, {1})}, {.dtypes = {DType::kFloat32}}, "integer dtype");
}

}  // namespace flatrun::test
