// Which side computes what, and what crosses between them.
#include <catch2/generators/catch_generators.hpp>

#include "tests/device/runtime/test_device.h"
#include "tests/support/programs.h"

namespace flatrun::test {
namespace {

using Names = std::vector<std::string>;
constexpr DType kFloat = DType::kFloat32;

struct Pair {
  explicit Pair(const GraphBuilder& graph, bool optimize = true)
      : plain(graph.build({.optimize = false})), device(graph.build({.device = "cuda", .optimize = optimize})) {}

  Usage check(const NamedTensors& inputs, const Names& outputs, const RunOptions& options = {}) const {
    NamedTensors found;
    const Usage usage = usage_of([&] { found = device.run(inputs, outputs, options); });
    const NamedTensors expected = plain.run(inputs, outputs);
    for (const std::string& name : outputs) check_close(found.at(name), expected.at(name));
    return usage;
  }

  Model plain;
  Model device;
};

// "gpu", "transfer" or "cpu" for each step of a run.
Names sides_of(const Pair& models, const NamedTensors& inputs) {
  std::vector<StepProfile> profile;
  models.check(inputs, {"y"}, {.profile = &profile});
  Names sides;
  for (const StepProfile& step : profile) {
    const std::string prefix = step.kernel.substr(0, step.kernel.find(':'));
    sides.push_back(prefix == "gpu" || prefix == "transfer" ? prefix : "cpu");
  }
  return sides;
}

// y = tanh(h * w), n times over, from h = tanh(x). The last h before that is "previous".
GraphBuilder repeated_layer(const Tensor& w) {
  GraphBuilder graph;
  graph.input("x", kFloat).input("n", DType::kInt32).constant("w", w).op("tanh", {"x"}, {"start"});
  graph.constant("zero", i32({}, {0})).constant("one", i32({}, {1}));
  const std::vector<std::pair<std::string, std::string>> carried{{"i", "zero"}, {"h", "start"}, {"old", "start"}};
  for (const auto& [v, start] : carried) {
    graph.op("enter", {start}, {v + "/in"}, {.ints = {1}}).op("merge", {v + "/in", v + "/next"}, {v});
  }
  graph.op("less", {"i", "n"}, {"holds"}).op("loop_cond", {"holds"}, {"go"});
  for (const auto& [v, start] : carried) graph.op("switch", {v, "go"}, {v + "/done", v + "/body"});
  graph.op("add", {"i/body", "one"}, {"i+1"}).op("next_iteration", {"i+1"}, {"i/next"});
  graph.op("matmul", {"h/body", "w"}, {"product"}).op("tanh", {"product"}, {"new"});
  graph.op("next_iteration", {"new"}, {"h/next"}).op("next_iteration", {"h/body"}, {"old/next"});
  graph.op("exit", {"h/done"}, {"y"}).op("exit", {"old/done"}, {"previous"});
  return graph;
}

}  // namespace

TEST_CASE("a primitive with no GPU kernel runs on the CPU, between transfers") {
  GraphBuilder graph;
  graph.input("x", kFloat).op("sigmoid", {"x"}, {"a"}).op("lgamma", {"a"}, {"b"}).op("tanh", {"b"}, {"y"});
  const Pair models(graph);
  Random random(1);
  CHECK(sides_of(models, {{"x", random.f32({100})}}) ==
        Names{"transfer", "gpu", "transfer", "cpu", "transfer", "gpu", "transfer"});
  for (const int replays : {0, 2, 2}) CHECK(models.check({{"x", random.f32({100})}}, {"y"}).replays == replays);
}

TEST_CASE("a tensor with more axes than a job can index is left to the CPU") {
  GraphBuilder graph;
  const Pair models(graph.input("x", kFloat).op("tanh", {"x"}, {"y"}));
  CHECK(sides_of(models, {{"x", Random(1).f32(Shape(9, 2))}}) == Names{"cpu"});
}

TEST_CASE("arithmetic on shapes stays on the host") {
  GraphBuilder graph;
  graph.input("x", kFloat).input("extents", DType::kInt64).op("add", {"extents", "extents"}, {"shape"});
  const Pair models(graph.op("reshape", {"x", "shape"}, {"matrix"}).op("tanh", {"matrix"}, {"y"}));
  CHECK(sides_of(models, {{"x", Random(1).f32({120})}, {"extents", i64({2}, {5, 6})}}) ==
        Names{"cpu", "cpu", "transfer", "gpu", "transfer"});
}

TEST_CASE("a tensor stays on the device from one stage to the next") {
  GraphBuilder graph;
  graph.input("x", kFloat).input("shape", DType::kInt64).op("sigmoid", {"x"}, {"a"});
  const Pair models(graph.op("reshape", {"a", "shape"}, {"b"}).op("softmax", {"b"}, {"y"}), GENERATE(true, false));
  Random random(2);
  const auto inputs = [&](double rows) {
    return NamedTensors{{"x", random.f32({6000})}, {"shape", i64({2}, {rows, -1})}};
  };
  models.check(inputs(10), {"y"});
  for (const double rows : {10, 20, 10}) {
    const Usage usage = models.check(inputs(rows), {"y"});
    CHECK(usage.uploaded == 24000);
    CHECK(usage.downloaded == 24000 + 3 * kWaitBytes);
    CHECK(usage.allocations == 0);
  }
  models.check(inputs(10), {"a", "b", "y"});
}

TEST_CASE("a loop keeps its state on the device, in memory that does not grow with the trips") {
  Random random(3);
  const Pair models(repeated_layer(random.tensor(kFloat, {64, 64}, -0.2, 0.2)), GENERATE(true, false));
  const auto run = [&](double trips) {
    return models.check({{"x", random.f32({32, 64})}, {"n", i32({}, {trips})}}, {"y", "previous"});
  };
  constexpr long kStateBytes = 32 * 64 * sizeof(float);
  for (const double trips : {0, 1, 4}) run(trips);
  const Usage usage = run(30);
  CHECK(usage.uploaded == kStateBytes);
  CHECK(usage.downloaded == 2 * kStateBytes + (1 + 30) * kWaitBytes);
  CHECK(usage.replays == 1 + 30);
  CHECK(usage.allocations == 0);
}

TEST_CASE("an op whose shapes depend on data reads it from the device") {
  GraphBuilder graph;
  graph.input("x", DType::kInt32)
      .op("multiply", {"x", "x"}, {"squares"})
      .op("unique", {"squares"}, {"values", "groups"});
  const Pair models(graph.op("cumsum", {"values"}, {"y"}, {.ints = {0, 0}}));
  Random random(4);
  for (const double range : {3, 100, 3, 3})
    models.check({{"x", random.tensor(DType::kInt32, {500}, 0, range)}}, {"y", "groups"});
}

TEST_CASE("a result may be an input, a constant, a part of another, or empty") {
  const Formula formula = [](const ops::Values& x) {
    const ops::Value y = x[0] * x[1];
    return ops::Values{x[0], x[1], y, y, reshape(y, {2, -1}), slice(y, 0, 64, 64), slice(y, 0, 0, 0), -y};
  };
  Random random(5);
  const std::vector inputs{random.f32({200}), random.f32({200})};
  const Outcome plain = run_formula(formula, inputs, {.optimize = false}, 1);
  const Outcome found = run_formula(formula, inputs, {.device = "cuda", .optimize = GENERATE(true, false)}, 1);
  for (std::size_t i = 0; i < plain.results.size(); ++i) check_equal(found.results[i], plain.results[i]);
}

}  // namespace flatrun::test
