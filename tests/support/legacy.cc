#include "tests/support/legacy.h"

#include <string>
#include <utility>

#include "graph/formats/flatgraph/writer.h"

namespace flatrun::test {
namespace {

std::string input_name(std::size_t index) { return "x" + std::to_string(index); }

}  // namespace

Model legacy_model(graph::Node node, const std::vector<Tensor>& inputs, std::optional<DType> result) {
  graph::Graph graph;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    node.inputs.push_back(graph.add(
        graph::Variable{.name = input_name(i), .role = graph::Role::kPlaceholder, .dtype = inputs[i].dtype()}));
  }
  node.name = "y";
  node.outputs = {graph.add(graph::Variable{.name = "y", .dtype = result})};
  graph.add(std::move(node));
  const std::string path = scratch_path("legacy.fb");
  graph::write_flatgraph(graph, path);
  return Model::load(path);
}

Tensor legacy_op(const graph::Node& node, const std::vector<Tensor>& inputs, std::optional<DType> result) {
  NamedTensors feeds;
  for (std::size_t i = 0; i < inputs.size(); ++i) feeds.emplace(input_name(i), inputs[i]);
  const Model model = legacy_model(node, inputs, result);
  leave_seed(model, feeds);
  return model.run(feeds).at("y");
}

}  // namespace flatrun::test
