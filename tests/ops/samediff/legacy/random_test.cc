#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph/formats/flatgraph/writer.h"
#include "tests/support/legacy.h"

namespace flatrun::test {

namespace {

using enum DType;

constexpr Int kDraws = 40000;

graph::Node random_node(const std::string& name, const std::vector<double>& floats, const Shape& shape = {kDraws}) {
  return {.op = name, .family = graph::OpFamily::kRandom, .floats = floats, .attributes = {{"shape", shape}}};
}

// A model whose output "y" is the node's, and which is seeded whenever "seeded" is asked for.
class Sampler {
 public:
  explicit Sampler(graph::Node node, const std::vector<Tensor>& inputs = {}, int threads = 0)
      : model_(load(std::move(node), inputs, threads)) {
    reseed();
  }

  void reseed() const { model_.run({}, {"seeded"}); }
  Tensor draw() const { return model_.run({}, {"y"}).at("y"); }

 private:
  static Model load(graph::Node node, const std::vector<Tensor>& inputs, int threads) {
    graph::Graph graph;
    for (const Tensor& input : inputs) {
      node.inputs.push_back(graph.add(graph::Variable{.name = "x" + std::to_string(node.inputs.size()),
                                                      .role = graph::Role::kConstant,
                                                      .dtype = input.dtype(),
                                                      .value = graph::store(input)}));
    }
    node.name = "y";
    node.outputs = {graph.add(graph::Variable{.name = "y"})};
    graph.add(std::move(node));
    graph.add(graph::Node{
        .name = "seeded", .op = "set_seed", .outputs = {graph.add(graph::Variable{.name = "seeded"})}, .ints = {1}});
    const std::string path = scratch_path("sampler.fb");
    graph::write_flatgraph(graph, path);
    return Model::load(path, {.threads = threads});
  }

