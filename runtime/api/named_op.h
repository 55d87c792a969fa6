#pragma once

#include <string>

#include "flatrun/ops.h"
#include "graph/base/check.h"
#include "ops/registry.h"

namespace flatrun {

// A node of the default dialect, whose ops the API takes by name. It has no inputs and outputs yet.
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
  const ops::Op* found = ops::find_op(node);
  if (found == nullptr) {
    const std::string reason = ops::refusal_of(node).reason;
    fail(ErrorKind::kUnsupported, "unsupported op: {}{}", op, reason.empty() ? "" : " (" + reason + ")");
  }
  node.family = found->family;
  node.number = found->number;
  return node;
}

}  // namespace flatrun
