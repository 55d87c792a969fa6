// Products, convolution and pooling. A library may decline any one of them, but not most.
#include <catch2/generators/catch_generators.hpp>
#include <tuple>

#include "ops/expr/windows.h"
#include "tests/device/support/compare.h"

namespace flatrun::test {
namespace {

using namespace ops;

constexpr DType kFloat = DType::kFloat32;

Window pointwise(std::size_t axes) {
  return {Ints(axes, 1), Ints(axes, 1), Ints(axes, 1), Ints(axes, 0), Ints(axes, 0)};
}

}  // namespace

TEST_CASE("matmul agrees for any transposition, batch and epilogue") {
  Random random(1);
  int by_library = 0;
  for (int trial = 0; trial < 120; ++trial) by_library += check_random_matmul(random, kFloat).count("gpu:cublaslt");
  CHECK(by_library > 100);
  for (int trial = 0; trial < 30; ++trial) check_random_matmul(random, DType::kFloat64);
}

TEST_CASE("products of integers, of nothing and of very many matrices need no library") {
  Random random(2);
  for (const DType dtype : arithmetic_dtypes()) {
    for (int trial = 0; trial < 3 && is_integer(dtype); ++trial) {
      CHECK(check_random_matmul(random, dtype).count("gpu:direct_matmul") == 1);
    }
  }
  for (const DType dtype : kFloats) {
    CHECK(check_product(random, MatMul{}, dtype, {2, 5, 0}, {0, 7}).count("gpu:direct_matmul") == 1);
    const MatMul scaled{.transpose_b = true, .scale = 0.3};
    CHECK(check_product(random, scaled, dtype, {300, 1, 1, 3}, {220, 2, 3}).count("gpu:direct_matmul") == 1);
  }
}

TEST_CASE("convolution agrees for any window, grouping and epilogue") {
  Random random(3);
  const auto check = [&](DType dtype) {
    const Shape sizes = random.shape(2, 9);
    return check_random_conv(random, dtype, random.coin() ? 1 : random.integer(2, 3), sizes[0], sizes[1]);
  };
  int by_library = 0;
  for (int trial = 0; trial < 80; ++trial) by_library += check(kFloat).count("gpu:cudnn_conv");
  CHECK(by_library > 40);
  for (int trial = 0; trial < 20; ++trial) check(DType::kFloat64);
}

TEST_CASE("depthwise convolution has its own kernel, if the channels come in fours") {
  Random random(4);
  for (Int trial = 0; trial < 40; ++trial) {
    CHECK(check_random_conv(random, kFloat, 4 + trial % 5 * 4, 1, 1).count("gpu:depthwise_conv") == 1);
  }
  CHECK(check_random_conv(random, kFloat, 6, 1, 1).count("depthwise") == 0);
  CHECK(check_random_conv(random, kFloat, 8, 1, 2).count("depthwise") == 0);
  CHECK(check_random_conv(random, DType::kFloat64, 8, 1, 1).count("depthwise") == 0);
}

TEST_CASE("pointwise convolution is a product") {
  Random random(5);
  for (std::size_t trial = 0; trial < 12; ++trial) {
    const Window window = pointwise(1 + trial % 3);
    const Shape channels = random.shape(2, 40);
    const Shape image = join(random.shape(std::ssize(window.size) + 1, 5), {channels[1]});
    CHECK(check_product(random, Conv{window}, kFloat, image, join(channels, window.size)).count("gpu:cublaslt") == 1);
  }
}

TEST_CASE("pooling agrees for any window and divisor") {
  Random random(6);
  int by_library = 0;
  int direct = 0;
  for (int trial = 0; trial < 200; ++trial) {
    const Outcome outcome = check_random_pool(random, kFloats[trial % 5 / 4], static_cast<PoolOp>(trial % 4));
    by_library += outcome.count("gpu:cudnn_pool");
    direct += outcome.count("gpu:direct_pool");
  }
  CHECK(by_library > 20);
  CHECK(direct > 20);
}

TEST_CASE("the maximum of only NaN is NaN, and of nothing larger than -inf is -inf") {
  for (const Int channels : {3, 4}) {
    std::vector<double> pixels;
    std::vector<double> maxima;
    for (const double x : {kNan, kNan, kNan, -kInf, -kInf, -kInf, kNan, 2.0}) pixels.insert(pixels.end(), channels, x);
    for (const double y : {kNan, -kInf, -kInf, 2.0}) maxima.insert(maxima.end(), channels, y);
    const Outcome outcome =
        check_on_device(just(Pool{PoolOp::kMax, {{2}, {2}, {1}, {0}, {0}}}), {f32({1, 8, channels}, pixels)});
    check_equal(outcome.results[0], f32({1, 4, channels}, maxima));
    CHECK(outcome.count("gpu:max_pool") == (channels == 4 ? 1 : 0));
  }
}

TEST_CASE("an infinite weight of a transposed convolution reaches only the results that it is a term of") {
  const std::size_t first_constant = GENERATE(1, 2);
  Random random(7);
  Tensor weights = random.f32({3, 2, 3, 3});
  weights.values<float>()[0] = weights.values<float>()[17] = kInf;
  // Cropping one side leaves uneven padding, which is written out as zeros.
  const Window window{{3, 3}, {1, 1}, {1, 1}, {1, 0}, {0, 0}};
  const Formula formula = [&](const Values& x) { return Values{transposed_conv(x[0], x[1], {}, window, {6, 6})}; };
  check_on_device(formula, {random.f32({1, 5, 5, 3}), weights}, {.tolerance = 1e-5, .first_constant = first_constant});
}

TEST_CASE("layer norm takes values whose squares overflow") {
  const Formula formula = [](const Values& x) { return Values{standardize(x[0], -1, 1e-5)}; };
  check_close(check_on_device(formula, {f32({2}, {-1e25, 1e25})}, {.tolerance = 1e-5}).results[0], f32({2}, {-1, 1}));
}

// Libraries choose tensor cores for sizes like these.
TEST_CASE("products are as exact as the precision says") {
  const auto [precision, tolerance] = GENERATE(
      table<Precision, double>({{Precision::kFloat32, 1e-4}, {Precision::kTf32, 2e-2}, {Precision::kFloat16, 2e-2}}));
  const std::size_t first_constant = GENERATE(1, 2);
  Random random(7);
  const Window same{{3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}};
  Window uneven = same;
  uneven.before = {0, 2};
  const std::vector<std::tuple<Primitive, Shape, Shape>> cases{{MatMul{}, {128, 64}, {64, 128}},
                                                               {MatMul{.transpose_a = true}, {2, 1, 33, 7}, {3, 33, 5}},
                                                               {Conv{pointwise(2)}, {2, 8, 8, 64}, {32, 64, 1, 1}},
                                                               {Conv{same}, {2, 16, 16, 16}, {32, 16, 3, 3}},
                                                               {Conv{uneven}, {1, 9, 7, 3}, {5, 3, 3, 3}}};
  for (const auto& [primitive, x, weights] : cases) {
    CAPTURE(precision, first_constant, x, weights);
    const Formula product = just(primitive);
    check_on_device(product, {random.f32(x), random.f32(weights)}, {tolerance, first_constant, false, precision});
    check_on_device(product, {random.f64(x), random.f64(weights)}, {1e-11, first_constant, false, precision});
  }
}

TEST_CASE("fp16 rounds the operands of matmul, but not its sums or epilogue") {
  Random random(8);
  const Formula product = just(MatMul{.epilogue = {.bias = true}});
  const std::vector inputs{random.f32({40, 64}), random.f32({64, 24}), random.f32({24})};
  const auto rounded = [](const Tensor& x) { return x.to(DType::kFloat16).to(kFloat); };
  check_close(run_formula(product, inputs, {.device = "cuda", .precision = Precision::kFloat16}).results[0],
              run_formula(product, {rounded(inputs[0]), rounded(inputs[1]), inputs[2]}, {}).results[0], 2e-5);
}

}  // namespace flatrun::test
