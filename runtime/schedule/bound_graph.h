#pragma once

#include <list>
#include <vector>

#include "flatrun/custom_op.h"
#include "graph/graph.h"
#include "ops/registry.h"

namespace flatrun::runtime {

// A graph whose nodes have been matched to ops, and whose values to constants.
class BoundGraph {
 public:
  explicit BoundGraph(graph::Graph source, const std::vector<CustomOp>& custom_ops = {});

  const graph::Graph& source() const { return source_; }

  // Null for an unsupported op.
  const ops::Op* op(graph::NodeId node) const { return ops_[node]; }

  // Null for a tensor without a stored value.
  const ops::ConstantPtr& constant(graph::TensorId tensor) const { return constants_[tensor]; }

  bool has_custom_ops() const { return !custom_ops_.empty(); }

  const ops::Ties& ties() const { return ties_; }

  // Throws one error that lists every unsupported op among these nodes, or among all.
  void require_supported_ops(const std::vector<graph::NodeId>& nodes) const;
  void require_supported_ops() const;
  // The same for the unsupported nodes that would lose something in a saved file.
  void require_savable() const;

 private:
  graph::Graph source_;
  std::list<ops::Op> custom_ops_;  // one for each node that has one
  ops::Ties ties_;
  std::vector<const ops::Op*> ops_;
  std::vector<ops::ConstantPtr> constants_;
};

}  // namespace flatrun::runtime
