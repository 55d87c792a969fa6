#include "ops/primitives/forest.h"

#include <limits>

#include "graph/base/check.h"

namespace flatrun::ops {

TensorType Forest::table_type() const {
  return {DType::kInt64, {static_cast<Int>((nodes * sizeof(TreeNode) + votes * sizeof(Vote)) / sizeof(Int)) + trees}};
}

double Forest::neutral() const {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (op == ReduceOp::kSum) return 0;
  return op == ReduceOp::kMin ? kInfinity : -kInfinity;
}

TensorType Forest::infer(const Types& inputs) const {
  const TensorType& x = inputs.at(0);
  require_float(x);
  require(x.shape.size() == 2 && x.shape[1] > 0, "expected [rows, features], found {}", x.shape);
  require(nodes <= std::numeric_limits<std::int32_t>::max() && votes <= std::numeric_limits<std::int32_t>::max(),
          "the trees are too large");
  require_type(inputs.at(1), table_type(), "the table");
  return {DType::kFloat64, {x.shape[0], targets}};
}

}  // namespace flatrun::ops
