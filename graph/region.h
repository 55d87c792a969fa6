// Writes branches and loops into the one flat Graph, as dataflow ops.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "graph/graph.h"

namespace flatrun::graph {

using TensorIds = std::vector<TensorId>;

// The dataflow ops are SameDiff's, so that a saved graph has them as FlatGraph names and numbers them.
struct DataflowOp {
  const char* name;
  Int number;
};
inline constexpr DataflowOp kSwitch{"switch", 30};
inline constexpr DataflowOp kMerge{"merge", 60};
inline constexpr DataflowOp kLoopCondition{"loop_cond", 70};
inline constexpr DataflowOp kNextIteration{"next_iteration", 80};
inline constexpr DataflowOp kExit{"exit", 90};
inline constexpr DataflowOp kEnter{"enter", 100};

// A place in a graph: its top level, a branch or a loop's body. Each node of a branch or body waits for a tensor that
// is live only when that part runs. So it may read any tensor from around it as it is, or none at all.
class Region {
 public:
  using Branch = std::function<TensorIds(const Region&)>;
  using Body = std::function<TensorIds(const Region&, const TensorIds& carried)>;

  // Makes a node of the format's op that returns its input.
  using Identity = Node (*)(TensorId input);

  Region(Graph& graph, Identity identity) : graph_(&graph), identity_(identity) {}

  // The same place, where what is made up is named after this node.
  Region for_node(const Node& node) const;

  // Changes the name if it is taken.
  TensorId add(Variable variable) const;
  void add(Node node) const;

  TensorId constant(const Tensor& value) const;
  // Adds a node that the file does not have. Names it, gives it an output if it has none, and returns its first.
  TensorId make_up(Node node) const;
  void forward(TensorId from, TensorId to) const;

  TensorIds branch(TensorId condition, const Branch& if_true, const Branch& if_false) const;

  // Replaces the values with the body's results for as long as the first of them is true.
  TensorIds repeat(const TensorIds& initial, const Body& body) const;

 private:
  TensorId fresh(const std::string& role) const;
  // Where the condition is false, and where it is true.
  std::pair<Region, Region> split(TensorId condition) const;

  Graph* graph_;
  Identity identity_;
  TensorId gate_ = kNone;
  std::string stem_;
};

}  // namespace flatrun::graph
