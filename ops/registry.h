// Hands each question about a node to the node's dialect.
#pragma once

#include <span>
#include <vector>

#include "graph/graph.h"
#include "ops/dialect/dialect.h"

namespace flatrun::ops {

// Null if the op is not supported.
const Op* find_op(const graph::Node& node);

// For a node whose op is not supported.
Refusal refusal_of(const graph::Node& node);

// A custom op for this node, with the properties that a built-in op in its place would have.
Op adopt_for(const graph::Node& node, Op op);

// `ops` has the op of each node, or null.
Ties find_ties(const graph::Graph& graph, std::span<const Op* const> ops);

std::vector<const Op*> all_ops();

}  // namespace flatrun::ops
