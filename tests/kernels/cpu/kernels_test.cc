// What the table in tests/primitives cannot say: relative accuracy, and kernels as parts of a plan.
#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include "ops/expr/windows.h"
#include "runtime/plan/plan.h"
#include "tests/support/cpu.h"
#include "tests/support/layers.h"

namespace flatrun::test {

using namespace ops;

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

TEST_CASE("erf and tanh keep their relative accuracy near zero") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  const auto op = GENERATE(UnaryOp::kErf, UnaryOp::kTanh);
  const Formula relative = [&](const Values& x) { return Values{unary(op, x[0]) / x[0]}; };
  check_against_plain(relative, {f32({5}, {1e-20, -1e-7, 1e-3, 0.1, -0.4})}, SIZE_MAX, 1e-6);
}

TEST_CASE("16-bit floats are computed in float32 and rounded once") {
  const Tensor ones = Random(1).tensor(DType::kFloat16, {5000}, 1, 1);
  const Outcome outcome = check_against_plain([](const Values& x) { return Values{total(x[0])}; }, {ones});
  check_equal(outcome.results[0], tensor(DType::kFloat16, {}, {5000}));  // adding in float16 would stop at 2048
}

TEST_CASE("concat puts back together what split took apart, for long and short rows") {
  for (const Shape& shape : {Shape{300, 100}, Shape{300, 3}, Shape{2, 100}}) {
    const Tensor whole = counting(DType::kInt32, shape);
    const Formula rejoin = [&](const Values& x) { return Values{concat(split(x[0], 1, {1, 0, shape[1] - 1}), 1)}; };
    check_equal(check_against_plain(rejoin, {whole}).results[0], whole);
  }
}

TEST_CASE("composed maxima are NaN for only NaN, and -inf for nothing larger") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  constexpr double kLowest = std::numeric_limits<float>::lowest();
  // Each channel is one window of two pixels.
  const std::vector<double> pixels{kNan, kNan, -kInf, -kInf, -kInf, kNan, kNan, -kInf, kNan, -kInf, kLowest, -2};
  const Formula with_padding = [](const Values& x) {
    return Values{pixels_of_maxima(x[0], {{3}, {1}, {1}, {1}, {0}}, {1})};
  };
  check_equal(check_against_plain(with_padding, {f32({1, 2, 6}, pixels)}).results[0],
              i64({1, 1, 6}, {0, 1, 0, 0, 1, 1}));

  const Formula global = [](const Values& x) { return Values{largest(x[0], {1})}; };
  check_equal(check_against_plain(global, {f32({1, 2, 2}, {kNan, -kInf, kNan, -kInf})}).results[0],
              f32({1, 1, 2}, {kNan, -kInf}));
}

TEST_CASE("a node whose result is empty needs no kernel") {
  const Formula formula = [](const Values& x) {
    return Values{softmax(x[0], 0), softmax(x[0], 1), sum(x[0], {2}), standardize(x[0], -1, 1e-5)};
  };
  CHECK(check_against_plain(formula, {f32({2, 0, 3}, {})}).kernels.empty());
}

TEST_CASE("plans for different row counts share one packed weight") {
  const ConstantPtr weights = make_constant(Random(6).f32({1024, 1024}));
  const runtime::Backend backend({.threads = 2, .memory_limit = 7 << 20});  // room for one copy
  const auto plan_for = [&](Int rows, const MatMul& matmul) {
    Program program(backend.evaluator(), Folding::kWeights);
    program.outputs = {emit(matmul, {program.input({DType::kFloat32, {rows, 1024}}), program.constant(weights)})};
    return compile(program, backend);
  };
  std::vector<runtime::Plan> plans;
  for (const Int rows : {1, 6, 7, 128, 1000}) REQUIRE_NOTHROW(plans.push_back(plan_for(rows, {})));
  CHECK_THROWS_AS(plan_for(1, {.transpose_b = true}), Error);
}

TEST_CASE("the layers of common networks get no reference kernel") {
  Random random(4);
  const Formula network = [](const Values& x) {
    const Window same = square_window(3, 1);
    const Value dense = relu(conv(x[0], x[1], x[4], same) + x[0]);
    const Value pooled = emit(Pool{PoolOp::kMax, same}, {clip(conv(dense, x[2], x[4], same, 32), 0, 6)});
    const Value tokens = reshape(unary(UnaryOp::kGelu, matmul(pooled, x[3]) + x[4]), {2, 98, 32});
    return Values{matmul(tokens, transposed(tokens))};
  };
  const std::vector inputs{random.f32({1, 14, 14, 32}), random.tensor(DType::kFloat32, {32, 32, 3, 3}, -0.1, 0.1),
                           random.f32({32, 1, 3, 3}), random.tensor(DType::kFloat32, {32, 32}, -0.1, 0.1),
                           random.f32({32})};
  for (const bool constant_weights : {false, true}) {
    const Outcome outcome = check_against_plain(network, inputs, constant_weights ? 1 : SIZE_MAX, 1e-4);
    CAPTURE(outcome.kernels);
    CHECK(outcome.kernels.size() == 5);
    CHECK(outcome.count("onednn:") == (constant_weights ? 0 : 2));
    CHECK(outcome.count("ref") + outcome.count("plain") == 0);
  }
}

}  // namespace flatrun::test
