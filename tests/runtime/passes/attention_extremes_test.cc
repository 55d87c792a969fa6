// Fused attention gives what its formula does on NaN, infinite, huge and tiny numbers.
#include <algorithm>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include "ops/expr/attention.h"
#include "tests/support/cpu.h"
#include "tests/support/programs.h"

namespace flatrun::test {
namespace {

using namespace ops;

Value plain_softmax(Value scores) { return softmax(scores, -1); }
Value without_nan(Value scores) { return unary(UnaryOp::kReplaceNan, softmax(scores, -1)); }

// The inputs are the queries, the keys, the values and a mask.
std::vector<double> fused_result(const std::vector<Tensor>& inputs, Value (*weigh)(Value) = plain_softmax) {
  const Formula formula = [&](const Values& x) {
    return Values{mix_values(weigh(add_to_scores(attention_scores(x[0], x[1], 1), x[3])), x[2])};
  };
  const Outcome outcome = check_against_plain(formula, inputs);
  CHECK(outcome.kernels.size() == 1);
  CHECK(outcome.count("attention") == 1);
  return numbers(outcome.results[0]);
}

// With scores that are the mask, and values of one column.
std::vector<double> weighted(Int queries, const std::vector<double>& mask, const std::vector<double>& values) {
  const Shape column{1, 1, std::ssize(values), 1};
  return fused_result({f32({1, 1, queries, 1}, std::vector<double>(queries, 0)), counting(DType::kFloat32, column),
                       f32(column, values), f32({std::ssize(mask)}, mask)});
}

}  // namespace

TEST_CASE("NaN and infinities reach the results that they reach in the formula") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  const Int queries = GENERATE(3, 17);
  const Int mask_width = GENERATE(1, 19);
  Random random(1);
  for (int trial = 0; trial < 45; ++trial) {
    std::vector inputs{random.f32({1, 2, queries, 4}), random.f32({1, 2, 19, 4}), random.f32({1, 2, 19, 3}),
                       random.f32({queries, mask_width})};
    std::fill_n(inputs[3].values<float>().begin(), mask_width, -kInf);
    for (int i = 0; i < 2; ++i) {
      const std::span values = inputs[random.integer(0, 3)].values<float>();
      values[random.integer(0, std::ssize(values) - 1)] =
          static_cast<float>(std::array{kNan, kInf, -kInf}[trial / 3 % 3]);
    }
    CAPTURE(trial, queries, mask_width);
    fused_result(inputs, std::array{plain_softmax, weights_or_zeros, without_nan}[trial % 3]);
  }
}

TEST_CASE("hidden keys before and after the visible ones are not read") {
  const double hidden = GENERATE(-kInf, std::numeric_limits<float>::lowest());
  const Int queries = GENERATE(1, 17);
  const Formula formula = [](const Values& x) {
    return Values{mix_values(plain_softmax(add_to_scores(attention_scores(x[0], x[1], 1), x[2])), x[1])};
  };
  const Outcome outcome = run_formula(formula,
                                      {counting(DType::kFloat32, {1, 1, queries, 1}),
                                       f32({1, 1, 4, 1}, {kNan, 3, 3, kNan}), f32({4}, {hidden, 0, 0, hidden})},
                                      {});
  check_close(outcome.results[0], f32({1, 1, queries, 1}, std::vector<double>(queries, 3)));
}

TEST_CASE("weights count down to the smallest that float32 holds") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  const Int queries = GENERATE(1, 17);
  for (const double score : {-86, -95}) {
    const double y = weighted(queries, {0, score, -1e9}, {0, 1e38, 1e38})[0];
    CHECK(std::abs(y / (std::exp(score) * 1e38) - 1) < 1e-3);
  }
  CHECK(weighted(queries, {0, -100}, {1, kInf})[0] == kInf);
  CHECK(std::isnan(weighted(queries, {0, -110}, {1, kInf})[0]));
}

TEST_CASE("the mean of huge values does not overflow") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  for (const double huge : {1e30, -3e38}) {
    CHECK(std::abs(weighted(GENERATE(1, 17), {0, 0, 0}, {huge, huge, huge})[0] / huge - 1) < 1e-6);
  }
}

TEST_CASE("a scale on the queries keeps their products with the keys from overflowing") {
  const Int queries = GENERATE(1, 17);
  Random random(4);
  const Formula formula = [](const Values& x) {
    return Values{matmul(softmax(matmul(x[0] * 0x1p-10, transposed(x[1])), -1), x[2])};
  };
  const Outcome outcome =
      check_against_plain(formula, {random.tensor(DType::kFloat32, {queries, 4}, 1e19, 1e20),
                                    random.tensor(DType::kFloat32, {7, 4}, 1e19, 1e20), random.f32({7, 3})});
  CHECK(outcome.ran_simd("attention"));
  CHECK(std::ranges::all_of(numbers(outcome.results[0]), [](double y) { return std::isfinite(y); }));
}

TEST_CASE("a cache's unused rows are left out without a copy") {
  const Int queries = GENERATE(1, 17);
  const Int shared_heads = GENERATE(1, 2, 4);
  const double unused = GENERATE(kNan, kInf);
  const Ints counts{5, 2};
  Random random(2);
  Tensor cache = random.f32({2, shared_heads, 9, 4});
  for (Int at = 0; float& x : cache.values<float>()) {
    if (at / 4 % 9 >= counts[at / (shared_heads * 9 * 4)]) x = static_cast<float>(unused);
    ++at;
  }
  const Formula formula = [&](const Values& x) {
    const Value rows = slice(x[1], 2, 0, 7);
    const Value lengths = int64s(rows.program(), counts);
    const Value seen = iota(rows.program(), 7) < along_axis(lengths, 0, 4);
    return Values{mix_values(softmax(hide_scores(attention_scores(x[0], rows, 0), seen), -1), used_rows(rows, seen))};
  };
  const Outcome outcome = check_against_plain(formula, {random.f32({2, 4, queries, 4}), cache});
  CAPTURE(outcome.kernels);
  CHECK(outcome.count("select") == 0);
  CHECK(outcome.ran_simd("attention"));
  CHECK(std::ranges::all_of(numbers(outcome.results[0]), [](double y) { return std::isfinite(y); }));
}

TEST_CASE("cleared rows that are then moved stay cleared") {
  Random random(3);
  const Tensor used = bools({3, 1, 1, 3}, {1, 0, 0, 1, 1, 0, 1, 1, 1});
  for (const Ints& order : {Ints{0, 2, 1, 3}, {1, 0, 2, 3}, {0, 1, 3, 2}}) {
    const Formula formula = [&](const Values& x) {
      const Value values = transpose(used_rows(x[0], x[1]), order);
      const Value scores = attention_scores(x[0], x[0], 0);
      return Values{mix_values(softmax(hide_scores(scores, causal_mask(scores, 0)), -1), values)};
    };
    CHECK(check_against_plain(formula, {random.f32({3, 3, 3, 3}), used}).count("select") == 1);
  }
}

}  // namespace flatrun::test
