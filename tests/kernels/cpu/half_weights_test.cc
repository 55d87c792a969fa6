// How much memory weights take, and the precision bf16.
#include <catch2/generators/catch_generators.hpp>
#include <ranges>

#include "kernels/cpu/precision.h"
#include "kernels/weight_cache.h"
#include "tests/support/cpu.h"
#include "tests/support/layers.h"
#include "tests/support/programs.h"

namespace flatrun::test {
namespace {

using namespace ops;

// Checks the optimised results against the plain ones, and that the plan keeps little more than the constants' bytes.
// Only the first input is not a constant.
Outcome check_resident_once(const Formula& formula, const std::vector<Tensor>& inputs, double tolerance) {
  const kernels::WeightCache::Receipt receipt;
  const Outcome tuned = run_formula(formula, inputs, {.threads = 3}, 1);
  std::size_t kept = 0;
  for (const auto& [address, size] : receipt.sizes) kept += size;
  std::size_t given = 0;
  for (const Tensor& constant : std::span(inputs).subspan(1)) given += constant.byte_size();
  CHECK(kept <= given + given / 8);
  check_close(tuned.results[0], run_formula(formula, inputs, {.optimize = false}, 1).results[0], tolerance);
  return tuned;
}

Value wide(Value x) { return cast(x, DType::kFloat32); }

bool offers_bf16() try {
  kernels::cpu::require_precision(Precision::kBFloat16);
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace

TEST_CASE("weights stay at 16 bits, also with a scale folded into them") {
  const LesserCpu cpu(GENERATE(0, 2));
  const DType half = GENERATE(DType::kFloat16, DType::kBFloat16);
  Random random(1);
  const auto weights = [&](const Shape& shape) { return random.tensor(half, shape, -0.1, 0.1); };

  const Formula product = [](const Values& x) { return Values{matmul(x[0], wide(x[1])) * x[2]}; };
  for (const Int rows : {1, 60}) {
    const std::vector inputs{random.f32({rows, 150}), weights({150, 250}), random.f32({250})};
    CHECK(check_resident_once(product, inputs, 2e-5).kernels.size() == 1);
  }

  const Formula layer = [](const Values& x) { return Values{conv(x[0], wide(x[1]), {}, square_window(3, 1)) * x[2]}; };
  const std::vector inputs{random.f32({7, 4, 4, 83}), weights({96, 83, 3, 3}), random.f32({96})};
  CHECK(check_resident_once(layer, inputs, 5e-5).count("winograd") == 1);

  const Formula attention = [](const Values& x) {
    const auto heads = [](Value y) { return transpose(reshape(y, {1, 5, 2, 64}), {0, 2, 1, 3}); };
    const auto project = [&](int i) { return matmul(x[0], wide(x[i])); };
    const Value scores = matmul(heads(project(1)), transposed(heads(project(2) * 0.3)));
    return Values{matmul(softmax(scores, 3), heads(project(3)))};
  };
  const std::vector parts{random.f32({1, 5, 128}), weights({128, 128}), weights({128, 128}), weights({128, 128})};
  CHECK(check_resident_once(attention, parts, 2e-5).count("matmul") == 1);
}

TEST_CASE("weights are packed from the parts that they were joined from") {
  const bool ends_in_float32 = GENERATE(false, true);
  Random random(6);
  const auto halves = [&](const Shape& shape) { return random.tensor(DType::kBFloat16, shape, -0.1, 0.1); };
  // No part ends where a panel does.
  const Tensor last = ends_in_float32 ? random.f32({301, 3}) : halves({301, 3}).to(DType::kFloat32);
  const std::vector inputs{random.f32({2, 301}), halves({301, 37}), halves({70, 301}).to(DType::kFloat32), last};
  const Formula formula = [](const Values& x) {
    return Values{matmul(x[0], concat({wide(x[1]), transposed(x[2]), x[3]}, 1))};
  };
  const Tensor expected = run_formula(formula, inputs, {.optimize = false}, 1).results[0];
  const kernels::WeightCache::Receipt receipt;
  check_close(run_formula(formula, inputs, {.threads = 3}, 1).results[0], expected, 2e-5);
  const std::size_t panels = 301 * 112 * (ends_in_float32 ? sizeof(float) : sizeof(BFloat16));
  CHECK(std::ranges::count(receipt.sizes | std::views::values, panels) == 1);
}

TEST_CASE("16-bit weights that are not finite are kept in float32, with their scale") {
  Random random(5);
  Tensor weights = random.f32({150, 250});
  weights.values<float>().back() = static_cast<float>(GENERATE(kInf, kNan));
  const Formula product = [](const Values& x) { return Values{matmul(x[0], wide(x[1])) * 3}; };
  check_against_plain(product, {random.f32({2, 150}), weights.to(DType::kFloat16)}, 1);
}

TEST_CASE("a tied table is resident once") {
  const DType dtype = GENERATE(DType::kFloat32, DType::kFloat16, DType::kBFloat16);
  const bool transposes_table = GENERATE(false, true);
  const Formula formula = [=](const Values& x) {
    const Value rows = tanh(wide(gather(x[1], x[0], 0)));
    return Values{transposes_table ? matmul(rows, wide(transposed(x[1])))
                                   : emit(MatMul{.transpose_b = true}, {rows, wide(x[1])})};
  };
  const std::vector inputs{i64({1, 3}, {0, 999, 500}), Random(2).tensor(dtype, {1000, 40})};
  const Outcome outcome = check_resident_once(formula, inputs, 2e-5);
  CHECK(outcome.ran_simd("tied_gather"));
  CHECK(outcome.kernels.size() == 3);
}

TEST_CASE("a square table is not tied to a product that does not transpose it") {
  const Formula formula = [](const Values& x) { return Values{matmul(gather(x[1], x[0], 0), x[1])}; };
  CHECK(check_against_plain(formula, {i64({2}, {0, 19}), Random(3).f32({20, 20})}, 1).count("tied") == 0);
}

TEST_CASE("the precision bf16 is refused where it is not offered") {
  const Formula formula = [](const Values& x) { return Values{-x[0]}; };
  const auto check_refused = [&](const char* device, const char* words) {
    check_error([&] { run_formula(formula, {f32({}, {1})}, {.device = device, .precision = Precision::kBFloat16}); },
                words, ErrorKind::kUnsupported);
  };
  check_refused("cuda", "needs the device cpu");
  const LesserCpu cpu(1);
  check_refused("cpu", "needs a CPU with AVX-512 BF16");
}

TEST_CASE("the precision bf16 rounds both operands, and sums in float32") {
  if (!offers_bf16()) return;
  Random random(4);
  const auto check = [&](const char* kernel, const Shape& x, const Shape& w, Int columns, const Formula& layer) {
    const Formula formula = [&](const Values& y) { return Values{relu(layer(y)[0] + y[2])}; };
    std::vector inputs{random.f32(x), random.f32(w), random.f32({columns})};
    const Outcome found = run_formula(formula, inputs, {.threads = 2, .precision = Precision::kBFloat16}, 1);
    CHECK(found.ran_simd(kernel));
    if (found.count("bf16") > 0) {
      for (const int i : {0, 1}) inputs[i] = inputs[i].to(DType::kBFloat16).to(DType::kFloat32);
    }
    check_close(found.results[0], run_formula(formula, inputs, {.optimize = false}, 1).results[0], 5e-5);
  };
  const Formula product = [](const Values& y) { return Values{matmul(y[0], y[1])}; };
  for (Int rows = 1; rows <= 7; ++rows) check("bf16_matmul", {rows, 14}, {14, 11 * rows}, 11 * rows, product);
  check("bf16_matmul", {8, 1100}, {1100, 5}, 5, product);
  check("matmul", {3, 7}, {7, 5}, 5, product);  // an odd depth has no pairs
  const auto convolution = [](const Window& window) -> Formula {
    return [=](const Values& y) { return Values{conv(y[0], y[1], {}, window)}; };
  };
  check("bf16_pointwise_conv", {2, 3, 3, 6}, {20, 6, 1, 1}, 20, convolution(square_window(1)));
  check("bf16_conv", {2, 5, 4, 6}, {20, 6, 5, 5}, 20, convolution(square_window(5, 2)));
}

}  // namespace flatrun::test
