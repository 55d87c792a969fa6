#include <atomic>
#include <catch2/generators/catch_generators.hpp>
#include <thread>

#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

constexpr DType kFloat = DType::kFloat32;

// y = softmax(tanh(x w + b) v)
GraphBuilder perceptron() {
  Random random(1);
  GraphBuilder graph;
  graph.input("x", kFloat, Shape{-1, 40})
      .constant("w", random.f32({40, 70}))
      .constant("b", random.f32({70}))
      .constant("v", random.f32({70, 5}))
      .op("matmul", {"x", "w"}, {"product"})
      .op("add", {"product", "b"}, {"biased"})
      .op("tanh", {"biased"}, {"hidden"})
      .op("matmul", {"hidden", "v"}, {"logits"})
      .op("softmax", {"logits"}, {"y"});
  return graph;
}

Tensor expected_for(const Tensor& x) { return perceptron().build({.optimize = false}).run({{"x", x}}).at("y"); }

}  // namespace

TEST_CASE("one model serves any batch size, far more of them than it keeps plans for") {
  const Model model = perceptron().build();
  Random random(2);
  for (int turn = 0; turn < 90; ++turn) {
    const Tensor x = random.f32({turn % 45, 40});
    check_close(model.run({{"x", x}}).at("y"), expected_for(x));
  }
}

TEST_CASE("any tensor may be asked for or fed, and only what it needs is run") {
  GraphBuilder graph;
  graph.input("x", kFloat).input("label", kFloat).constant("two", f32({}, {2}));
  graph.op("multiply", {"x", "two"}, {"doubled"}).op("subtract", {"doubled", "label"}, {"loss"});
  const Model model = graph.build();
  const Tensor one = f32({}, {1});
  check_equal(model.run({{"x", one}}, {"doubled"}).at("doubled"), f32({}, {2}));
  check_equal(model.run({{"x", one}, {"two", f32({}, {3})}}, {"doubled"}).at("doubled"), f32({}, {3}));
  check_equal(model.run({{"doubled", f32({}, {7})}, {"label", one}}).at("loss"), f32({}, {6}));
  CHECK(model.inputs_for({"doubled"}).size() == 1);
  check_error([&] { model.run({{"x", one}}); }, "missing input 'label'");
  check_error([&] { model.run({{"x", one}}, {"dubled"}); }, "no tensor named 'dubled'");
}

TEST_CASE("of many missing inputs, the first few are named") {
  GraphBuilder graph;
  for (int layer = 0; layer < 60; ++layer) {
    const std::string number = std::to_string(layer);
    graph.input("past" + number, kFloat, Shape{-1, 64}).op("identity", {"past" + number}, {"present" + number});
  }
  check_error(
      [&] { graph.build().run({}); },
      "missing input 'past0' (float32[-1, 64]), 'past1' (float32[-1, 64]), 'past2' (float32[-1, 64]) and 57 more, "
      "needed for 'present0', 'present1', 'present2', 'present3', 'present4' and 55 more");
}

TEST_CASE("an input is converted unless that would change an integer") {
  GraphBuilder graph;
  const Model model = graph.input("n", DType::kInt8).op("add", {"n", "n"}, {"sum"}).build();
  check_equal(model.run({{"n", f64({1}, {3})}}).at("sum"), tensor(DType::kInt8, {1}, {6}));
  check_error([&] { model.run({{"n", i64({1}, {300})}}); }, "input 'n': expected int8");
  check_error([&] { model.run({{"n", f32({1}, {1.5})}}); }, "input 'n': expected int8");
}

TEST_CASE("a shape that cannot work names the node and the input, and harms no later run") {
  const Model model = perceptron().build();
  const Tensor narrow = Random(1).f32({2, 39});
  check_error([&] { model.run({{"x", narrow}}); }, "node 'product' (matmul)");
  check_error([&] { model.run({{"x", narrow}}); }, "input 'x' has the shape [2, 39]");
  const Tensor x = Random(1).f32({2, 40});
  check_close(model.run({{"x", x}}).at("y"), expected_for(x));
}

TEST_CASE("shapes may depend on data") {
  GraphBuilder graph;
  graph.input("x", kFloat).input("shape", DType::kInt64).constant("one", i64({}, {1}));
  graph.op("add", {"x", "x"}, {"doubled"}).op("add", {"shape", "one"}, {"grown"});
  graph.op("reshape", {"doubled", "grown"}, {"folded"}).op("transpose", {"folded"}, {"y"});
  const Model model = graph.build({.optimize = GENERATE(true, false)});
  const Tensor x = counting(kFloat, {6});
  for (int turn = 0; turn < 2; ++turn) {
    check_equal(model.run({{"x", x}, {"shape", i64({2}, {1, 2})}}).at("y"), f32({3, 2}, {0, 6, 2, 8, 4, 10}));
    check_equal(model.run({{"x", x}, {"shape", i64({2}, {2, 1})}}).at("y"), f32({2, 3}, {0, 4, 8, 2, 6, 10}));
  }
}

