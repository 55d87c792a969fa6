#include "ops/primitives/indexing.h"

#include "graph/base/check.h"

namespace flatrun::ops {

TensorType Gather::infer(const Types& inputs) const {
  const auto& [dtype, shape] = inputs.at(0);
  require_axis(axis, inputs[0]);
  require_type(inputs.at(1), {DType::kInt64, inputs[1].shape}, "the indices");
  return {dtype,
          join(join({shape.begin(), shape.begin() + axis}, inputs[1].shape), {shape.begin() + axis + 1, shape.end()})};
}

TensorType LinearIndex::infer(const Types& inputs) const {
  const Shape& shape = inputs.at(0).shape;
  require_type(inputs[0], {DType::kInt64, shape}, "the indices");
  require(!shape.empty() && shape.back() == std::ssize(extents),
          "indices of shape {} must end in an axis with one coordinate for each axis of {}", shape, extents);
  element_count(extents);
  return {DType::kInt64, {shape.begin(), shape.end() - 1}};
}

TensorType Scatter::infer(const Types& inputs) const {
  const TensorType& x = inputs.at(0);
  require_axis(0, x);
  TensorType updates = x;
  updates.shape[0] = element_count(inputs.at(1).shape);
  require_type(inputs[1], {DType::kInt64, {updates.shape[0]}}, "the indices");
  require_type(inputs.at(2), updates, "the updates");
  if (combines) require_type(Binary{op}.infer({x, x}), x, "the combined value");
  return x;
}

}  // namespace flatrun::ops
