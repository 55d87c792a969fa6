// A program on 16-bit floats is optimised as its float32 twin is, and rounds only where it must.
#include <catch2/generators/catch_generators.hpp>
#include <numbers>

#include "ops/expr/rounding.h"
#include "tests/support/layers.h"
#include "tests/support/programs.h"

namespace flatrun::test {
namespace {

using namespace ops;

Tensor f16(const Shape& shape, const std::vector<double>& values) { return tensor(DType::kFloat16, shape, values); }

// Checks that the formula takes the steps that it takes in float32, between a cast of its input and one of its result.
void check_as_float32(const Formula& formula, const std::vector<Shape>& shapes) {
  const DType half = GENERATE(DType::kFloat16, DType::kBFloat16);
  Random random(1);
  std::vector<Tensor> narrow;
  std::vector<Tensor> wide;
  for (const Shape& shape : shapes) {
    wide.push_back(narrow.emplace_back(random.tensor(half, shape, -0.5, 0.5)).to(DType::kFloat32));
  }
  const Outcome expected = run_formula(formula, wide, {}, 1);
  Outcome found = run_formula(formula, narrow, {}, 1);
  CHECK(std::erase_if(found.kernels, [](const std::string& name) { return name.ends_with(":half_cast"); }) == 2);
  CHECK(found.kernels == expected.kernels);
  check_close(found.results[0].to(DType::kFloat32), expected.results[0], half == DType::kFloat16 ? 1e-3 : 8e-3);
}

Value spelled_gelu(Value x) { return x * (unary(UnaryOp::kErf, x / std::numbers::sqrt2) + 1) * 0.5; }

Value spelled_layer_norm(Value x) {
  const Value centred = x - mean(x, {x.rank() - 1});
  return centred / sqrt(mean(pow(centred, 2), {x.rank() - 1}) + 0x1p-10);
}

}  // namespace

TEST_CASE("a transformer layer on 16-bit floats fuses") {
  const Formula layer = [](const Values& x) {
    const Value normal = spelled_layer_norm(x[0]);
    const auto heads = [&](Value w) {
      return transpose(reshape(matmul(normal, w) + x[4], {1, 9, 2, 16}), {0, 2, 1, 3});
    };
    const Value scores = matmul(heads(x[1]), transposed(heads(x[2]))) / 4 + x[5];
    const Value weights = explicit_cast(softmax(explicit_cast(scores, DType::kFloat32), 3), scores.dtype());
    const Value joined = reshape(transpose(matmul(weights, heads(x[3])), {0, 2, 1, 3}), {1, 9, 32});
    return Values{spelled_gelu(matmul(joined, x[1]) + x[4]) + x[0]};
  };
  check_as_float32(layer, {{1, 9, 32}, {32, 32}, {32, 32}, {32, 32}, {32}, {9, 9}});
}

TEST_CASE("a convolutional network on 16-bit floats fuses") {
  const Formula network = [](const Values& x) {
    const auto layer = [&](Value image, Value filters) {
      return to_channels_first(conv(to_channels_last(image), filters, x[3], square_window(3, 1)));
    };
    const Value first = relu(layer(to_channels_first(x[0]), x[1]));
    const Value second = relu(layer(first, x[1]) + first);
    return Values{to_channels_last(layer(concat({first, second}, 1), x[2]))};
  };
  check_as_float32(network, {{1, 6, 6, 8}, {8, 8, 3, 3}, {8, 16, 3, 3}, {8}});
}

TEST_CASE("a float32 formula with constants of 16 bits is not GELU") {
  const Formula formula = [](const Values& x) {
    return Values{x[0] * (unary(UnaryOp::kErf, x[0] / 1.4140625) + 1) * 0.5};
  };
  CHECK(check_against_plain(formula, {Random(2).f32({50})}, SIZE_MAX, 1e-6).count("Gelu") == 0);
}

TEST_CASE("a result that is also an output is rounded only there") {
  const Formula formula = [](const Values& x) {
    const Value squares = x[0] * x[0];
    return Values{squares, sqrt(squares)};
  };
  const Outcome outcome = run_formula(formula, {f16({2}, {3, 300})}, {});
  check_equal(outcome.results[0], f16({2}, {9, kInf}));
  check_equal(outcome.results[1], f16({2}, {3, 300}));
}

TEST_CASE("an explicit cast rounds and overflows") {
  const Formula formula = [](const Values& x) {
    return Values{cast(transposed(explicit_cast(x[0] * 2, DType::kFloat16)) / 2, DType::kFloat32)};
  };
  check_equal(check_against_plain(formula, {f32({1, 2}, {2049, 40000})}).results[0], f32({2, 1}, {2048, kInf}));
}

TEST_CASE("a comparison sees rounded values") {
  const Formula formula = [](const Values& x) { return Values{equal(x[0] + 1, x[0]), equal(x[0] * -40, -kInf)}; };
  const Outcome outcome = check_against_plain(formula, {f16({2}, {1, 2048})});
  for (const Tensor& result : outcome.results) check_equal(result, bools({2}, {0, 1}));
}

TEST_CASE("a mask of the lowest float16 or of infinity hides its keys") {
  const double hidden = GENERATE(-65504.0, -kInf);
  const Formula formula = [](const Values& x) { return Values{softmax(x[0] + (x[1] + x[1]), 0)}; };
  const Outcome outcome = check_against_plain(formula, {f16({3}, {-20, 60, -20}), f16({3}, {0, hidden, 0})});
  check_equal(outcome.results[0], f16({3}, {0.5, 0, 0.5}));
}

TEST_CASE("a table and a cache are moved in 16 bits") {
  const Tensor table = Random(3).tensor(DType::kFloat16, {1024, 1024});
  const Formula lookup = [](const Values& x) { return Values{gather(x[1], x[0], 0) * 2}; };
  CHECK_NOTHROW(run_formula(lookup, {i64({2}, {5, 7}), table}, {.memory_limit = 1 << 20}, 1));

  const Formula append = [](const Values& x) { return Values{concat({x[0], x[1] * 2}, 0)}; };
  const Outcome outcome = check_against_plain(append, {table, Random(4).tensor(DType::kFloat16, {1, 1024})});
  CHECK(outcome.arena_bytes < 1 << 16);
}

}  // namespace flatrun::test
