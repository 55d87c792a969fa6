// Model::quantized on SameDiff graphs. tests/cli/quantize_test.py has those of ONNX.
#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

constexpr DType kFloat = DType::kFloat32;

double distance(const Tensor& found, const Tensor& expected) {
  REQUIRE(found.type() == expected.type());
  const std::vector<double> a = numbers(found);
  double errors = 0;
  double squares = 0;
  for (std::size_t i = 0; const double b : numbers(expected)) {
    errors += std::pow(a[i++] - b, 2);
    squares += b * b;
  }
  return std::sqrt(errors / squares);
}

// The second matrix is small, so it is the cheaper one to keep wide.
Model perceptron() {
  Random random(1);
  return GraphBuilder()
      .input("x", kFloat, Shape{-1, 256})
      .constant("w", random.f32({256, 96}))
      .constant("v", random.f32({5, 96}))
      .op("matmul", {"x", "w"}, {"product"})
      .op("relu", {"product"}, {"hidden"}, {.floats = {0}})
      .op("matmul", {"hidden", "v"}, {"y"}, {.ints = {0, 1}})
      .build();
}

std::vector<std::string> forms_of(const QuantizeReport& report) {
  std::vector<std::string> forms;
  for (const WeightReport& weight : report.weights) {
    forms.push_back(weight.name + " " + weight.format + " " + weight.activations);
  }
  return forms;
}

}  // namespace

TEST_CASE("each target gives its forms, which survive saving and outlive the source") {
  struct Target {
    QuantizeTo to;
    bool has_data;
    std::vector<std::string> forms;
    double most_error;
  };
  const Target target = GENERATE(Target{QuantizeTo::kFloat16, false, {"w float16 ", "v float16 "}, 1e-3},
                                 Target{QuantizeTo::kInt8, false, {"w int8 on the fly", "v int8 "}, 0.02},
                                 Target{QuantizeTo::kInt8, true, {"w int8 calibrated", "v int8 calibrated"}, 0.03},
                                 Target{QuantizeTo::kInt4, true, {"w int4 in blocks", "v int8 in blocks"}, 0.1});
  Random random(2);
  QuantizeReport report;
  QuantizeOptions options{.to = target.to, .report = &report};
  if (target.has_data) options.calibration = {{{"x", random.f32({300, 256})}}};
  const Model copy = perceptron().quantized(options);
  CHECK(forms_of(report) == target.forms);
  CHECK(report.errors.contains("y") == target.has_data);
  REQUIRE(copy.outputs().size() == 1);

  const NamedTensors inputs{{"x", random.f32({9, 256})}};
  const Tensor found = copy.run(inputs).at("y");
  CHECK(distance(found, perceptron().run(inputs).at("y")) < target.most_error);
  check_equal(Model::from_bytes(copy.to_bytes()).run(inputs).at("y"), found);
}

TEST_CASE("a convolution's scales run along its filters, whichever axis those are") {
  Random random(3);
  const Tensor uneven = op("multiply", {random.f32({3, 3, 8, 4}), f32({4}, {1, 1e-3, 30, 1})});
  const Model source = GraphBuilder()
                           .input("x", kFloat, Shape{1, 6, 6, 8})
                           .constant("w", uneven)
                           .constant("back", f32({4}, {1, 1e3, 1.0 / 30, 1}))
                           .op("conv2d", {"x", "w"}, {"raw"}, {.ints = {3, 3, 1, 1, 0, 0, 1, 1, 1, 1}})
                           .op("multiply", {"raw", "back"}, {"y"})
                           .build();
  QuantizeReport report;
  source.quantized({.calibration = {{{"x", random.f32({4, 6, 6, 8})}}}, .report = &report});
  CHECK(forms_of(report) == std::vector<std::string>{"w int8 calibrated"});
  CHECK(report.errors.at("y") < 0.01);
}

TEST_CASE("quantising can be cancelled at each step") {
  const std::string last = GENERATE("calibrating", "quantising", "comparing");
  Random random(4);
  QuantizeReport report;
  bool is_cancelled = false;
  const QuantizeOptions options{
      .to = QuantizeTo::kInt4,
      .calibration = {{{"x", random.f32({100, 256})}}},
      .progress = [&](std::string_view step, std::int64_t, std::int64_t) { is_cancelled |= step == last; },
      .report = &report,
      .is_cancelled = [&] { return is_cancelled; }};
  check_error([&] { perceptron().quantized(options); }, "cancelled", ErrorKind::kCancelled);
}

}  // namespace flatrun::test
