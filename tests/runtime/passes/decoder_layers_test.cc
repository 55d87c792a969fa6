// The steps of a language model's layer. Every case compares its results with the unoptimised program's.
#include <catch2/generators/catch_generators.hpp>

#include "ops/expr/attention.h"
#include "ops/expr/block_quantization.h"
#include "ops/expr/quantization.h"
#include "ops/expr/rounding.h"
#include "tests/support/programs.h"

namespace flatrun::test {
namespace {

using namespace ops;
using enum DType;
using Names = std::vector<std::string>;
using Spelling = std::function<Value(const Values&)>;

Outcome run(const std::vector<Shape>& shapes, const Formula& formula, std::size_t first_constant = SIZE_MAX) {
  Random random(1);
  std::vector<Tensor> inputs;
  for (const Shape& shape : shapes) inputs.push_back(random.f32(shape));
  return check_against_plain(formula, inputs, first_constant);
}

// What each kernel does, without its instruction set.
Names steps(const std::vector<Shape>& shapes, const Spelling& spelling, std::size_t first_constant = SIZE_MAX) {
  Names names = run(shapes, [&](const Values& x) { return Values{spelling(x)}; }, first_constant).kernels;
  for (std::string& name : names) name.erase(0, name.rfind(':') + 1);
  return names;
}

int count(const Names& names, const std::string& name) { return static_cast<int>(std::ranges::count(names, name)); }

Value mean_square(Value x) { return mean(square(x), {-1}) + 1e-5; }
Value norm(Value x) { return x / sqrt(mean_square(x)); }

// The first and the second elements of the pairs, and the reverse.
Values cut_pairs(Value x, bool interleaved) {
  if (!interleaved) return split_evenly(x, -1, 2);
  Values halves;
  for (const Int start : {0, 1}) {
    std::vector<Range> ranges = whole_ranges(x);
    ranges.back() = {start, x.extent(-1) / 2, 2};
    halves.push_back(slice(x, ranges));
  }
  return halves;
}

Value join_pairs(const Values& halves, bool interleaved) {
  Shape shape = halves[0].shape();
  shape.back() *= 2;
  return interleaved ? reshape(stack(halves, -1), shape) : concat(halves, -1);
}

enum class Weights : std::uint8_t { kFloats, kBlocks, kBytes };

// x times a constant matrix that depends on the seed.
Value project(Weights weights, Value x, Int columns, std::uint64_t seed) {
  Random random(seed);
  const Int depth = x.extent(-1);
  const auto constant = [&](DType dtype, const Shape& shape, double low, double high) {
    return x.program().constant(random.tensor(dtype, shape, low, high));
  };
  if (weights == Weights::kFloats) return matmul(x, constant(kFloat32, {depth, columns}, -0.2, 0.2));
  if (weights == Weights::kBlocks) {
    return matmul(x, transposed(dequantize_blocks({constant(kUInt8, {columns, depth / 2}, 0, 255),
                                                   constant(kFloat32, {columns, depth / 32}, -0.02, 0.02),
                                                   scalar(x.program(), kUInt8, 8), 4, 32, depth})));
  }
  const auto [integers, scale, zero] = quantize_dynamically(x);
  const Value sums =
      integer_matmul(integers, zero, constant(kInt8, {depth, columns}, -60, 60), scalar(x.program(), kInt8, 0), kInt32);
  return cast(sums, kFloat32) * (scale * constant(kFloat32, seed % 2 == 0 ? Shape{} : Shape{columns}, 0.001, 0.002));
}

int products(const Outcome& outcome) { return outcome.count("matmul") + outcome.count("block_product"); }

}  // namespace

TEST_CASE("RMS norm is one step in each spelling") {
  for (const Spelling& spelling : std::vector<Spelling>{
           [](const Values& x) { return norm(x[0]); },
           [](const Values& x) { return x[1] * (x[0] * (1 / sqrt(mean_square(x[0])))); },
           [](const Values& x) { return pow(mean_square(x[0]), -0.5) * x[0] * (1 + x[1]); },
       }) {
    CHECK(steps({{2, 3, 20}, {20}}, spelling, 1) == Names{"rms_norm"});
  }
  const std::vector<Shape> squares{{6, 6}, {6, 6}};
  CHECK(steps(squares, [](const Values& x) { return norm(x[0]) * x[1]; }) == Names{"rms_norm", "Multiply"});
  CHECK(count(steps(squares, [](const Values& x) { return x[1] / sqrt(mean_square(x[0])); }), "rms_norm") == 0);
  CHECK(count(steps(squares, [](const Values& x) { return x[0] / sqrt(mean(square(x[0]), {0}) + 1); }), "rms_norm") ==
        0);
  CHECK(steps(squares, [](const Values& x) { return norm(x[0] - mean(x[0], {-1})); }) == Names{"layer_norm"});
}

TEST_CASE("RMS norm keeps a rounding to 16 bits before its scale") {
  const DType half = GENERATE(kFloat16, kBFloat16);
  const Spelling spelling = [=](const Values& x) { return cast(explicit_cast(norm(x[0]), half), kFloat32) * x[1]; };
  CHECK(steps({{2, 9}, {9}}, spelling) == Names{"rms_norm"});
}

TEST_CASE("rotary embedding is one step that reads its heads in place") {
  const bool interleaved = GENERATE(false, true);
  const Int rows = GENERATE(1, 5);
  const Int turning = GENERATE(4, 8);
  const auto check = [&](Int table_width, const std::function<Value(Value, Value, Value)>& rotate) {
    const Shape table{2, rows, table_width};
    const Spelling spelling = [&](const Values& x) {
      return rotate(split_heads(slice(x[0], 2, 8, 24), 3), x[1], x[2]);
    };
    CHECK(steps({{2, rows, 40}, table, table}, spelling, 1) == Names{"rotary"});
  };
  const auto partly = [&](const std::function<Value(Value, Value, Value)>& rotate) {
    return [=](Value x, Value cos, Value sin) {
      const Value turned = rotate(slice(x, 3, 0, turning), unsqueeze(cos, {1}), unsqueeze(sin, {1}));
      return concat({turned, slice(x, 3, turning, 8 - turning)}, 3);
    };
  };
  check(turning / 2, [&](Value x, Value cos, Value sin) { return rotate_heads(x, {cos, sin, interleaved}); });
  check(turning, partly([&](Value x, Value cos, Value sin) {
          const Values halves = cut_pairs(x, interleaved);
          return x * cos + sin * join_pairs({-halves[1], halves[0]}, interleaved);
        }));
  check(turning / 2, partly([&](Value x, Value cos, Value sin) {
          const Values halves = cut_pairs(x, interleaved);
          return join_pairs({halves[0] * cos - halves[1] * sin, halves[0] * sin + halves[1] * cos}, interleaved);
        }));
}

TEST_CASE("what only resembles rotary embedding stays") {
  using Swap = std::function<Value(Value, Value)>;
  for (const Swap& swap : std::vector<Swap>{
           [](Value x, Value) { return join_pairs({-cut_pairs(x, false)[0], cut_pairs(x, false)[1]}, false); },
           [](Value x, Value) { return join_pairs({-cut_pairs(x, true)[1], cut_pairs(x, true)[0]}, false); },
           [](Value x, Value other) {
             return join_pairs({-cut_pairs(other, false)[1], cut_pairs(x, false)[0]}, false);
           },
           [](Value x, Value) { return reshape(flip(reshape(x, {8, 2, 4}), {2}), {8, 8}); },
       }) {
    const Spelling spelling = [&](const Values& x) { return x[0] * x[1] + swap(x[0], x[1]) * x[2]; };
    CHECK(count(steps({{8, 8}, {8, 8}, {8, 8}}, spelling), "rotary") == 0);
  }
}

TEST_CASE("the angles are one multiplication, and only the values of a projection are transposed") {
  const Formula formula = [](const Values& x) {
    const Values heads = split(split_heads(x[0], 8), 1, {6, 2});
    const Value angles = matmul(x[1], transposed(x[2]));
    return Values{rotate_heads(heads[0], {sigmoid(angles), tanh(angles)}), heads[1]};
  };
  const Outcome outcome = run({{2, 50, 64}, {1, 50, 1}, {4, 1}}, formula);
  CHECK(products(outcome) == 0);
  CHECK(outcome.arena_bytes < 50 * 64 * sizeof(float));
}

TEST_CASE("a product of flattened rows takes in its activation and residual") {
  const Spelling spelling = [](const Values& x) {
    const auto layer = [&](Value rows) { return reshape(matmul(as_matrix(rows, 2), x[1]), rows.shape()); };
    return layer(tanh(layer(x[0]))) + x[0];
  };
  CHECK(steps({{2, 3, 8}, {8, 8}}, spelling, 1) == Names{"matmul", "matmul"});
}

TEST_CASE("products of one input are merged, whatever their weights and however many rows there are") {
  const Weights weights = GENERATE(Weights::kFloats, Weights::kBlocks, Weights::kBytes);
  const Int rows = GENERATE(1, 7);
  const Outcome attention = run(
      {{1, rows, 64}, {8}},
      [&](const Values& x) {
        return Values{tanh(project(weights, x[0], 24, 1)), project(weights, x[0], 8, 2) + x[1],
                      project(weights, x[0], 8, 3), project(weights, x[0], 9, 4)};
      },
      1);
  CHECK(products(attention) == 2);  // one has an activation

  const UnaryOp activation = GENERATE(UnaryOp::kSilu, UnaryOp::kGeluTanh);
  const Outcome mlp = run(
      {{1, rows, 64}, {20}},
      [&](const Values& x) {
        return Values{project(weights, x[0], 20, 1) * unary(activation, project(weights, x[0], 20, 2) + x[1])};
      },
      1);
  CHECK(products(mlp) == 1);
  CHECK(mlp.ran_simd("gate"));
}

TEST_CASE("a gate reads both halves of one tensor") {
  const auto gated = [](int activated, int linear) {
    return steps({{3, 10}}, [=](const Values& x) {
      const Values halves = split_evenly(x[0], -1, 2);
      return halves[linear] * (halves[activated] * sigmoid(halves[activated]));
    });
  };
  CHECK(gated(0, 1) == Names{"gate"});
  CHECK(gated(1, 0) == Names{"gate"});
  CHECK(count(gated(1, 1), "gate") == 0);
}

TEST_CASE("the steps before a slice of one position compute only that") {
  const Weights weights = GENERATE(Weights::kFloats, Weights::kBlocks);
  const Int batch = GENERATE(1, 2);
  const Outcome outcome = run({{batch, 100, 32}, {100, 1}, {32}}, [&](const Values& x) {
    const Value sum = x[0] + project(weights, x[0], 32, 1);
    const Value normed = norm(sum) * x[2];
    const Value hidden = unary(UnaryOp::kSilu, project(weights, normed, 64, 2)) * project(weights, normed, 64, 3);
    const Value logits = project(weights, project(weights, hidden, 32, 4) + sum, 50, 5) * x[1];
    return Values{slice(reshape(logits, {batch, 100, 5, 10}), 1, 99, 1)};
  });
  CHECK(outcome.arena_bytes < 100 * 32 * sizeof(float));
}

TEST_CASE("all positions are computed for a step that needs them") {
  for (const Formula& formula : std::vector<Formula>{
           [](const Values& x) { return Values{slice(project(Weights::kBytes, exp(x[0]), 8, 1), 1, 5, 1)}; },
           [](const Values& x) { return Values{slice(softmax(exp(x[0]), 1) * x[0], 1, 5, 1)}; },
           [](const Values& x) { return Values{slice(matmul(x[0], exp(x[0])), 1, 5, 1)}; },
           [](const Values& x) { return Values{slice(matmul(x[0], take(exp(x[0]), 0, 1)), 1, 5, 1)}; },
           [](const Values& x) { return Values{slice(reshape(exp(x[0]), {32, 2, 32}), 0, 5, 1)}; },
           [](const Values& x) { return Values{slice(exp(x[0]), 1, 5, 1), slice(tanh(exp(x[0])), 1, 6, 1)}; },
           [](const Values& x) { return Values{slice(tanh(exp(x[0])), 1, 5, 1), exp(x[0])}; },
       }) {
    run({{2, 32, 32}}, formula);
  }
}

}  // namespace flatrun::test
