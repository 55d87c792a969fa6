// A NaN, an infinity or a huge value reaches only the results that it is a term of.
#include <algorithm>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include "ops/expr/windows.h"
#include "tests/support/cpu.h"
#include "tests/support/layers.h"

namespace flatrun::test {
namespace {

using namespace ops;

float& random_element(Random& random, Tensor& x) {
  return x.values<float>()[random.integer(0, element_count(x.shape()) - 1)];
}

// Sets every channel of each pixel to `value`, where covers(row, column).
template <class Covers>
void paint(Tensor& image, double value, const Covers& covers) {
  const Shape& shape = image.shape();
  for (Int i = 0; float& x : image.values<float>()) {
    const Int pixel = i++ / shape[3];
    if (covers(pixel / shape[2] % shape[1], pixel % shape[2])) x = static_cast<float>(value);
  }
}

// Each result's error must follow its own window: the magnitudes in it, times the mean magnitude of a weight.
Outcome check_each_sum(const Window& window, const Tensor& image, const Tensor& weights, int threads = 3) {
  const Formula formula = [&](const Values& x) { return Values{conv(x[0], x[1], {}, window)}; };
  const Formula in_double = [&](const Values& x) {
    return Values{formula(x)[0], formula({abs(x[0]), broadcast_to(mean(abs(x[1]), all_axes(x[1])), x[1].shape())})[0]};
  };
  const Outcome exact =
      run_formula(in_double, {image.to(DType::kFloat64), weights.to(DType::kFloat64)}, {.optimize = false});
  const Outcome outcome = run_formula(formula, {image, weights}, {.threads = threads}, 1);
  const std::vector<double> expected = numbers(exact.results[0]);
  const std::vector<double> magnitudes = numbers(exact.results[1]);
  int wrong = 0;
  for (std::size_t i = 0; const double found : numbers(outcome.results[0])) {
    const bool is_same = found == expected[i] || (std::isnan(found) && std::isnan(expected[i]));
    const bool is_close = std::isfinite(expected[i]) && std::abs(found - expected[i]) <= 2e-5 * magnitudes[i];
    if (!is_same && !is_close) ++wrong;
    ++i;
  }
  CHECK(wrong == 0);
  return outcome;
}

// Small tiles are chosen for an image that is thin.
Shape image_for(Int side, Int channels) { return {2, side == 2 ? 2 : 14, 15, channels}; }

std::string winograd(Int side) { return side == 2 ? "winograd_2x2" : "winograd_4x4"; }

double largest(const std::vector<double>& values) {
  return std::abs(std::ranges::max(values, {}, [](double value) { return std::abs(value); }));
}

// The definition: each pixel times each weight is added to one result.
Tensor transpose_by_terms(const Tensor& image, const Tensor& weights, Int stride, Int groups) {
  const Int side = image.shape()[1];
  const Int ins = image.shape()[3];
  const Int outs = weights.shape()[1];
  const Int size = weights.shape()[2];
  const Int width = (side - 1) * stride + size;
  const std::vector<double> x = numbers(image);
  const std::vector<double> w = numbers(weights);
  std::vector<double> y(width * width * groups * outs);
  for (Int i = 0; i < std::ssize(x); ++i) {
    const Int channel = i % ins;
    for (Int j = 0; j < outs * size * size; ++j) {
      const Int row = i / ins / side * stride + j / size % size;
      const Int column = i / ins % side * stride + j % size;
      const Int filter = channel / (ins / groups) * outs + j / (size * size);
      y[(row * width + column) * groups * outs + filter] += x[i] * w[channel * outs * size * size + j];
    }
  }
  return f32({1, width, width, groups * outs}, y);
}

}  // namespace

TEST_CASE("under Winograd, an outlier spoils only the results whose window holds it") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  const Int side = GENERATE(2, 4);
  Random random(1);
  for (const double outlier : {kNan, kInf, -kInf, -1e20, -3.4e38, 1e12, -9999.0}) {
    for (const Int channels : {19, 35, 131}) {
      CAPTURE(side, outlier, channels);
      Tensor image = random.f32(image_for(side, channels));
      for (int i = 0; i < 4; ++i) random_element(random, image) = static_cast<float>(outlier);
      const Tensor weights = random_weights(random, {channels + 2, channels, 3, 3}, 9 * channels);
      CHECK(check_each_sum(square_window(3, 1), image, weights).ran_simd(winograd(side)));
    }
  }
}

