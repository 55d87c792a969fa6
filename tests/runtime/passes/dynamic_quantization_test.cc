// Layers whose activations are quantised on the fly. Every case also compares its results with the unoptimised
// program's.
#include <cmath>
#include <limits>

#include "ops/expr/quantization.h"
#include "tests/support/layers.h"
#include "tests/support/quantized.h"

namespace flatrun::test {
namespace {

using namespace ops;

constexpr DType kFloat = DType::kFloat32;

Value number(Value like, double value) { return scalar(like.program(), like.dtype(), value); }

Value ramp(Value like, Int count) { return cast(iota(like.program(), count), kFloat) * 0.25; }

// What ONNX Runtime's quantiser makes of a layer.
Value integer_layer(const Quantized& x, Value weights, double zero = 0) {
  const Value sums = integer_matmul(x.integers, x.zero, weights, number(weights, zero), DType::kInt32);
  return cast(sums, kFloat) * (x.scale * 0.002) + ramp(weights, weights.extent(1));
}

// The same as a float layer between conversions.
Value dequantized_layer(Value x, Value weights) {
  const Value scales = (ramp(x, weights.extent(1)) + 1) * 0.001;
  return matmul(dequantize(quantize_dynamically(x)), dequantize({weights, scales, number(weights, 0)})) + 0.5;
}

// Attention over project(x, weights) for three sets of weights.
Outcome attend(const std::function<Values(const Values&)>& project) {
  Random random(1);
  std::vector inputs{random.f32({2, 5, 12})};
  for (int i = 0; i < 3; ++i) inputs.push_back(random_bytes(random, DType::kInt8, {12, 8}));
  const auto formula = [&](const Values& x) {
    Values heads = project(x);
    for (Value& part : heads) part = transpose(reshape(part, {2, 5, 2, 4}), {0, 2, 1, 3});
    return Values{matmul(softmax(matmul(heads[0], transposed(heads[1])) / 2, -1), heads[2])};
  };
  return check_against_plain(formula, inputs, 1);
}

}  // namespace

TEST_CASE("queries, keys and values are one integer product") {
  const auto check_merged = [](const Outcome& outcome) {
    CAPTURE(outcome.kernels);
    CHECK(outcome.count("integer_matmul") == 1);
    CHECK(outcome.count("attention") == 1);
    CHECK(outcome.kernels.size() == 6);  // also the grid, its zero point, quantising and the scales
  };
  check_merged(attend([](const Values& x) {
    const Quantized input = quantize_dynamically(x[0]);
    return Values{integer_layer(input, x[1]), integer_layer(input, x[2], 3), integer_layer(input, x[3], -5)};
  }));
  check_merged(attend([](const Values& x) {
    return Values{dequantized_layer(x[0], x[1]), dequantized_layer(x[0], x[2]), dequantized_layer(x[0], x[3])};
  }));
}

TEST_CASE("projections stay apart if their inputs or epilogues differ") {
  const auto products = [](const std::function<Value(const Quantized&, const Values&)>& values) {
    return attend([&](const Values& x) {
             const Quantized input = quantize_dynamically(x[0]);
             return Values{integer_layer(input, x[1]), integer_layer(input, x[2]), values(input, x)};
           })
        .count("integer_matmul");
  };
  CHECK(products([](const Quantized&, const Values& x) { return dequantized_layer(-x[0], x[3]); }) == 3);
  CHECK(products([](const Quantized& q, const Values& x) { return relu(integer_layer(q, x[3])); }) == 3);
  CHECK(products([](const Quantized& q, const Values& x) { return integer_layer(q, x[3]) + slice(x[0], 2, 0, 8); }) ==
        3);
  CHECK(products([](const Quantized& q, const Values& x) { return integer_layer(q, cast(x[3], DType::kUInt8)); }) == 3);
  CHECK(products([](const Quantized& q, const Values& x) {
          return integer_layer({q.integers, q.scale, number(q.zero, 100)}, x[3]);
        }) == 3);
  CHECK(products([](const Quantized& q, const Values& x) {
          return integer_layer({q.integers, q.scale * q.scale, q.zero}, x[3]);
        }) == 3);
}

TEST_CASE("attention writes its heads side by side for the next layer") {
  Random random(4);
  const auto formula = [](const Values& x) {
    const Value heads = matmul(softmax(matmul(x[0], transposed(x[0])), -1), x[0]);
    return Values{dequantized_layer(reshape(transpose(heads, {0, 2, 1, 3}), {2, 5, 8}), x[1])};
  };
  const Outcome outcome =
      check_against_plain(formula, {random.f32({2, 2, 5, 4}), random_bytes(random, DType::kInt8, {8, 8})}, 1);
  CAPTURE(outcome.kernels);
  CHECK(outcome.count("transpose") == 0);
}

TEST_CASE("an image stays channels-last between convolutions with an integer bias") {
  const auto layer = [](Value x, Value weights) {
    const Quantized input = quantize_dynamically(x);
    const Value scale = input.scale * 0x1p-9;
    const Value bias = cast(unary(UnaryOp::kFloor, ramp(x, 4) / scale), DType::kInt32);
    const Value sums = integer_conv(to_channels_last(input.integers), input.zero, weights, number(weights, 2),
                                    square_window(3, 1), 1, DType::kInt32);
    return cast(to_channels_first(sums) + along_axis(bias, 1, 4), kFloat) * scale;
  };
  Random random(2);
  const Outcome outcome = check_against_plain(
      [&](const Values& x) { return Values{to_channels_last(relu(layer(-to_channels_first(x[0]), x[1])))}; },
      {random.f32({2, 5, 6, 4}), random_bytes(random, DType::kInt8, {4, 4, 3, 3})}, 1);
  CAPTURE(outcome.kernels);
  CHECK(outcome.count("transpose") == 0);
  CHECK(outcome.kernels.back().ends_with("integer_conv"));
}

TEST_CASE("one activation that is not finite makes every result NaN") {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  for (const float value : {kInfinity, -kInfinity, std::numeric_limits<float>::quiet_NaN()}) {
    Random random(3);
    Tensor x = random.f32({3, 12});
    x.values<float>()[17] = value;
    const Outcome outcome = check_against_plain(
        [](const Values& inputs) { return Values{integer_layer(quantize_dynamically(inputs[0]), inputs[1])}; },
        {x, random_bytes(random, DType::kInt8, {12, 8})}, 1);
    for (const float y : outcome.results[0].values<float>()) CHECK(std::isnan(y));
  }
}

}  // namespace flatrun::test
