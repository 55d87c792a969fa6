// ONNX's ops with subgraphs, as branches and loops of the flat Graph.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "graph/region.h"

namespace flatrun::graph {

struct Subgraph {
  // As declared, which may be by name alone.
  std::vector<Variable> inputs;
  std::vector<Variable> outputs;
  // Adds its nodes, and returns a tensor for each output.
  std::function<TensorIds(const Region&, const TensorIds& arguments)> add;
};

using Subgraphs = std::map<std::string, Subgraph>;

// The top level of a graph that is read from an ONNX file.
Region top_level(Graph& graph);

// Adds a made-up ONNX node with one result.
TensorId add_op(const Region& region, const std::string& op, TensorIds inputs, std::vector<Attribute> attributes = {});

// If, Loop, Scan or SequenceMap.
bool is_control_flow(const Node& node);

// Adds what stands for such a node, and returns its results. The node's attributes are those that are no subgraphs.
TensorIds add_control_flow(const Region& region, const Node& node, const Subgraphs& subgraphs);

}  // namespace flatrun::graph
