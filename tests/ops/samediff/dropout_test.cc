#include <algorithm>
#include <atomic>
#include <set>
#include <thread>

#include "graph/formats/flatgraph/writer.h"
#include "tests/support/gradients.h"

namespace flatrun::test {
namespace {

using enum DType;
using Numbers = std::vector<double>;

Tensor ones(const Shape& shape) { return op("ones_as", {counting(kFloat64, shape)}); }

// With x and g of ones, a dropout's result and its gradient are both the scaled mask.
GraphBuilder with_ones() {
  GraphBuilder builder;
  for (const char* name : {"x", "other", "g"}) builder.constant(name, ones({64}));
  return builder;
}

}  // namespace

TEST_CASE("dropout keeps the given share and scales it up") {
  const std::vector<double> y = numbers(op("dropout", {ones({20000})}, {.ints = {7}, .floats = {0.25}}));
  CHECK(std::ranges::count(y, 0) + std::ranges::count(y, 4) == 20000);
  CHECK(std::abs(std::ranges::count(y, 4) - 5000) < 250);  // four standard deviations
  const Tensor x = counting(kFloat16, {2, 3});
  check_equal(op("dropout", {x}, {.ints = {7}, .floats = {1}}), x);
  check_refused("dropout", {x}, {.ints = {7}, .floats = {0}}, "must lie in (0, 1]");
  check_refused("dropout", {i32({1}, {1})}, {.ints = {7}, .floats = {0.5}}, "int32");
}

TEST_CASE("dropout takes the probability of dropping if bool argument 0 says so") {
  const OpArguments dropping{.ints = {7}, .floats = {0.75}, .bools = {true}};
  check_equal(op("dropout", {ones({64})}, dropping), op("dropout", {ones({64})}, {.ints = {7}, .floats = {0.25}}));
  check_gradients("dropout", {ones({8})}, dropping);
}

TEST_CASE("dropout shares its mask along the axes that the noise shape leaves out") {
  const OpArguments arguments{.ints = {3}, .floats = {0.5}};
  const Tensor column = op("dropout", {ones({20, 1})}, arguments);
  check_equal(op("dropout", {ones({20, 3}), i32({2}, {20, 1})}, arguments), op("tile", {column}, {.ints = {1, 3}}));
  check_refused("dropout", {ones({20, 3}), i32({1}, {2})}, arguments, "does not broadcast");
}

TEST_CASE("dropout_bp uses the mask of dropout, also where x is 0") {
  const OpArguments arguments{.ints = {3}, .floats = {0.6}};
  const Tensor zeros = op("zeros_as", {ones({4, 5})});
  const Tensor noise_shape = i32({1}, {5});
  check_gradients("dropout", {zeros}, arguments);
  check_gradients("dropout", {zeros}, {.ints = {3}, .floats = {1}});
  check_gradients(
      [&](const Tensors& x) { return evaluate("dropout", {x[0], noise_shape}, arguments); },
      [&](const Tensors& x, const Tensors& g) { return evaluate("dropout_bp", {x[0], g[0], noise_shape}, arguments); },
      {zeros});
  check_refused("dropout_bp", {zeros, ones({5})}, arguments, "the gradient");
}

TEST_CASE("alpha_dropout_bp is the gradient of a * x + b where x is kept") {
  const OpArguments arguments{.ints = {3}, .floats = {0.6, 1.5, 0.25, -2}};
  const std::vector<double> mask = numbers(op("dropout", {ones({12})}, arguments));
  const auto forward = [&](const Tensors& x) {
    std::vector<double> y = numbers(x[0]);
    for (std::size_t i = 0; i < y.size(); ++i) y[i] = 1.5 * (mask[i] != 0 ? y[i] : -2) + 0.25;
    return Tensors{f64({12}, y)};
  };
  check_gradients(
      forward,
      [&](const Tensors& x, const Tensors& g) { return evaluate("alpha_dropout_bp", {x[0], g[0]}, arguments); },
      {Random(1).f64({12})});
}

TEST_CASE("each dropout draws its own mask on each run, and its gradient op uses that one") {
  for (const Int seed : {0, 7}) {
    const OpArguments arguments{{seed}, {0.5}};
    const Model model = with_ones()
                            .op("dropout_bp", {"other", "g"}, {"d_other"}, arguments)
                            .op("dropout_bp", {"x", "g"}, {"dx"}, arguments)
                            .op("dropout", {"x"}, {"y"}, arguments)
                            .op("dropout", {"other"}, {"z"}, arguments)
                            .build();
    std::set<Numbers> masks;
    for (int run = 0; run < 3; ++run) {
      const NamedTensors results = model.run({});
      check_equal(results.at("dx"), results.at("y"));
      check_equal(results.at("d_other"), results.at("z"));
      masks.insert({numbers(results.at("y")), numbers(results.at("z")), numbers(model.run({}, {"dx"}).at("dx"))});
    }
    CHECK(masks.size() == 9);
  }
}

TEST_CASE("a gradient op finds its mask across stages, while other threads draw theirs") {
  const OpArguments arguments{{0}, {0.5}};
  const Model model = with_ones()
                          .input("shape", kInt64)
                          .op("dropout", {"x"}, {"y"}, arguments)
                          .op("reshape", {"g", "shape"}, {"late"})
                          .op("dropout_bp", {"x", "late"}, {"dx"}, arguments)
                          .build();
  const NamedTensors inputs{{"shape", i64({1}, {64})}};
  std::atomic<int> mismatches = 0;
  const auto run = [&] {
    for (int turn = 0; turn < 300; ++turn) {
      const NamedTensors results = model.run(inputs);
      mismatches += numbers(results.at("dx")) != numbers(results.at("y"));
    }
  };
  std::thread other(run);
  run();
  other.join();
  CHECK(mismatches == 0);
}

TEST_CASE("a gradient op with another input finds its dropout by the seed") {
  const Model model = with_ones()
                          .op("dropout_bp", {"other", "g"}, {"dx"}, {{2}, {0.5}})
                          .op("dropout", {"x"}, {"y"}, {{2}, {0.5}})
                          .op("dropout", {"x"}, {"z"}, {{3}, {0.5}})
                          .build();
  model.run({}, {"y"});
  const NamedTensors results = model.run({});
  check_equal(results.at("dx"), results.at("y"));
}

TEST_CASE("the numbered dropouts share their masks with the gradient ops too") {
  const auto check = [](const std::string& forward, const std::string& backward, const Numbers& floats) {
    graph::Graph graph;
    const auto add = [&](const std::string& name) { return graph.add(graph::Variable{.name = name}); };
    const graph::TensorId x =
        graph.add(graph::Variable{.name = "x", .role = graph::Role::kPlaceholder, .dtype = kFloat64});
    graph.add(graph::Node{
        .name = "dx", .op = backward, .inputs = {x, x}, .outputs = {add("dx")}, .ints = {9}, .floats = floats});
    graph.add(graph::Node{.name = "y",
                          .op = forward,
                          .family = graph::OpFamily::kRandom,
                          .inputs = {x},
                          .outputs = {add("y")},
                          .floats = floats});
    const std::string path = scratch_path("dropout.fb");
    graph::write_flatgraph(graph, path);
    const NamedTensors results = Model::load(path).run({{"x", ones({64})}});
    check_equal(results.at("dx"), results.at("y"));
  };
  check("dropout_inverted", "dropout_bp", {0.5});
  check("alpha_dropout", "alpha_dropout_bp", {0.5, 3, 0, 0});
}

TEST_CASE("a gradient op that cannot know its mask is refused") {
  check_refused("dropout_bp", {ones({2}), ones({2})}, {{0}, {0.5}}, "its mask is unknown");
  const OpArguments arguments{{1}, {0.5}};
  const Model model = with_ones()
                          .op("dropout", {"x"}, {"y"}, arguments)
                          .op("dropout", {"x"}, {"z"}, arguments)
                          .op("dropout_bp", {"x", "g"}, {"dx"}, arguments)
                          .build();
  check_error([&] { model.run({}); }, "several dropouts");
}

}  // namespace flatrun::test
