// The SIMD kernels against the plain ones, on every instruction set that this machine has.
#include <array>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include "tests/support/cpu.h"
#include "tests/support/programs.h"

namespace flatrun::test {
namespace {

using namespace ops;

const std::vector<double> extremes{0,  -0.0, 1e-30, -1e-30, 1e-6, 0.49, 0.51, 5,     -5,   20,    -20,
                                   88, -88,  89,    -104,   1e4,  -1e4, 1e30, -1e30, kInf, -kInf, kNan};

Outcome check_primitive(const Primitive& primitive, const std::vector<Tensor>& inputs, double tolerance = 2e-6) {
  return check_against_plain([&](const Values& x) { return Values{emit(primitive, x)}; }, inputs, SIZE_MAX, tolerance);
}

}  // namespace

TEST_CASE("unary kernels agree with the formulas, extremes included") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  Random random(1);
  int tuned = 0;
  for (int code = 1; code <= static_cast<int>(UnaryOp::kSoftsign); ++code) {
    const Unary function{static_cast<UnaryOp>(code), 0.25, 0.75};
    CAPTURE(name_of(function.op));
    check_primitive(function, {f32({std::ssize(extremes)}, extremes)});
    tuned += check_primitive(function, {random.tensor(DType::kFloat32, {random.integer(1, 700)}, -8, 8)}).count("simd");
  }
  CHECK(tuned >= 19);
}

TEST_CASE("sigmoid, GELU and their kin are accurate across their range") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  const Tensor x = Random(6).tensor(DType::kFloat32, {50'000}, -20, 20);
  for (const UnaryOp op : {UnaryOp::kSigmoid, UnaryOp::kSilu, UnaryOp::kGelu, UnaryOp::kGeluTanh, UnaryOp::kErf}) {
    CAPTURE(name_of(op));
    CHECK(check_primitive(Unary{op}, {x}).count("simd") == 1);
  }
}

TEST_CASE("softmax, sigmoid and exp give the smallest numbers that float32 has") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  const bool optimize = GENERATE(false, true);
  std::vector<double> logits{-1e4, -kInf};
  for (int half = 160; half < 215; ++half) logits.push_back(-half / 2.0);
  const Formula formula = [](const Values& x) {
    const Value column = unsqueeze(x[0], {1});
    const Value pairs = concat({column, full_like(column, 0)}, 1);
    return Values{exp(x[0]), sigmoid(x[0]), slice(softmax(pairs, 1), 1, 0, 1),
                  slice(softmax(transposed(pairs), 0), 0, 0, 1)};
  };
  for (const Tensor& y : run_formula(formula, {f32({std::ssize(logits)}, logits)}, {.optimize = optimize}).results) {
    for (std::size_t i = 0; const double found : numbers(y)) {
      const double exact = std::exp(logits[i++]);
      CAPTURE(y.shape(), exact, found);
      CHECK(std::abs(found - exact) <= 1e-5 * exact + 0.51 * std::numeric_limits<float>::denorm_min());
    }
  }
}

TEST_CASE("means and layer norm do not overflow on the way to a result that fits") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  Random random(7);
  for (const Shape& shape : std::vector<Shape>{{2, 70, 1}, {2, 70, 19}, {1, 300, 19}}) {
    check_primitive(Reduce{ReduceOp::kMean, 1, 1}, {random.tensor(DType::kFloat32, shape, -3e38, -1e38)});
  }
  const Tensor row = random.f32({37});
  for (const double size : {1e-25, 1e20, 3e38}) {
    check_primitive(LayerNorm{0}, {random.tensor(DType::kFloat32, {2, 37}, -size, size), row, row});
  }
}

TEST_CASE("erf and tanh keep their relative accuracy near zero") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  const auto op = GENERATE(UnaryOp::kErf, UnaryOp::kTanh);
  const Formula relative = [&](const Values& x) { return Values{unary(op, x[0]) / x[0]}; };
  check_against_plain(relative, {f32({5}, {1e-20, -1e-7, 1e-3, 0.1, -0.4})}, SIZE_MAX, 1e-6);
}

