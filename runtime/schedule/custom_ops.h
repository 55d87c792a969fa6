#pragma once

#include "flatrun/custom_op.h"
#include "graph/graph.h"
#include "ops/registry.h"

namespace flatrun::runtime {

// The caller's op as the op of this one node. Its plans must not outlive the result.
ops::Op bind_custom_op(const CustomOp& op, const graph::Node& node);

}  // namespace flatrun::runtime