TEST_CASE("results are the caller's own") {
  GraphBuilder graph;
  const Model model = graph.input("x", kFloat).constant("c", f32({1}, {5})).op("identity", {"x"}, {"y"}).build();
  const Tensor x = f32({1}, {1});
  for (auto& [name, result] : model.run({{"x", x}}, {"c", "y"})) result.values<float>()[0] = -1;
  check_equal(x, f32({1}, {1}));
  check_equal(model.run({}, {"c"}).at("c"), f32({1}, {5}));
}

TEST_CASE("a runner writes into outputs that fit, and never into one that is also an input") {
  GraphBuilder graph;
  Runner runner = graph.input("x", kFloat).op("transpose", {"x"}, {"y"}).build().runner({"x"}, {"y"});
  std::vector outputs{Tensor(kFloat, {2, 2})};
  const void* place = outputs[0].data();
  runner.run(std::vector{f32({2, 2}, {1, 2, 3, 4})}, outputs);
  CHECK(outputs[0].data() == place);
  check_equal(outputs[0], f32({2, 2}, {1, 3, 2, 4}));

  runner.run(outputs, outputs);
  check_equal(outputs[0], f32({2, 2}, {1, 2, 3, 4}));
  check_error([&] { runner.run({}, outputs); }, "expected 1 inputs");
}

TEST_CASE("many threads share one model, with mixed shapes") {
  const Model model = perceptron().build({.threads = 2});
  Random random(3);
  std::vector<Tensor> inputs;
  std::vector<Tensor> results(8);
  for (int i = 0; i < 8; ++i) inputs.push_back(random.f32({1 + 50 * (i % 3), 40}));
  std::atomic<int> changed = 0;
  std::vector<std::jthread> callers;
  for (int i = 0; i < 8; ++i) {
    callers.emplace_back([&, i] {
      results[i] = model.run({{"x", inputs[i]}}).at("y");
      for (int turn = 0; turn < 20; ++turn)
        changed += numbers(model.run({{"x", inputs[i]}}).at("y")) != numbers(results[i]);
    });
  }
  callers.clear();
  CHECK(changed == 0);
  for (int i = 0; i < 8; ++i) check_close(results[i], expected_for(inputs[i]));
}

TEST_CASE("the memory limit refuses a large run, and leaves room for a small one") {
  const Model model = perceptron().build({.threads = 1, .memory_limit = 2 << 20});
  check_error([&] { model.run({{"x", Random(1).f32({20'000, 40})}}); }, "memory limit", ErrorKind::kOutOfMemory);
  const Tensor x = Random(1).f32({2, 40});
  for (int turn = 0; turn < 3; ++turn) check_close(model.run({{"x", x}}).at("y"), expected_for(x));
}

TEST_CASE("random graphs give the same results after saving and loading") {
  const std::vector<std::string> ops{"add", "subtract", "multiply", "maximum", "squaredsubtract", "matmul"};
  for (int seed = 0; seed < 26; ++seed) {
    Random random(seed);
    const DType dtype = numeric_dtypes()[1 + seed % 12];
    GraphBuilder graph;
    graph.input("t0", dtype, Shape{-1, 9}).constant("t1", random.tensor(dtype, {9, 9}, 0, 2));
    for (int id = 2; id < 6; ++id) {
      const auto earlier = [&] { return "t" + std::to_string(random.integer(0, id - 1)); };
      graph.op(ops[random.integer(0, 5)], {earlier(), earlier()}, {"t" + std::to_string(id)});
    }
    const Model built = graph.output("t5").output("t3").build();
    built.save(scratch_path("random.fb"));
    const NamedTensors inputs{{"t0", random.tensor(dtype, {9, 9}, 0, 2)}};
    const NamedTensors loaded = Model::load(scratch_path("random.fb")).run(inputs);
    REQUIRE(loaded.size() == 2);
    for (const auto& [name, result] : built.run(inputs)) check_equal(loaded.at(name), result);
  }
}

TEST_CASE("the builder refuses mistakes at once, and is unchanged by them") {
  GraphBuilder graph;
  graph.input("x", kFloat);
  check_error([&] { graph.op("frobnicate", {"x"}, {"y"}); }, "unsupported op: frobnicate", ErrorKind::kUnsupported);
  check_error([&] { graph.op("tanh", {"z"}, {"y"}); }, "no tensor named 'z'");
  check_error([&] { graph.op("tanh", {"x"}, {"y", "x"}); }, "two tensors are named 'x'");
  check_equal(graph.op("tanh", {"x"}, {"y"}).build().run({{"x", f32({}, {0})}}).at("y"), f32({}, {0}));
}

TEST_CASE("a very long chain needs no deep stack") {
  GraphBuilder graph;
  graph.input("t0", kFloat).constant("one", f32({}, {1}));
  for (int i = 0; i < 30'000; ++i) graph.op("add", {"t" + std::to_string(i), "one"}, {"t" + std::to_string(i + 1)});
  check_equal(graph.build().run({{"t0", f32({}, {0})}}).at("t30000"), f32({}, {30'000}));
}

}  // namespace flatrun::test
