// The rewrites of quantised programs, and where they must not fire. Every case also compares its results with the
// unoptimised program's.
#include "ops/expr/quantization.h"

#include <numbers>

#include "tests/support/layers.h"
#include "tests/support/quantized.h"

namespace flatrun::test {
namespace {

using namespace ops;

constexpr DType kFloat = DType::kFloat32;

// Scales are powers of two, so that rounding cannot tell the integer sums from the float ones.
Value scale_of(Value x, double scale) { return scalar(x.program(), kFloat, scale); }
Value zero_of(Value x, double zero) { return scalar(x.program(), DType::kInt8, zero); }

Value rounded(Value x, double scale = 0x1p-6, double zero = 3) {
  return dequantize({quantize(x, scale_of(x, scale), zero_of(x, zero)), scale_of(x, scale), zero_of(x, zero)});
}

// Dequantises with scales and zero points that differ along the axis.
Value varying(Value integers, Int axis) {
  const Value parity = along_axis(iota(integers.program(), integers.extent(axis)) & 1, axis, integers.rank());
  return dequantize({integers, cast(parity + 1, kFloat) * 0x1p-9, cast(parity, DType::kInt8)});
}

Value uniform(Value integers) { return dequantize({integers, scale_of(integers, 0x1p-8), zero_of(integers, -2)}); }

using Layer = std::function<Values(Value x, Value weights)>;

Outcome check(const Shape& x, const Shape& weights, const Layer& layer, bool constant_weights = true) {
  Random random(1);
  return check_against_plain([&](const Values& inputs) { return layer(inputs[0], inputs[1]); },
                             {random.f32(x), random_bytes(random, DType::kInt8, weights)}, constant_weights ? 1 : 2);
}

Outcome on_matrices(const std::function<Value(Value x, Value weights)>& layer) {
  return check({2, 12, 12}, {12, 12}, [&](Value x, Value weights) { return Values{layer(x, weights)}; });
}

Value conv_nchw(Value x, Value weights) {
  const Value bias = cast(iota(x.program(), weights.extent(0)), kFloat) * 0.125;
  return to_channels_first(conv(to_channels_last(x), weights, bias, square_window(3, 1), 1));
}

Value ramp(Value like) { return cast(iota(like.program(), like.extent(-1)), kFloat) * 0.25; }

// What ONNX Runtime's dynamic quantiser makes of a product.
Value dynamic_product(const Quantized& x, Value weights) {
  const Value sums = integer_matmul(x.integers, x.zero, weights, zero_of(weights, 0), DType::kInt32);
  return cast(sums, kFloat) * (x.scale * 0.002);
}

Value sums_of(Value x, Value weights) {
  return integer_matmul(quantize(x, scale_of(x, 0.01), zero_of(x, 0)), zero_of(x, 0), weights, zero_of(x, 1),
                        DType::kInt32);
}

}  // namespace

TEST_CASE("a product between dequantising and quantising is one integer kernel") {
  const Outcome outcome = on_matrices([](Value x, Value weights) {
    return rounded(relu(matmul(rounded(x), varying(weights, 1)) + ramp(x)), 0x1p-5, -100);
  });
  CHECK(outcome.ran_simd("integer_matmul"));
  CHECK(outcome.kernels.size() == 3);
}

TEST_CASE("integers are found behind transpositions and reshapes") {
  const Outcome outcome = on_matrices([](Value x, Value weights) {
    return matmul(reshape(transposed(rounded(x)), {24, 12}), transposed(varying(weights, 0)));
  });
  CHECK(outcome.ran_simd("integer_matmul"));
  CHECK(outcome.count("dequantize") == 0);
}

TEST_CASE("quantised convolutions pass integers on, channels-last") {
  const Outcome outcome = check({2, 4, 5, 6}, {4, 4, 3, 3}, [](Value x, Value weights) {
    const Value first = rounded(relu(conv_nchw(rounded(x), varying(weights, 0))), 0x1p-4, -128);
    return Values{conv_nchw(first, uniform(weights))};
  });
  CHECK(outcome.count("integer_conv") == 2);
  CHECK(outcome.count("transpose") == 2);
  CHECK(outcome.kernels.size() == 5);
}

TEST_CASE("products that integers cannot express stay in floats, with their weights folded") {
  const auto stays = [](const Outcome& outcome, int dequantized) {
    CHECK(outcome.count("integer_") == 0);
    CHECK(outcome.count("dequantize") == dequantized);
  };
  stays(on_matrices([](Value x, Value weights) { return matmul(x, transposed(uniform(weights))); }), 0);
  stays(on_matrices([](Value x, Value weights) { return matmul(rounded(x), varying(weights, 0)); }), 1);
  stays(on_matrices(
            [](Value x, Value weights) { return matmul(rounded(x), reshape(flatten(varying(weights, 0)), {12, 12})); }),
        1);
  stays(on_matrices(
            [](Value x, Value weights) { return matmul(varying(cast(x * 99, DType::kInt8), 2), uniform(weights)); }),
        1);
  stays(on_matrices(
            [](Value x, Value weights) { return emit(MatMul{.transpose_b = true}, {rounded(x), uniform(weights)}); }),
        1);
  const Layer product = [](Value x, Value weights) { return Values{matmul(rounded(x), uniform(weights))}; };
  stays(check({2, 3, 9}, {2, 9, 9}, product), 1);
  stays(check({3, 9}, {9, 9}, product, false), 2);
  stays(check({1, 4, 5, 6}, {8, 4, 3, 3},
              [](Value x, Value weights) { return Values{conv_nchw(rounded(x), varying(weights, 1))}; }),
        1);
}

TEST_CASE("a sum that could overflow int32 stays in floats") {
  constexpr Int kDepth = 40000;
  const auto formula = [](const Values& x) {
    const auto real = [](Value q) { return dequantize({q, scale_of(q, 1), zero_of(q, -128)}); };
    return Values{matmul(real(x[0]), real(x[1]))};
  };
  const std::vector<double> highest(kDepth, 127);
  const Outcome outcome = run_formula(
      formula, {tensor(DType::kInt8, {1, kDepth}, highest), tensor(DType::kInt8, {kDepth, 1}, highest)}, {}, 1);
  check_close(outcome.results[0], f32({1, 1}, {255. * 255 * kDepth}), 1e-3);
}

TEST_CASE("a dynamically quantised layer takes in its scales, bias, residual and GELU") {
  const Outcome outcome = on_matrices([](Value x, Value weights) {
    const Value y = dynamic_product(quantize_dynamically(x), weights) + ramp(x) + x;
    return y * (unary(UnaryOp::kErf, y / std::numbers::sqrt2) + 1) * 0.5;
  });
  CHECK(outcome.kernels.back().ends_with("integer_matmul"));
}

TEST_CASE("attention is found between dynamically quantised products") {
  const Outcome outcome = on_matrices([](Value x, Value weights) {
    const Quantized input = quantize_dynamically(x);
    const auto heads = [&] { return transpose(reshape(dynamic_product(input, weights), {2, 12, 3, 4}), {0, 2, 1, 3}); };
    return matmul(softmax(matmul(heads(), transposed(heads())) / 2, -1), heads());
  });
  CHECK(outcome.count("integer_matmul") == 1);
  CHECK(outcome.count("attention") == 1);
  CHECK(outcome.count("transpose") == 0);
}

TEST_CASE("an epilogue takes nothing that it cannot do in order") {
  const auto ends_with = [](const std::string& last, const std::function<Value(Value x, Value sums)>& rest) {
    const Outcome outcome = on_matrices([&](Value x, Value weights) { return rest(x, sums_of(x, weights)); });
    CAPTURE(outcome.kernels);
    CHECK(outcome.count("integer_matmul") == 1);
    CHECK(outcome.kernels.back().ends_with(last));
  };
  const auto real = [](Value sums) { return cast(sums, kFloat) * 0x1p-12; };
  ends_with("integer_matmul", [&](Value x, Value sums) { return real(sums) + x; });
  ends_with("Multiply", [](Value x, Value sums) { return cast(sums, kFloat) * along_axis(ramp(x), 1, 3); });
  ends_with("Multiply", [](Value, Value sums) { return cast(sums, DType::kFloat64) * 0.5; });
  ends_with("Add", [&](Value x, Value sums) { return relu(real(sums)) + x; });
  ends_with("Add", [&](Value x, Value sums) { return real(sums) + x + x; });
  ends_with("Add", [&](Value x, Value sums) { return real(sums) + along_axis(ramp(x), 1, 3); });
  ends_with("Tanh", [&](Value, Value sums) { return tanh(relu(real(sums))); });
  ends_with("Multiply", [&](Value, Value sums) {
    const Value y = real(sums);
    return relu(y) * y;
  });
  ends_with(":quantize", [&](Value x, Value sums) { return quantize(real(sums), ramp(x) + 1, zero_of(x, 0)); });
}

TEST_CASE("rows are gathered from a table before they are dequantised") {
  Random random(2);
  const auto gathers_first = [&](Int axis, const std::function<Value(Value)>& table) {
    const Outcome outcome =
        check_against_plain([&](const Values& x) { return Values{gather(table(x[1]), x[0], axis, Negatives::kWrap)}; },
                            {i64({2, 2}, {3, -1, 0, 3}), random_bytes(random, DType::kInt8, {500, 16})}, 1, 0);
    return outcome.count("dequantize") == 1 && outcome.kernels.back().ends_with("dequantize");
  };
  CHECK(gathers_first(0, uniform));
  for (const Int axis : {0, 1}) {
    CHECK(gathers_first(axis, [](Value table) { return varying(table, 0); }));
    CHECK(gathers_first(axis, [](Value table) { return varying(table, 1); }));
  }
  const auto in_blocks = [](Value table) { return reshape(varying(reshape(table, {500, 4, 4}), 1), {500, 16}); };
  CHECK(gathers_first(0, in_blocks));
  CHECK_FALSE(gathers_first(1, in_blocks));
}

TEST_CASE("quantising cancels dequantising only on the same grid") {
  const auto conversions = [](double scale, double zero) {
    return on_matrices([=](Value x, Value) { return rounded(transposed(rounded(x)), scale, zero); }).count("table");
  };
  CHECK(conversions(0x1p-6, 3) == 0);
  CHECK(conversions(0x1p-5, 3) == 1);
  CHECK(conversions(0x1p-6, 4) == 1);
}

}  // namespace flatrun::test