TEST_CASE("Winograd notices an outlier at every place in a tile, and at the image's edges") {
  Random random(2);
  const Tensor weights = random_weights(random, {20, 20, 3, 3}, 180);
  for (const Shape& shape : {Shape{1, 8, 9, 20}, Shape{1, 10, 11, 20}, Shape{1, 2, 7, 20}}) {
    for (Int pixel = 0; pixel < shape[1] * shape[2]; ++pixel) {
      CAPTURE(shape, pixel);
      Tensor image = random.f32(shape);
      image.values<float>()[pixel * 20 + pixel % 20] = -1e6;
      CHECK(check_each_sum(square_window(3, 1), image, weights, 1).count("winograd") == 1);
    }
  }
}

TEST_CASE("regions of no data and of zeros keep to themselves under Winograd") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  const Int side = GENERATE(2, 4);
  Random random(3);
  const Tensor weights = random_weights(random, {21, 19, 3, 3}, 171);
  for (const double size : {1.0, 1e-12, 1e12}) {
    for (const double no_data : {0.0, -9999.0, -1e20}) {
      CAPTURE(side, size, no_data);
      Tensor image = random.tensor(DType::kFloat32, image_for(side, 19), -size, size);
      paint(image, 0, [](Int row, Int column) { return row + column > 10; });
      paint(image, no_data, [](Int row, Int column) { return column == 13 || (row < 3 && column < 2); });
      CHECK(check_each_sum(square_window(3, 1), image, weights).ran_simd(winograd(side)));
    }
  }
}

TEST_CASE("tiles that are summed directly get the whole epilogue") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  Random random(4);
  for (int trial = 0; trial < 20; ++trial) {
    Tensor image = random.f32({1, 14, 15, 20});
    paint(image, 0, [](Int row, Int) { return row > 8; });
    for (int i = 0; i < 3; ++i) random_element(random, image) = static_cast<float>(trial % 2 == 0 ? kNan : kInf);
    const Conv layer{square_window(3, 1), 1, {true, trial % 3 != 0, random_epilogue(random).activation}};
    const Formula formula = [&](const Values& x) {
      const Value y = emit(layer, layer.epilogue.residual ? Values{x[0], x[2], x[3], -x[1]} : Values{x[0], x[2], x[3]});
      return Values{-concat({x[1], y}, -1)};
    };
    const std::vector inputs{image, random.f32({1, 14, 15, 70}), random_weights(random, {70, 20, 3, 3}, 180),
                             random.f32({70})};
    CHECK(check_against_plain(formula, inputs, 2).count("winograd") == 1);
  }
}

TEST_CASE("sparse activations, outlier channels and black regions stay with Winograd's method") {
  // On whole numbers a direct sum is exact, and the transforms round.
  constexpr Int kChannels = 32;
  Random random(5);
  Tensor image(DType::kFloat32, {1, 16, 16, kChannels});
  for (Int i = 0; float& x : image.values<float>()) {
    x = static_cast<float>(std::max<Int>(random.integer(-20, 9), 0) * (i++ % kChannels == 5 ? 30 : 1));
  }
  paint(image, 0, [](Int row, Int column) { return row > 4 && row < 11 && column > 4 && column < 10; });
  const Tensor weights = random.tensor(DType::kInt32, {kChannels, kChannels, 3, 3}, -9, 9).to(DType::kFloat32);
  const std::vector<double> y = numbers(check_each_sum(square_window(3, 1), image, weights).results[0]);
  std::vector<bool> has_rounded(16);
  for (std::size_t i = 0; i < y.size(); ++i) {
    if (y[i] != std::round(y[i])) has_rounded[i / kChannels / 64 * 4 + i / kChannels % 16 / 4] = true;
  }
  CHECK(std::ranges::count(has_rounded, false) == 0);
}

