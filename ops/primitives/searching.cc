#include "ops/primitives/searching.h"

#include "graph/base/check.h"

namespace flatrun::ops {

Types TopK::infer(const Types& inputs) const {
  Shape shape = inputs.at(0).shape;
  require_axis(0, inputs[0]);
  require(k >= 0 && k <= shape.back(), "cannot take the top {} of {} elements", k, shape.back());
  shape.back() = k;
  return {{inputs[0].dtype, shape}, {DType::kInt64, shape}};
}

Types Unique::infer(const Types& inputs) {
  const TensorType positions{DType::kInt64, inputs.at(0).shape};
  require(positions.shape == Shape{element_count(positions.shape)}, "expected a vector, found {}", positions.shape);
  return {positions, positions, {DType::kInt64, {}}};
}

TensorType Bucketize::infer(const Types& inputs) {
  require_type(inputs.at(0), {DType::kFloat64, {element_count(inputs[0].shape)}}, "the boundaries");
  require_same_dtype(inputs[0], inputs.at(1));
  return {DType::kInt64, inputs[1].shape};
}

}  // namespace flatrun::ops
