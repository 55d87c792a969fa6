#include "ops/dialect/op.h"

#include "graph/base/check.h"

namespace flatrun::ops {

Values refuse_to_lower(const graph::Node& /*node*/, Program& /*program*/, const Values& /*inputs*/) {
  fail(ErrorKind::kInvalidArgument,
       "this op is for control flow or lists in a graph, and cannot be evaluated by itself");
}

}  // namespace flatrun::ops
