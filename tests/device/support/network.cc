#include "tests/device/support/network.h"

namespace flatrun::test {
namespace {

GraphBuilder classifier(Random& random) {
  GraphBuilder graph;
  graph.input("x", DType::kFloat32).constant("filters", random.tensor(DType::kFloat32, {3, 3, 4, 8}, -0.3, 0.3));
  graph.constant("weights", random.tensor(DType::kFloat32, {128, Network::kClasses}, -0.2, 0.2));
  graph.op("conv2d", {"x", "filters"}, {"convolved"}, {.ints = {3, 3, 1, 1, 0, 0, 1, 1, 1, 1}});
  graph.op("tanh", {"convolved"}, {"features"});
  graph.op("maxpool2d", {"features"}, {"pooled"}, {.ints = {2, 2, 2, 2, 0, 0, 1, 1, 0, 0, 1}});
  graph.op("reshape", {"pooled"}, {"rows"}, {.ints = {-1, 128}}).op("matmul", {"rows", "weights"}, {"logits"});
  graph.op("log_softmax", {"logits"}, {"y"});
  return graph;
}

}  // namespace

Network::Network() : graph_(classifier(random_)), plain_(build({.optimize = false})) {}

void Network::check(const Model& model, std::int64_t batch, const RunOptions& options, Place place) {
  const Tensor x = input(batch);
  check_close(model.run({{"x", x}}, {}, options).at("y"), expected(x), 5e-5, place);
}

}  // namespace flatrun::test
