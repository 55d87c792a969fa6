#include <cmath>

#include "tests/support/gradients.h"

namespace flatrun::test {

TEST_CASE("activations follow their formulas in every float dtype") {
  struct Row {
    std::string name;
    std::vector<double> arguments;
    std::vector<double> expected;
  };
  const std::vector<double> x{-3, -0.5, 0, 2, 7};
  const std::vector<Row> rows{
      {"relu", {}, {0, 0, 0, 2, 7}},
      {"relu", {1}, {1, 1, 1, 2, 7}},
      {"relu6", {-1}, {-1, -0.5, 0, 2, 6}},
      {"thresholdedrelu", {2}, {0, 0, 0, 0, 7}},
      {"lrelu", {}, {-0.03, -0.005, 0, 2, 7}},
      {"lrelu", {2}, {-6, -1, 0, 2, 7}},
      {"elu", {2}, {2 * std::expm1(-3), 2 * std::expm1(-0.5), 0, 2, 7}},
      {"selu", {}, {1.7580993 * std::expm1(-3), 1.7580993 * std::expm1(-0.5), 0, 2.101402, 7.354907}},
      {"hardsigmoid", {}, {0, 0.4, 0.5, 0.9, 1}},
      {"hardtanh", {}, {-1, -0.5, 0, 1, 1}},
      {"rectifiedtanh", {}, {0, 0, 0, std::tanh(2), std::tanh(7)}},
      {"softsign", {}, {-0.75, -1.0 / 3, 0, 2.0 / 3, 0.875}},
      {"cube", {}, {-27, -0.125, 0, 8, 343}},
  };
  for (const DType dtype : {DType::kFloat16, DType::kBFloat16, DType::kFloat32, DType::kFloat64}) {
    const double tolerance = dtype == DType::kFloat16 || dtype == DType::kBFloat16 ? 1e-2 : 1e-6;
    for (const auto& [name, arguments, expected] : rows) {
      CAPTURE(name);
      check_close(op(name, {tensor(dtype, {5}, x)}, {.floats = arguments}), tensor(dtype, {5}, expected), tolerance);
      check_equal(op(name, {tensor(dtype, {0, 2}, {})}), tensor(dtype, {0, 2}, {}));
    }
  }
}

TEST_CASE("rationaltanh is odd and follows its formula") {
  const double at_one_and_a_half = 1.7159 * (1 - 1 / 4.41645);
  check_close(op("rationaltanh", {f64({3}, {-1.5, 0, 1.5})}), f64({3}, {-at_one_and_a_half, 0, at_one_and_a_half}));
}

TEST_CASE("only relu, relu6 and cube take integers") {
  const Tensor x = i32({3}, {-2, 3, 9});
  check_equal(op("relu", {x}), i32({3}, {0, 3, 9}));
  check_equal(op("relu6", {x}), i32({3}, {0, 3, 6}));
  check_equal(op("cube", {x}), i32({3}, {-8, 27, 729}));
  for (const char* name : {"sigmoid", "elu", "lrelu", "selu", "crelu"}) check_refused(name, {x}, {}, "floating-point");
}

TEST_CASE("softplus and log_softmax survive large inputs") {
  const Tensor x = f32({2}, {-1000, 1000});
  check_close(op("softplus", {x}), f32({2}, {0, 1000}));
  check_close(op("softplus_bp", {x, f32({2}, {3, 3})}), f32({2}, {0, 3}));
  check_close(op("log_softmax", {x}), f32({2}, {-2000, 0}));
}

TEST_CASE("activation gradients match central differences") {
  const Tensor x = f64({2, 4}, {-3, -1.7, -0.6, -0.2, 0.3, 0.9, 2.2, 6.5});
  for (const char* name : {"identity", "relu", "relu6", "thresholdedrelu", "lrelu", "crelu", "elu", "selu", "sigmoid",
                           "hardsigmoid", "tanh", "hardtanh", "rationaltanh", "rectifiedtanh", "softplus", "softsign",
                           "cube", "softmax", "log_softmax"}) {
    check_gradients(name, {x});
  }
  for (const char* name : {"relu", "relu6", "thresholdedrelu", "lrelu", "elu"}) {
    check_gradients(name, {x}, {.floats = {0.5}});
  }
  for (const char* name : {"softmax", "log_softmax"}) check_gradients(name, {x}, {.ints = {0}});
}

TEST_CASE("gradients at kinks take the side that SameDiff does") {
  const Tensor ones = f32({2}, {1, 1});
  check_equal(op("relu_bp", {f32({2}, {0, 1}), ones}), f32({2}, {0, 1}));
  check_equal(op("lrelu_bp", {f32({2}, {0, 1}), ones}), ones);
  check_equal(op("hardtanh_bp", {f32({2}, {-1, 1}), ones}), ones);
  check_close(op("hardsigmoid_bp", {f32({2}, {-2.5, 2.5}), ones}), f32({2}, {0.2, 0.2}));
  check_close(op("selu_bp", {f32({2}, {0, 1}), ones}), f32({2}, {1.7580993, 1.050701}));
}

TEST_CASE("a gradient must have the shape of the result") {
  const Tensor x = f32({2}, {1, 2});
  check_refused("tanh_bp", {x, f32({1}, {1})}, {}, "the gradient must have shape [2]");
  check_refused("crelu_bp", {x, x}, {}, "the gradient must have shape [4]");
}

TEST_CASE("crelu joins the positive and negative parts along the last axis") {
  check_equal(op("crelu", {f32({2, 2}, {1, -2, -3, 4})}), f32({2, 4}, {1, 0, 0, 2, 0, 4, 3, 0}));
  check_refused("crelu", {f32({}, {1})}, {}, "axis");
}

TEST_CASE("prelu shares slopes along the named axes, where 0 is the last") {
  const Tensor x = f32({1, 2, 2}, {-1, -1, -1, 5});
  const Tensor slopes = f32({2}, {2, 3});
  check_equal(op("prelu", {x, slopes}, {.ints = {1}}), f32({1, 2, 2}, {-2, -3, -2, 5}));
  check_equal(op("prelu", {x, slopes}, {.ints = {0}}), f32({1, 2, 2}, {-2, -2, -3, 5}));
  check_refused("prelu", {x, slopes}, {}, "alpha must have as many elements");
  check_refused("prelu", {x, slopes}, {.ints = {-2}}, "out of range");
  check_refused("prelu", {slopes, slopes}, {}, "rank 2 or more");
}

TEST_CASE("prelu_bp sums the slopes' gradient over the batch and shared axes") {
  Random random(2);
  check_gradients("prelu", {random.f64({2, 3, 2}), random.f64({6})});
  check_gradients("prelu", {random.f64({2, 3, 2}), random.f64({1, 3})}, {.ints = {2}});
}

TEST_CASE("identities pass any dtype through") {
  const Tensor flags = bools({2}, {1, 0});
  check_equal(op("stop_gradient", {flags}), flags);
  const Tensors both = evaluate("identity_n", {flags, i64({}, {7})});
  REQUIRE(both.size() == 2);
  check_equal(both[0], flags);
  check_equal(both[1], i64({}, {7}));
}

}  // namespace flatrun::test
