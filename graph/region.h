// Writes branches and loops into the one flat Graph, as the dataflow ops that SameDiff has.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "graph/graph.h"

namespace flatrun::graph {

using TensorIds = std::vector<TensorId>;

// A place in a graph: its top level, a branch or a loop's body. Each node of a branch or body waits for a tensor that
// is live only when that part runs. So it may read any tensor from around it as it is, or none at all.
class Region {
 public:
  using Branch = std::function<TensorIds(const Region&)>;
  using Body = std::function<TensorIds(const Region&, const TensorIds& carried)>;

  explicit Region(Graph& graph) : graph_(&graph) {}

  // The same place, where what is made up is named after this node.
  Region for_node(const Node& node) const;

  // Changes the name if it is taken.
  TensorId add(Variable variable) const;
  void add(Node node) const;

  TensorId constant(const Tensor& value) const;
  // An ONNX op with one result.
  TensorId op(const std::string& op, TensorIds inputs, std::vector<Attribute> attributes = {}) const;
  void forward(TensorId from, TensorId to) const;

  TensorIds branch(TensorId condition, const Branch& if_true, const Branch& if_false) const;

  // Replaces the values with the body's results for as long as the first of them is true.
  TensorIds repeat(const TensorIds& initial, const Body& body) const;

 private:
  TensorId fresh(const std::string& role) const;
  // Names the node, gives it an output if it has none, and returns its first.
  TensorId make_up(Node node) const;
  // Where the condition is false, and where it is true.
  std::pair<Region, Region> split(TensorId condition) const;

  Graph* graph_;
  TensorId gate_ = kNone;
  std::string stem_;
};

}  // namespace flatrun::graph