  Model model_;
};

std::vector<double> draw(const std::string& name, const std::vector<double>& floats,
                         const std::vector<Tensor>& inputs = {}) {
  return numbers(Sampler(random_node(name, floats), inputs).draw());
}

// The Kolmogorov-Smirnov test, with a bound that a true sample passes 999 times in 1000.
void check_distribution(std::vector<double> sample, const std::function<double(double)>& cumulative) {
  REQUIRE(std::ssize(sample) == kDraws);
  std::ranges::sort(sample);
  double gap = 0;
  for (double below = 0; const double x : sample) gap = std::max(gap, std::abs(cumulative(x) - below++ / kDraws));
  CHECK(gap < 1.95 / std::sqrt(kDraws));
}

struct Outcome {
  double value;
  double probability;
};

// Checks that nothing else occurs, and that each count is within four standard deviations.
void check_frequencies(const std::vector<double>& sample, const std::vector<Outcome>& outcomes) {
  Int seen = 0;
  for (const auto [value, probability] : outcomes) {
    const Int count = std::ranges::count(sample, value);
    const double expected = probability * kDraws;
    CHECK(std::abs(static_cast<double>(count) - expected) <= 4 * std::sqrt(expected * (1 - probability)));
    seen += count;
  }
  CHECK(seen == kDraws);
}

double normal_cumulative(double z) { return std::erfc(-z * std::sqrt(0.5)) / 2; }

Tensor all(double value) { return f64({kDraws}, std::vector(kDraws, value)); }

}  // namespace

TEST_CASE("the continuous distributions have their distribution functions") {
  check_distribution(draw("distribution_uniform", {-1, 3}), [](double x) { return (x + 1) / 4; });
  check_distribution(draw("distribution_gaussian", {1, 2}), [](double x) { return normal_cumulative((x - 1) / 2); });
  check_distribution(draw("distribution_lognormal", {1, 0.5}),
                     [](double x) { return normal_cumulative((std::log(x) - 1) / 0.5); });
}

TEST_CASE("the truncated normal fills two standard deviations and no more") {
  const std::vector<double> sample = draw("distribution_truncated", {1, 3});
  const auto [low, high] = std::ranges::minmax(sample);
  CHECK((low >= -5 && low < -4.98 && high > 6.98 && high <= 7));
  const double tail = normal_cumulative(-2);
  check_distribution(sample, [=](double x) { return (normal_cumulative((x - 1) / 3) - tail) / (1 - 2 * tail); });
}

TEST_CASE("neighbouring uniform numbers are uncorrelated") {
  const std::vector<double> x = draw("distribution_uniform", {-1, 1}, {all(0)});
  const double correlation = 3 * std::inner_product(x.begin() + 1, x.end(), x.begin(), 0.0) / kDraws;
  CHECK(std::abs(correlation) < 4 / std::sqrt(kDraws));
}

TEST_CASE("the discrete distributions have their frequencies") {
  check_frequencies(draw("distribution_bernoulli", {0.3}), {{0, 0.7}, {1, 0.3}});
  check_frequencies(draw("distribution_bernoulli", {1}), {{1, 1}});
  check_frequencies(draw("distribution_binomial", {2, 0.2}), {{0, 0.64}, {1, 0.32}, {2, 0.04}});
  check_frequencies(draw("distribution_binomial_ex", {2, 0.5}), {{0, 0.25}, {1, 0.5}, {2, 0.25}});
  CHECK(draw("distribution_binomial_ex", {900, 0.5}, {f32({3}, {1, 0, 1})}) == std::vector<double>{900, 0, 900});
  check_frequencies(draw("choice", {}, {i32({4}, {5, 6, 7, 8}), f32({4}, {0.25, 0, 0.75, 0})}), {{5, 0.25}, {7, 0.75}});
}

TEST_CASE("the legacy dropouts keep elements with the given probability") {
  check_frequencies(draw("dropout", {0.25}, {all(3)}), {{3, 0.25}, {0, 0.75}});
  check_frequencies(draw("dropout_inverted", {0.25}, {all(3)}), {{12, 0.25}, {0, 0.75}});
  check_frequencies(draw("alpha_dropout", {0.25, 2, 1, -4}, {all(3)}), {{7, 0.25}, {-7, 0.75}});
  check_frequencies(draw("probablistic_merge", {0.25}, {all(3), all(5)}), {{5, 0.25}, {3, 0.75}});
}

TEST_CASE("a sample is shaped by a property, a shape input or a float input") {
  const graph::Node node = random_node("distribution_gaussian", {0, 1}, {2, 3});
  CHECK(legacy_op(node, {}).type() == TensorType{kFloat32, {2, 3}});
  CHECK(legacy_op(node, {i64({2}, {4, 0})}).type() == TensorType{kFloat32, {4, 0}});
  CHECK(legacy_op(node, {counting(kFloat16, {5})}).type() == TensorType{kFloat16, {5}});
}

TEST_CASE("runs of one model differ, and a seed repeats them on any number of threads") {
  const graph::Node node = random_node("distribution_uniform", {0, 1});
  const Sampler sampler(node, {}, 1);
  const std::vector<double> first = numbers(sampler.draw());
  CHECK(numbers(sampler.draw()) != first);
  sampler.reseed();
  CHECK(numbers(sampler.draw()) == first);
  CHECK(numbers(Sampler(node, {}, 3).draw()) == first);
  CHECK(numbers(legacy_op(node, {})) != numbers(legacy_op(node, {})));
}

TEST_CASE("random ops refuse impossible parameters") {
  check_error([] { draw("distribution_bernoulli", {1.5}); }, "must lie in [0, 1]");
  check_error([] { draw("distribution_binomial", {-1, 0.5}); }, "from 0 to 2^53, found -1");
  check_error([] { draw("distribution_binomial_ex", {3}, {f32({1}, {kNan})}); }, "must lie in [0, 1]");
  check_error([] { draw("choice", {}, {f32({2}, {1, 2}), f32({1}, {1})}); }, "cannot choose among 2");
  check_error([] { legacy_op({.op = "distribution_uniform", .family = graph::OpFamily::kRandom}, {}); },
              "the shape is missing");
}

TEST_CASE("linspace includes both ends unless it is given a step") {
  check_equal(legacy_op(random_node("linspace", {1, 2}, {3}), {}), f32({3}, {1, 1.5, 2}));
  check_equal(legacy_op(random_node("linspace", {1, 2}, {1}), {}), f32({1}, {1}));
  check_equal(legacy_op(random_node("linspace_random", {1, 2, 4}, {3}), {}), f32({3}, {1, 5, 9}));
  check_equal(legacy_op(random_node("linspace", {}), {f64({}, {4}), f64({}, {0}), i32({}, {3})}), f64({3}, {4, 2, 0}));
  check_error([] { legacy_op(random_node("linspace", {}), {f64({}, {4}), f64({}, {0}), i32({}, {-1})}); },
              "must not be negative");
}

}  // namespace flatrun::test
