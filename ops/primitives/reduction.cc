#include "ops/primitives/reduction.h"

#include <algorithm>
#include <array>

#include "graph/base/check.h"

namespace flatrun::ops {

std::string_view name_of(ReduceOp op) {
  return std::array{"Sum", "Mean", "Product", "Max", "Min"}[static_cast<int>(op)];
}

TensorType Reduce::infer(const Types& inputs) const {
  TensorType result = inputs.at(0);
  require_axis(first, result);
  require_axis(last, result);
  require(first <= last, "no axes lie from {} to {}", first, last);
  if (op == ReduceOp::kMean) require_float(result);
  require(result.dtype != DType::kBool || op == ReduceOp::kMax || op == ReduceOp::kMin, "{} is not defined for bool",
          name_of(op));
  std::fill(result.shape.begin() + first, result.shape.begin() + last + 1, 1);
  return result;
}

TensorType ArgExtreme::infer(const Types& inputs) const {
  Shape shape = inputs.at(0).shape;
  require_axis(axis, inputs[0]);
  require(shape[axis] > 0, "axis {} of {} is empty, so it has no maximum or minimum", axis, shape);
  shape[axis] = 1;
  return {DType::kInt64, shape};
}

TensorType Scan::infer(const Types& inputs) const {
  require_axis(axis, inputs.at(0));
  require(inputs[0].dtype != DType::kBool && (op == ReduceOp::kSum || op == ReduceOp::kProduct),
          "a cumulative {} of {} is not defined", name_of(op), inputs[0].dtype);
  return inputs[0];
}

TensorType Softmax::infer(const Types& inputs) const {
  require_float(inputs.at(0));
  require_axis(axis, inputs[0]);
  return inputs[0];
}

TensorType LayerNorm::infer(const Types& inputs) {
  const TensorType& x = inputs.at(0);
  require_float(x);
  require_axis(0, x);
  require_type(inputs.at(1), {x.dtype, {x.shape.back()}}, "the scale");
  require_type(inputs.at(2), {x.dtype, {x.shape.back()}}, "the shift");
  return x;
}

}  // namespace flatrun::ops
