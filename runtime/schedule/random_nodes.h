#pragma once

#include <list>
#include <map>
#include <optional>
#include <vector>

#include "graph/graph.h"
#include "ops/registry.h"

namespace flatrun::runtime {

// What ties a SameDiff graph's random ops together, other than its edges: set_seed seeds the others, and a dropout's
// gradient op uses the mask of that dropout.
class RandomNodes {
 public:
  // `ops` has each node's. That of a dropout's gradient is replaced with one that knows the dropout.
  void bind(const graph::Graph& graph, std::vector<const ops::Op*>& ops);

  // The first set_seed, or kNone.
  graph::NodeId seeding() const { return seeding_; }

  // Its seed, if the file holds that.
  std::optional<Int> stored_seed() const { return stored_seed_; }

  // The result of the dropout that a node is the gradient of, or kNone.
  graph::TensorId dropout_of(graph::NodeId node) const;

 private:
  graph::NodeId seeding_ = graph::kNone;
  std::optional<Int> stored_seed_;
  std::map<graph::NodeId, graph::TensorId> dropouts_;
  std::list<ops::Op> gradient_ops_;
};

}  // namespace flatrun::runtime
