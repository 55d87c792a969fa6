#pragma once

#include <string>

#include "flatrun/ops.h"
#include "graph/base/check.h"
#include "graph/formats/flatgraph/codes.h"
#include "ops/registry.h"

namespace flatrun {

// A SameDiff node without inputs and outputs.
inline graph::Node node_with(const std::string& op, const OpArguments& arguments) {
  return {.name = op,
          .op = op,
          .ints = arguments.ints,
          .floats = arguments.floats,
          .bools = arguments.bools,
          .dtypes = arguments.dtypes};
}

// The same for a built-in op. Throws if there is no such op.
inline graph::Node named_op_node(const std::string& op, const OpArguments& arguments) {
  graph::Node node = node_with(op, arguments);
  const ops::Op* found = ops::Registry::builtin().find(node);
  if (found == nullptr) {
    const std::string reason = ops::refusal_of(node).reason;
    fail(ErrorKind::kUnsupported, "unsupported op: {}{}", op, reason.empty() ? "" : " (" + reason + ")");
  }
  const bool is_logic = ops::is_dataflow(found->control);
  node.family = is_logic ? graph::OpFamily::kLogic : graph::OpFamily::kNamed;
  node.number = is_logic ? static_cast<Int>(found->control) : graph::op_hash(found->names[0]);
  return node;
}

}  // namespace flatrun
