// What the table in tests/primitives cannot say: kernels as parts of a plan.
#include <catch2/generators/catch_generators.hpp>

#include "ops/expr/quantization.h"
#include "ops/expr/windows.h"
#include "tests/support/programs.h"

namespace flatrun::test {
namespace {

using namespace ops;

// Checks that the device gives the CPU's results and leaves it no work, and returns the device's run.
Outcome check_on_device(const Formula& formula, const std::vector<Tensor>& inputs, double tolerance = 0,
                        std::size_t first_constant = SIZE_MAX, bool optimize = false) {
  const Outcome plain = run_formula(formula, inputs, {.threads = 1, .optimize = false}, first_constant);
  Outcome found = run_formula(formula, inputs, {.device = "cuda", .optimize = optimize}, first_constant);
  CAPTURE(found.kernels);
  CHECK(found.count("gpu:") + found.count("transfer:") == std::ssize(found.kernels));
  check_close(found.results[0], plain.results[0], tolerance);
  return found;
}

std::string message_of(const std::function<void()>& action) try {
  action();
  return "no error";
} catch (const Error& error) {
  return error.what();
}

}  // namespace

TEST_CASE("a contiguous slice is a view only where it stays aligned") {
  Random random(2);
  for (const Int start : {64, 65}) {
    const Formula formula = [start](const Values& x) { return Values{tile(slice(-x[0], 0, start, 128), {2})}; };
    CHECK(check_on_device(formula, {random.f32({300})}).count("gpu:slice") == start % 2);
  }
}

TEST_CASE("kernels overwrite values that nothing reads later") {
  const Formula formula = [](const Values& x) {
    return Values{emit(Scan{.axis = 1}, {softmax(standardize(x[0] + x[0], -1, 1e-5), 1)})};
  };
  check_on_device(formula, {Random(1).f32({7, 101})}, 4e-6, SIZE_MAX, /*optimize=*/true);
}

TEST_CASE("dynamic quantisation stays on the device") {
  const auto formula = [](const Values& x) { return Values{dequantize(quantize_dynamically(x[0]))}; };
  check_on_device(formula, {Random(2).f32({9, 50})}, 1e-6, SIZE_MAX, /*optimize=*/true);
}

TEST_CASE("an infinite weight of a transposed convolution reaches only the results that it is a term of") {
  const std::size_t first_constant = GENERATE(1, 2);
  Random random(7);
  Tensor weights = random.f32({3, 2, 3, 3});
  weights.values<float>()[0] = weights.values<float>()[17] = kInf;
  // Cropping one side leaves uneven padding, which is written out as zeros.
  const Window window{{3, 3}, {1, 1}, {1, 1}, {1, 0}, {0, 0}};
  const Formula formula = [&](const Values& x) { return Values{transposed_conv(x[0], x[1], {}, window, {6, 6})}; };
  check_on_device(formula, {random.f32({1, 5, 5, 3}), weights}, 1e-5, first_constant);
}

TEST_CASE("layer norm takes values whose squares overflow") {
  const Formula formula = [](const Values& x) { return Values{standardize(x[0], -1, 1e-5)}; };
  check_close(check_on_device(formula, {f32({2}, {-1e25, 1e25})}, 1e-5).results[0], f32({2}, {-1, 1}));
}

TEST_CASE("fp16 rounds the operands of matmul, but not its sums or epilogue") {
  Random random(8);
  const Formula product = [](const Values& x) { return Values{emit(MatMul{.epilogue = {.bias = true}}, x)}; };
  const std::vector inputs{random.f32({40, 64}), random.f32({64, 24}), random.f32({24})};
  const auto rounded = [](const Tensor& x) { return x.to(DType::kFloat16).to(DType::kFloat32); };
  check_close(run_formula(product, inputs, {.device = "cuda", .precision = Precision::kFloat16}).results[0],
              run_formula(product, {rounded(inputs[0]), rounded(inputs[1]), inputs[2]}, {}).results[0], 2e-5);
}

TEST_CASE("a fault names its node and spoils no later run, whether launched, recorded or replayed") {
  Random random(9);
  GraphBuilder graph;
  graph.constant("table", random.f32({10, 8})).input("i", DType::kInt64).input("divisor", DType::kInt64);
  graph.op("divide", {"i", "divisor"}, {"quotient"}).op("gather", {"table", "quotient"}, {"y"}, {.ints = {0}});
  const Model plain = graph.build({.optimize = false});
  const Model model = graph.build({.device = "cuda"});
  for (const double divisor : {0, 2, 1, 2, 0, 1, 3}) {
    CAPTURE(divisor);
    Tensor indices = random.tensor(DType::kInt64, {100}, 0, 10);
    indices.values<Int>()[40] = 15;
    const NamedTensors inputs{{"i", indices}, {"divisor", i64({}, {divisor})}};
    if (divisor < 2) {
      check_error([&] { model.run(inputs); }, message_of([&] { plain.run(inputs); }));
    } else {
      check_equal(model.run(inputs).at("y"), plain.run(inputs).at("y"));
    }
  }
}

}  // namespace flatrun::test