TEST_CASE("binary kernels broadcast like the plain ones") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  Random random(2);
  for (int trial = 0; trial < 60; ++trial) {
    Shape a = random.shape(random.integer(0, 4), trial % 2 == 0 ? 4 : 19);
    Shape b(a.begin() + random.integer(0, std::ssize(a)), a.end());
    for (Shape* shape : {&a, &b}) {
      for (Int& extent : *shape) extent = random.integer(0, 3) == 0 ? 1 : extent;
    }
    const Binary op{static_cast<BinaryOp>(trial / 2 % 6)};
    CAPTURE(a, b, name_of(op.op));
    CHECK(check_primitive(op, {random.f32(a), random.f32(b)}).count("simd") == 1);
    check_primitive(op, {f32({std::ssize(extremes), 1}, extremes), f32({std::ssize(extremes)}, extremes)});
  }
}

TEST_CASE("reductions, softmax and layer norm agree along every axis") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  Random random(3);
  std::vector<Shape> shapes{{5000}, {4500, 3}, {2, 3, 700}, {300, 2}, {2, 0, 3}};
  while (shapes.size() < 20) shapes.push_back(random.shape(random.integer(1, 3), 23));
  for (const Shape& shape : shapes) {
    const Tensor x = random.tensor(DType::kFloat32, shape, -4, 4);
    for (Int axis = 0; axis < std::ssize(shape); ++axis) {
      CAPTURE(shape, axis);
      for (const ReduceOp op : {ReduceOp::kSum, ReduceOp::kMean, ReduceOp::kMax, ReduceOp::kMin}) {
        check_primitive(Reduce{op, axis, random.integer(axis, std::ssize(shape) - 1)}, {x}, 5e-5);
      }
      CHECK(check_primitive(Softmax{axis, random.coin()}, {x}).count("plain") == 0);
    }
    const Tensor row = random.f32({shape.back()});
    CHECK(check_primitive(LayerNorm{1e-5}, {x, row, row}, 1e-5).count("plain") == 0);
  }
}

TEST_CASE("extreme values pass through reductions and softmax as they do in the plain kernels") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  const Tensor x = f32({5, 3}, {1e4, 1e4 + 1, -1e4, -kInf, 0, -3e38, kNan, 1, 2, -kInf, -kInf, -kInf, 1, kInf, 2});
  for (const Int axis : {0, 1}) {
    for (const bool log : {false, true}) check_primitive(Softmax{axis, log}, {x});
    for (const ReduceOp op : {ReduceOp::kSum, ReduceOp::kMax, ReduceOp::kMin})
      check_primitive(Reduce{op, axis, axis}, {x});
  }
}

TEST_CASE("long sums and offset rows do not lose accuracy") {
  Random random(4);
  check_primitive(Reduce{ReduceOp::kSum, 0, 0}, {random.tensor(DType::kFloat32, {1'000'000}, 0.1, 0.1)}, 1e-6);
  check_primitive(Reduce{ReduceOp::kSum, 1, 1}, {random.tensor(DType::kFloat32, {2, 100'000, 2}, 0.1, 0.1)}, 1e-5);
  const Tensor row = random.f32({768});
  check_primitive(LayerNorm{1e-12}, {random.tensor(DType::kFloat32, {2, 768}, 999, 1001), row, row}, 1e-5);
}

TEST_CASE("tiled transposition agrees for every element size") {
  Random random(5);
  int tiled = 0;
  for (int trial = 0; trial < 80; ++trial) {
    const Shape shape = trial % 2 == 0 ? random.shape(2, 150) : random.shape(random.integer(3, 4), 12);
    Ints permutation = axis_range(0, std::ssize(shape));
    for (Int i = 1; i < std::ssize(shape); ++i) std::swap(permutation[i], permutation[random.integer(0, i)]);
    const DType dtype = std::array{DType::kFloat32, DType::kInt8, DType::kFloat16, DType::kFloat64}[trial / 2 % 4];
    CAPTURE(shape, permutation);
    tiled += check_primitive(Transpose{permutation}, {random.tensor(dtype, shape, -100, 100)}, 0).count("simd");
  }
  CHECK(tiled > 20);
}

}  // namespace flatrun::test
