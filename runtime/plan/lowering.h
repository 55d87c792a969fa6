// From source-level nodes to primitives.
#pragma once

#include <memory>
#include <vector>

#include "graph/graph.h"
#include "ops/registry.h"
#include "runtime/plan/backend.h"
#include "runtime/plan/slot.h"

namespace flatrun::runtime {

// Calls the op. Errors gain the node, the types of its inputs and, if it is in a graph, the names of the constant ones.
// ops::NeedsData passes through.
ops::Values lower(const graph::Node& node, const ops::Op& op, ops::Program& program, const ops::Values& inputs,
                  const graph::Graph* graph = nullptr);

// A node lowered by itself with its inputs at hand, so that it can read any of them.
struct LoneNode {
  std::unique_ptr<ops::Program> program;
  ops::Values inputs;
  ops::Values results;
  std::vector<bool> was_read;  // for each input, whether its data became a constant of the program
};

// A null input is one that is left out.
LoneNode lower_alone(const graph::Node& node, const ops::Op& op, const std::vector<const Slot*>& inputs,
                     const Backend& backend);

}  // namespace flatrun::runtime
