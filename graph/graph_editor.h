#pragma once

#include <string>
#include <unordered_set>
#include <vector>

#include "graph/graph.h"

namespace flatrun::graph {

// Nodes without outputs yet. Each after the first reads the result of the one before, ahead of its own inputs.
using Pipeline = std::vector<Node>;

// Makes a changed copy of a graph, which must outlive it. The source's tensors keep their ids and names.
class GraphEditor {
 public:
  explicit GraphEditor(const Graph& source);

  // Its name starts with that of the tensor `beside`.
  TensorId add_constant(TensorId beside, const std::string& suffix, const Tensor& value);

  // Computes a tensor that was stored, or was the result of a node without inputs. Each reader gets a pipeline of its
  // own, in its own branch or loop, so that the two are planned together.
  void replace(TensorId stored, const Pipeline& pipeline);

  // Passes a computed tensor through a node, for these readers alone.
  void insert(TensorId tensor, const std::string& suffix, Node node, const std::vector<NodeId>& readers);

  // Without repeats.
  const std::vector<NodeId>& readers(TensorId tensor) const { return readers_[tensor]; }

  // The copy has no training state, which may describe weights that are gone.
  Graph finish() &&;

 private:
  TensorId add_tensor(TensorId beside, const std::string& suffix);
  // The nodes run only when `reader` may.
  void add(Pipeline pipeline, TensorId result, NodeId reader);

  const Graph& source_;
  std::vector<Variable> variables_;
  std::vector<Node> nodes_;
  std::vector<std::vector<NodeId>> readers_;  // by tensor of the source
  std::unordered_set<std::string> new_names_;
  std::unordered_set<NodeId> dropped_;
};

}  // namespace flatrun::graph
