#include <utility>

#include "tests/support/gradients.h"

namespace flatrun::test {
namespace {

void check_both(const std::string& name, const Tensors& inputs, const Tensor& for_x, const Tensor& for_y) {
  CAPTURE(name);
  const Tensors gradients = evaluate(name, inputs);
  REQUIRE(gradients.size() == 2);
  check_close(gradients[0], for_x);
  check_close(gradients[1], for_y);
}

}  // namespace

TEST_CASE("binary gradients match central differences under every kind of broadcast") {
  const std::vector<std::pair<Shape, Shape>> shapes{{{2, 3}, {2, 3}}, {{2, 3}, {}},  {{}, {2, 3}}, {{2, 1, 2}, {3, 1}},
                                                    {{3}, {1, 1}},    {{1, 1}, {1}}, {{3}, {2, 3}}};
  Random random(3);
  for (const char* name :
       {"add", "subtract", "reversesubtract", "squaredsubtract", "multiply", "divide", "realdiv", "reversedivide",
        "floordiv", "floormod", "mod", "reversemod", "Pow", "maximum", "minimum", "assign"}) {
    for (const auto& [x, y] : shapes) check_gradients(name, {random.f64(x, 1.1, 3), random.f64(y, 1.1, 3)});
  }
}

TEST_CASE("gradients keep their operands' dtypes, and are zero over an empty result") {
  const auto half = [](const Shape& shape, const std::vector<double>& values) {
    return tensor(DType::kFloat16, shape, values);
  };
  check_both("multiply_bp", {half({2}, {1, 2}), half({}, {3}), half({2}, {1, 10})}, half({2}, {3, 30}), half({}, {21}));
  for (const char* name : {"add_bp", "floormod_bp"}) {
    check_both(name, {f32({0, 2}, {}), f32({2}, {1, 2}), f32({0, 2}, {})}, f32({0, 2}, {}), f32({2}, {0, 0}));
  }
}

TEST_CASE("tied operands share the gradient") {
  for (const char* name : {"maximum", "minimum"}) check_gradients(name, {f64({2, 2}, {1, 2, 3, 2}), f64({2}, {1, 2})});
}

TEST_CASE("Pow_bp gives the exponent of a negative base no gradient") {
  check_both("Pow_bp", {f32({}, {-2}), f32({}, {3}), f32({}, {1})}, f32({}, {12}), f32({}, {0}));
}

TEST_CASE("Pow_bp is the gradient at a base of 0") {
  check_both("Pow_bp", {f64({3}, {0, 0, 0}), f64({3}, {1, 2, 2.5}), f64({3}, {5, 5, 5})}, f64({3}, {5, 0, 0}),
             f64({3}, {0, 0, 0}));
  check_equal(evaluate("Pow_bp", {f64({}, {0}), f64({}, {0}), f64({}, {1})})[0], f64({}, {0}));
}

TEST_CASE("remainders have their gradients for operands of either sign") {
  for (const std::string name : {"floormod", "mod"}) {
    check_gradients(name, {f64({2, 2}, {7, 8, -9, -10}), f64({2}, {4, -3})});
    // 1 / 0.1 rounds to 10, but 0.1 goes into 1 only nine times.
    check_both(name + "_bp", {f64({}, {1}), f64({}, {0.1}), f64({}, {1})}, f64({}, {1}), f64({}, {-9}));
  }
}

TEST_CASE("the gradient must have the shape of the result, and the operands be floats") {
  const Tensor x = f32({2}, {1, 2});
  check_refused("add_bp", {x, x, f32({}, {1})}, {}, "the gradient must have shape [2]");
  check_refused("add_bp", {x, x, f32({2, 1}, {1, 2})}, {}, "the gradient must have shape [2]");
  check_refused("add_bp", {i32({2}, {1, 2}), x, x}, {}, "floating-point");
}

}  // namespace flatrun::test
