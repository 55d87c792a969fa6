#include <algorithm>
#include <cmath>
#include <numbers>

#include "tests/support/gradients.h"
#include "tests/support/legacy.h"

namespace flatrun::test {
namespace {

using enum graph::OpFamily;
using std::abs, std::exp, std::pow, std::sqrt, std::tanh;

struct Row {
  Int number;
  std::string name;
  double (*formula)(double x);
  std::vector<double> parameters;
};

const std::vector<double> samples{-4, -2.5, -1, -0.5, 0, 0.3, 1, 1.5, 2.5, 6};

// Finds each op by its number alone, and by its name beside a wrong number.
void check_rows(graph::OpFamily family, const std::vector<Row>& rows, const std::vector<double>& inputs = samples) {
  const Shape shape{std::ssize(inputs)};
  for (const auto& [number, name, formula, parameters] : rows) {
    CAPTURE(number, name);
    std::vector<double> values(inputs.size());
    std::ranges::transform(inputs, values.begin(), formula);
    const auto expected = [&](DType dtype) {
      return tensor(family == kTransformBool ? DType::kBool : dtype, shape, values);
    };
    check_close(legacy_op({.family = family, .number = number, .floats = parameters}, {f64(shape, inputs)}),
                expected(DType::kFloat64), 1e-7);
    if (name.empty()) continue;
    check_close(legacy_op({.op = name, .family = family, .number = 99, .floats = parameters}, {f32(shape, inputs)}),
                expected(DType::kFloat32));
  }
}

double logistic(double x) { return 1 / (1 + exp(-x)); }
double sign(double x) { return (x > 0) - (x < 0); }
double rational(double u) { return 1 + abs(u) + u * u + 1.41645 * pow(u, 4); }

constexpr double kLambda = 1.0507009873554805;
constexpr double kAlpha = 1.6732632423543772;

}  // namespace

TEST_CASE("float transforms follow their formulas, and make floats of integers") {
  check_rows(kTransformFloat,
             {{1, "sqrt", [](double x) { return sqrt(x); }}, {3, "rsqrt", [](double x) { return 1 / sqrt(x); }}});
  check_close(legacy_op({.family = kTransformFloat, .number = 3}, {i32({1}, {4})}), f32({1}, {0.5}));
}

TEST_CASE("same-dtype transforms follow their formulas") {
  check_rows(kTransformSame, {
                                 {0, "abs", [](double x) { return abs(x); }},
                                 {1, "sign", sign},
                                 {2, "", [](double) { return 1.0; }},
                                 {3, "neg", [](double x) { return -x; }},
                                 {4, "round", [](double x) { return std::round(x); }},
                                 {5, "timesoneminus", [](double x) { return x * (1 - x); }},
                                 {6, "cube", [](double x) { return x * x * x; }},
                                 {7, "oneminus", [](double x) { return 1 - x; }},
                                 {11, "Reciprocal", [](double x) { return 1 / x; }},
                                 {12, "square", [](double x) { return x * x; }},
                                 {13, "cas", [](double x) { return x > 1 ? 9 : x; }, {1, 9, 0, 3}},
                                 {15, "", [](double x) { return x; }},
                                 {17, "ceil", [](double x) { return std::ceil(x); }},
                                 {18, "floor", [](double x) { return std::floor(x); }},
                                 {19, "", [](double x) { return std::clamp(x, -1.0, 2.0); }, {-1, 2}},
                                 {21, "", [](double x) { return x; }},
                             });
  check_equal(legacy_op({.family = kTransformSame, .number = 0}, {i64({2}, {-3, 4})}), i64({2}, {3, 4}));
}

TEST_CASE("bool transforms follow their formulas") {
  const std::vector<Row> rows{
      {1, "isinf", [](double x) -> double { return std::isinf(x); }},
      {2, "isnan", [](double x) -> double { return std::isnan(x); }},
      {3, "isfinite", [](double x) -> double { return std::isfinite(x); }},
      {4, "", [](double x) -> double { return !std::isfinite(x); }},
      {6, "", [](double x) -> double { return x > 0; }},
      {7, "bool_not", [](double x) -> double { return x == 0; }},
      {8, "", [](double x) -> double { return x < 0; }},
  };
  check_rows(kTransformBool, rows, {-kInf, -1, 0, 1, kInf, kNan});
  check_equal(legacy_op({.family = kTransformBool, .number = 7}, {bools({2}, {0, 1})}), bools({2}, {1, 0}));
}

TEST_CASE("each condition mode makes its own test") {
  const Tensor x = f32({8}, {-3, -2, 1, 2, 2.25, 3, kInf, kNan});
  const std::vector<std::string> matches_by_mode{"00011000", "11100110", "11100000", "00001110", "11110000", "00011110",
                                                 "00100000", "10001110", "00000010", "00000001", "00010000", "11101111",
                                                 "11011110", "01110000", "11111100", "00000011"};
  const auto condition = [](double compare, double mode) {
    return graph::Node{.op = "match_condition_transform", .family = kTransformBool, .floats = {compare, 0.25, mode}};
  };
  for (int mode = 0; mode < std::ssize(matches_by_mode); ++mode) {
    std::string matches;
    for (const double match : numbers(legacy_op(condition(2, mode), {x}))) matches += match != 0 ? '1' : '0';
    CAPTURE(mode);
    CHECK(matches == matches_by_mode[mode]);
  }
  check_equal(legacy_op(condition(1.5, 2), {i32({2}, {1, 2})}), bools({2}, {1, 0}));
  for (const double mode : {-1.0, 2.5, 16.0, kNan}) {
    check_error([&] { legacy_op(condition(2, mode), {x}); }, "the condition mode must be 0 to 15");
  }
}

TEST_CASE("strict transforms follow their formulas") {
  const std::vector<Row> rows{
      {2, "", [](double x) { return 2 * tanh(3 * x); }, {2, 3}},
      {3, "", [](double x) { return 2 * x + 3; }, {2, 3}},
      {19, "stabilize", [](double x) { return std::clamp(2 * x, -3.79297773665, 3.79297773665) / 2; }, {2}},
      {20, "", [](double x) { return x > 0 ? x : 6.103515625e-5; }},
      {22, "cos", [](double x) { return std::cos(x); }},
      {23, "exp", [](double x) { return exp(x); }},
      {24, "log", [](double x) { return std::log(x); }},
      {25, "setrange", [](double x) { return x >= -1 && x <= 2 ? x : std::floor(3 * x) - 1; }, {-1, 2}},
      {25, "setrange", [](double x) { return x >= 0 && x <= 1 ? x : std::floor(logistic(x)); }, {0, 1}},
      {26, "sigmoid", logistic},
      {27, "sin", [](double x) { return std::sin(x); }},
      {28, "softplus", [](double x) { return std::log(1 + exp(x)); }},
      {29, "tanh", [](double x) { return tanh(x); }},
      {30, "acos", [](double x) { return std::acos(x); }},
      {31, "asin", [](double x) { return std::asin(x); }},
      {32, "atan", [](double x) { return std::atan(x); }},
      {33, "hardtanh", [](double x) { return std::clamp(x, -1.0, 1.0); }},
      {34, "softsign", [](double x) { return x / (1 + abs(x)); }},
      {36, "hard_sigmoid", [](double x) { return std::clamp(0.2 * x + 0.5, 0.0, 1.0); }},
      {37, "rational_tanh", [](double x) { return 1.7159 * sign(x) * (1 - 1 / rational(2 * x / 3)); }},
      {38, "rectified_tanh", [](double x) { return std::max(0.0, tanh(x)); }},
      {39, "sinh", [](double x) { return std::sinh(x); }},
      {40, "cosh", [](double x) { return std::cosh(x); }},
      {41, "tan", [](double x) { return std::tan(x); }},
      {42, "selu", [](double x) { return x > 0 ? kLambda * x : kLambda * kAlpha * (exp(x) - 1); }},
      {43, "swish", [](double x) { return x * logistic(x); }},
      {44, "log1p", [](double x) { return std::log(1 + x); }},
      {45, "erf", [](double x) { return std::erf(x); }},
      {46, "acosh", [](double x) { return std::acosh(x); }},
      {47, "asinh", [](double x) { return std::asinh(x); }},
      {48, "rint", [](double x) { return std::rint(x); }},
      {49, "logsigmoid", [](double x) { return std::log(logistic(x)); }},
      {50, "erfc", [](double x) { return 1 - std::erf(x); }},
      {51, "expm1", [](double x) { return exp(x) - 1; }},
      {52, "atanh", [](double x) { return std::atanh(x); }},
      {53, "gelu", [](double x) { return x * logistic(1.702 * x); }},
      {55, "precise_gelu",
       [](double x) { return x / 2 * (1 + tanh(sqrt(2 / std::numbers::pi) * (x + pow(0.044715 * x, 3)))); }},
      {57, "mish", [](double x) { return x * tanh(std::log(1 + exp(x))); }},
  };
  check_rows(kTransformStrict, rows);
}

TEST_CASE("derivative transforms follow their formulas") {
  const auto rational_slope = [](double x) {
    const double u = 2 * x / 3;
    return 1.7159 * 2 / 3 * (1 + sign(u) * (2 * u + 4 * 1.41645 * pow(u, 3))) / pow(rational(u), 2);
  };
  const auto gelu_slope = [](double x) {
    const double e = exp(1.702 * x);
    return e * (1 + e + 1.702 * x) / pow(1 + e, 2);
  };
  const auto precise_gelu_slope = [](double x) {
    const auto at = [](double v) {
      return v / 2 * (1 + tanh(sqrt(2 / std::numbers::pi) * (v + pow(0.044715 * v, 3))));
    };
    return (at(x + 1e-5) - at(x - 1e-5)) / 2e-5;
  };
  const auto mish_slope = [](double x) {
    const double e = exp(x);
    return e * (4 * (x + 1) + 4 * e * e + e * e * e + e * (4 * x + 6)) / pow(2 * e + e * e + 2, 2);
  };
  const std::vector<Row> rows{
      {4, "_tanhderivative", [](double x) { return 1 - pow(tanh(x), 2); }},
      {5, "hardtanhderivative", [](double x) { return abs(x) <= 1 ? 1.0 : 0; }},
      {6, "_sigmoidderivative", [](double x) { return logistic(x) * (1 - logistic(x)); }},
      {7, "softsignderivative", [](double x) { return pow(1 + abs(x), -2); }},
      {8, "tanderivative", [](double x) { return pow(std::cos(x), -2); }},
      {9, "seluderivative", [](double x) { return x > 0 ? kLambda : kLambda * kAlpha * exp(x); }},
      {10, "hard_sigmoidderivative", [](double x) { return abs(x) <= 2.5 ? 0.2 : 0; }},
      {11, "rational_tanh_derivative", rational_slope},
      {12, "rectified_tanh_derivative", [](double x) { return x > 0 ? 1 - pow(tanh(x), 2) : 0; }},
      {13, "_swishderivative", [](double x) { return exp(x) * (x + exp(x) + 1) / pow(exp(x) + 1, 2); }},
      {14, "", [](double x) { return 1 / (sqrt(x - 1) * sqrt(x + 1)); }},
      {15, "", [](double x) { return 1 / std::hypot(x, 1); }},
      {16, "", [](double x) { return std::cosh(x); }},
      {17, "", [](double x) { return 1 / (exp(x) + 1); }},
      {18, "", [](double x) { return x * (1 - x); }},
      {21, "cubederivative", [](double x) { return 3 * x * x; }},
      {54, "_geluderivative", gelu_slope},
      {56, "_precise_geluderivative", precise_gelu_slope},
      {58, "_mishderivative", mish_slope},
  };
  check_rows(kTransformStrict, rows);
}

TEST_CASE("each derivative transform is the slope of its transform") {
  const std::vector<std::pair<Int, Int>> pairs{{29, 4},  {33, 5},  {26, 6},  {34, 7},  {41, 8},  {42, 9},
                                               {36, 10}, {37, 11}, {38, 12}, {43, 13}, {47, 15}, {39, 16},
                                               {49, 17}, {53, 54}, {55, 56}, {57, 58}};
  const auto apply = [](Int number, const Tensor& x) {
    return legacy_op({.family = kTransformStrict, .number = number}, {x});
  };
  for (const auto& pair : pairs) {
    CAPTURE(pair.second);
    check_gradients(
        [&](const Tensors& x) { return Tensors{apply(pair.first, x[0])}; },
        [&](const Tensors& x, const Tensors& g) { return evaluate("multiply", {g[0], apply(pair.second, x[0])}); },
        {f64({4}, {-2.8, -0.6, 0.3, 2.2})});
  }
}

TEST_CASE("derivatives do not overflow for large inputs") {
  for (const Int number : {13, 54, 58}) {
    check_close(legacy_op({.family = kTransformStrict, .number = number}, {f32({2}, {-200, 200})}), f32({2}, {0, 1}));
  }
}

TEST_CASE("strict transforms refuse integers") {
  check_error([] { legacy_op({.family = kTransformStrict, .number = 23}, {i32({}, {1})}); }, "floating-point");
}

TEST_CASE("the numbers that beta4 used for softmax and ELU keep that meaning") {
  const auto old = [](Int number, const Tensor& x) {
    return legacy_op({.op = "old", .family = kTransformStrict, .number = number}, {x});
  };
  const Tensor logits = f64({1, 2}, {0, std::log(3)});
  check_close(old(0, logits), f64({1, 2}, {0.25, 0.75}));
  check_close(old(1, logits), f64({1, 2}, {0.1875, 0.1875}));
  check_close(old(2, logits), f64({1, 2}, {std::log(0.25), std::log(0.75)}));
  check_close(old(3, f64({2}, {-1, 2})), f64({2}, {exp(-1), 1}));
  check_close(old(35, f64({2}, {-1, 2})), f64({2}, {exp(-1) - 1, 2}));
}

TEST_CASE("the other numbers that were retired are refused") {
  for (const auto& [family, number] : {std::pair(kTransformFloat, 0),
                                       {kTransformFloat, 2},
                                       {kTransformAny, 1},
                                       {kTransformSame, 8},
                                       {kTransformSame, 9},
                                       {kTransformSame, 20}}) {
    check_error([&] { legacy_op({.family = family, .number = number}, {f32({}, {1})}); }, "unsupported op",
                ErrorKind::kUnsupported);
  }
}

TEST_CASE("old_assign converts to the declared dtype") {
  check_equal(legacy_op({.op = "old_assign", .family = kTransformAny}, {f32({1}, {2.5})}, DType::kInt32),
              i32({1}, {2}));
}

TEST_CASE("a name that is not known is not overruled by the number") {
  check_error([] { legacy_op({.op = "other", .family = kTransformSame, .number = 3}, {f32({}, {1})}); },
              "unsupported op", ErrorKind::kUnsupported);
}

}  // namespace flatrun::test
