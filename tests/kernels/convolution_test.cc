// The direct, depthwise and Winograd convolutions against the plain one, on every instruction set.
#include <algorithm>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include "tests/support/cpu.h"
#include "tests/support/layers.h"

namespace flatrun::test {
namespace {

using namespace ops;

void check_conv(Random& random, const std::string& kernel, const Window& window, const Shape& image, Int filters,
                int threads = 3) {
  const Int groups = kernel == "depthwise_conv" ? filters : 1;
  const Outcome outcome =
      check_layer(random, Conv{window, groups}, image, join({filters, image.back() / groups}, window.size), {threads});
  CAPTURE(kernel, image, filters, outcome.kernels);
  CHECK(outcome.ran_simd(kernel));
}

std::string winograd(Int side) { return side == 2 ? "winograd_2x2" : "winograd_4x4"; }

// Each sample is one tile.
void check_tiles(Random& random, Int side, Int tiles, Int channels, Int filters, int threads) {
  check_conv(random, winograd(side), square_window(3, 1), {tiles, side, side, channels}, filters, threads);
}

double largest(const std::vector<double>& values) {
  return std::abs(std::ranges::max(values, {}, [](double value) { return std::abs(value); }));
}

}  // namespace

TEST_CASE("direct convolution agrees for any window of one or two axes") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  Random random(1);
  for (int trial = 0; trial < 150; ++trial) {
    Window window = random_window(random, 1 + trial % 2);
    if (window.size == Ints{3, 3}) window.size[0] = 4;  // so that Winograd declines
    CAPTURE(trial, window.strides, window.dilations, window.before, window.after);
    const Shape image = random_image(random, window, random.integer(1, 20));
    check_conv(random, Conv{window}.is_pointwise() ? "pointwise_conv" : "conv", window, image, random.integer(2, 70));
  }
}

TEST_CASE("direct convolution agrees for many rows and for sums of several passes") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  Random random(2);
  for (const int threads : {1, 2, 5}) {
    check_conv(random, "conv", square_window(7, 3, 2), {2, 33, 37, 3}, 20, threads);
    check_conv(random, "conv", square_window(3, 1, 2), {1, 9, 9, 130}, 35, threads);
    check_conv(random, "conv", square_window(4, 0, 4), {2, 18, 17, 3}, 40, threads);
    check_conv(random, "conv", square_window(1, 0, 2), {2, 13, 14, 30}, 40, threads);
    check_conv(random, "pointwise_conv", square_window(1), {2, 13, 14, 30}, 40, threads);
  }
  // In blocks of 240 rows, the last of these 1196 has 242.
  check_conv(random, "conv", square_window(2), {1, 27, 47, 16}, 1040, 1);
}

TEST_CASE("padding may be on one side, and windows may miss the image") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  const std::string kernel = GENERATE("conv", "depthwise_conv");
  Random random(3);
  for (const Window& window : std::vector<Window>{{{2, 3}, {1, 1}, {1, 1}, {0, 0}, {0, 2}},
                                                  {{2, 3}, {2, 2}, {1, 1}, {1, 0}, {0, 0}},
                                                  {{2, 3}, {1, 1}, {1, 1}, {5, 9}, {5, 9}},
                                                  {{1, 1}, {9, 9}, {1, 1}, {2, 2}, {0, 0}},
                                                  {{2, 2}, {1, 1}, {7, 7}, {2, 2}, {2, 2}}}) {
    CAPTURE(window.strides, window.dilations, window.before, window.after);
    check_conv(random, kernel, window, {2, 4, 5, 11}, 11);
  }
}

TEST_CASE("padding far larger than the image is not copied") {
  Random random(4);
  CHECK_FALSE(check_layer(random, Conv{square_window(3, 500, 1, 500)}, {1, 4, 4, 3}, {5, 3, 3, 3}).ran_simd("conv"));
}

TEST_CASE("depthwise convolution agrees for each unrolled window") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  Random random(5);
  for (const auto& [size, stride] : {std::pair{3, 1}, {3, 2}, {5, 1}, {5, 2}, {7, 1}}) {
    for (Int width = 1; width <= 16; ++width) {
      const Int channels = random.integer(1, 40);
      const Int padding = width < size ? size / 2 : random.integer(0, size);
      CAPTURE(size, stride, padding);
      check_conv(random, "depthwise_conv", square_window(size, padding, stride),
                 {random.integer(1, 2), size + random.integer(0, 9), width, channels}, channels);
    }
    check_conv(random, "depthwise_conv", square_window(size, size / 2, stride), {2, 29, 45, 37}, 37);
  }
}

TEST_CASE("depthwise convolution agrees for any other window") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  Random random(6);
  for (int trial = 0; trial < 80; ++trial) {
    const Window window = random_window(random, 1 + trial % 2);
    const Int channels = random.integer(1, 40);
    CAPTURE(trial, window.strides, window.dilations, window.before, window.after);
    check_conv(random, "depthwise_conv", window, random_image(random, window, channels), channels);
  }
  Window tall{{64, 1}, {1, 1}, {1, 1}, {0, 0}, {0, 0}};
  check_conv(random, "depthwise_conv", tall, {1, 70, 3, 5}, 5);
  tall.size[0] = 65;
  CHECK_FALSE(check_layer(random, Conv{tall, 5}, {1, 70, 3, 5}, {5, 1, 65, 1}).ran_simd("depthwise_conv"));
}

TEST_CASE("Winograd agrees for tiles that overhang, any padding and any channel counts") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  const Int side = GENERATE(2, 4);
  Random random(7);
  for (int trial = 0; trial < 30; ++trial) {
    // Small tiles are chosen for a result that is thin.
    Shape result = side == 2 ? Shape{2, random.integer(2, 9)} : Shape{random.integer(7, 14), random.integer(7, 14)};
    if (random.coin()) std::swap(result[0], result[1]);
    Window window = square_window(3);
    Shape image{random.integer(1, 3)};
    for (const int axis : {0, 1}) {
      window.before[axis] = random.integer(0, 2);
      window.after[axis] = std::min(random.integer(0, 2), result[axis] + 1 - window.before[axis]);
      image.push_back(result[axis] + 2 - window.before[axis] - window.after[axis]);
    }
    CAPTURE(trial, window.before, window.after);
    image.push_back(random.integer(17, 35));
    check_conv(random, winograd(side), window, image, random.integer(17, 70));
  }
}

TEST_CASE("Winograd agrees for tile counts around the sizes of its blocks") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  const Int side = GENERATE(2, 4);
  Random random(8);
  // Blocks have 24 to 48 tiles. One more tile is no new block, and four fewer than five blocks make the last long.
  for (const Int tiles : {1, 5, 7, 13, 24, 25, 31, 37, 43, 48, 49, 50, 97, 116, 146, 176, 206, 236}) {
    for (const int threads : {1, 3}) check_tiles(random, side, tiles, 19, 21, threads);
  }
}

TEST_CASE("Winograd agrees for filters that are transformed on the way") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  Random random(9);
  for (const auto& [tiles, threads] : {std::pair{7, 2}, {13, 3}, {37, 1}, {50, 1}}) {
    check_tiles(random, 2, tiles, 131, 133, threads);
    check_tiles(random, 4, tiles, 83, 90, threads);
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