TEST_CASE("a transposed convolution has no terms but those of its definition") {
  const double outlier = GENERATE(kInf, kNan);
  const bool in_weights = GENERATE(false, true);
  Random random(7);
  for (const auto& [size, stride] : {std::pair{3, 1}, {4, 2}, {6, 2}, {2, 2}, {3, 2}}) {
    for (const Int groups : {1, 2, 20}) {
      CAPTURE(outlier, in_weights, size, stride, groups);
      Tensor image = random.f32({1, 6, 6, 20});
      Tensor weights = random_weights(random, {20, 20 / groups, size, size}, 180 / groups);
      for (int i = 0; i < 2; ++i) random_element(random, in_weights ? weights : image) = static_cast<float>(outlier);
      const Tensor expected = transpose_by_terms(image, weights, stride, groups);
      const Window window = square_window(size, 0, stride);
      const Formula formula = [&](const Values& x) {
        return Values{transposed_conv(x[0], x[1], {}, window, spatial_extents(expected.shape()), groups)};
      };
      for (const std::size_t first_constant : {1, 2}) {
        check_close(check_against_plain(formula, {image, weights}, first_constant).results[0], expected, 2e-5);
      }
    }
  }
}

TEST_CASE("Winograd's error is small beside the largest result") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  const Int side = GENERATE(2, 4);
  Random random(10);
  // Activations after a ReLU are not centred, which is the harder case.
  const Tensor image = random.tensor(DType::kFloat32, {8, side, 3 * side, 256}, 0, 1000);
  const Tensor weights = random.f32({20, 256, 3, 3});
  const Formula formula = [](const Values& x) { return Values{conv(x[0], x[1], {}, square_window(3, 1))}; };
  const Outcome found = run_formula(formula, {image, weights}, {.threads = 2}, 1);
  const Tensor exact = run_formula(formula, {image.to(DType::kFloat64), weights.to(DType::kFloat64)}, {}, 1).results[0];
  REQUIRE(found.ran_simd(winograd(side)));
  const Tensor errors = op("subtract", {found.results[0].to(DType::kFloat64), exact});
  CHECK(largest(numbers(errors)) < 1e-5 * largest(numbers(exact)));
}

TEST_CASE("NaN survives every fused activation, and infinity those without a bound") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  const auto activation = GENERATE(UnaryOp::kRelu, UnaryOp::kClip, UnaryOp::kGelu);
  Random random(11);
  std::vector<double> bias(20);
  bias[0] = bias[18] = kNan;
  bias[1] = bias[19] = kInf;
  const auto check = [&](const std::string& kernel, auto layer, const Shape& weights) {
    CAPTURE(kernel, name_of(activation));
    layer.epilogue = {.bias = true, .activation = {activation, 0, 6}};
    const Outcome outcome =
        check_against_plain([&](const Values& x) { return Values{emit(layer, x)}; },
                            {random.f32({1, 8, 8, 20}), random_weights(random, weights, 180), f32({20}, bias)}, 1);
    CHECK(outcome.ran_simd(kernel));
    CHECK(std::isnan(numbers(outcome.results[0]).front()));
    CHECK(numbers(outcome.results[0]).back() == (activation == UnaryOp::kClip ? 6 : kInf));
  };
  check("matmul", MatMul{}, {20, 20});
  check("conv", Conv{square_window(2)}, {20, 20, 2, 2});
  check("depthwise_conv", Conv{square_window(3, 1), 20}, {20, 1, 3, 3});
  check("winograd_4x4", Conv{square_window(3, 1)}, {20, 20, 3, 3});
}

}  // namespace flatrun::test
