#include "ops/primitives/movement.h"

#include <algorithm>

#include "graph/base/check.h"

namespace flatrun::ops {

TensorType Reshape::infer(const Types& inputs) const {
  const TensorType& x = inputs.at(0);
  require(element_count(shape) == element_count(x.shape), "cannot reshape {} to {}", x.shape, shape);
  return {x.dtype, shape};
}

TensorType Transpose::infer(const Types& inputs) const {
  const TensorType& x = inputs.at(0);
  require(std::ranges::is_permutation(permutation, axis_range(0, std::ssize(x.shape))),
          "{} is not a permutation of the axes of {}", permutation, x.shape);
  return {x.dtype, pick(x.shape, permutation)};
}

TensorType Slice::infer(const Types& inputs) const {
  const TensorType& x = inputs.at(0);
  const std::size_t rank = x.shape.size();
  require(starts.size() == rank && steps.size() == rank && shape.size() == rank, "a slice of {} needs {} axes", x.shape,
          rank);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (shape[axis] == 0) continue;
    require(shape[axis] > 0, "a slice cannot have the shape {}", shape);
    const Int last = checked_add(starts[axis], checked_multiply(shape[axis] - 1, steps[axis]));
    require(std::min(starts[axis], last) >= 0 && std::max(starts[axis], last) < x.shape[axis],
            "positions {} to {} are out of range on axis {} of {}", starts[axis], last, axis, x.shape);
  }
  return {x.dtype, shape};
}

TensorType Broadcast::infer(const Types& inputs) const {
  const TensorType& x = inputs.at(0);
  require(broadcasts_to(x.shape, shape), "cannot broadcast {} to {}", x.shape, shape);
  return {x.dtype, shape};
}

TensorType Concat::infer(const Types& inputs) const {
  TensorType result = inputs.at(0);
  require_axis(axis, result);
  result.shape[axis] = 0;
  for (const TensorType& part : inputs) {
    require_same_dtype(inputs[0], part);
    Shape expected = result.shape;
    if (part.shape.size() == expected.size()) expected[axis] = part.shape[axis];
    require(part.shape == expected, "cannot join {} and {} along axis {}: their other dimensions must be equal",
            inputs[0].shape, part.shape, axis);
    result.shape[axis] = checked_add(result.shape[axis], part.shape[axis]);
  }
  return result;
}

TensorType Pad::infer(const Types& inputs) const {
  TensorType result = inputs.at(0);
  require_type(inputs.at(1), {result.dtype, {}}, "the padding value");
  require(before.size() == result.shape.size() && after.size() == before.size(), "{} needs padding for {} axes",
          result.shape, result.shape.size());
  for (std::size_t axis = 0; axis < before.size(); ++axis) {
    require(before[axis] >= 0 && after[axis] >= 0, "the padding {} and {} must not be negative", before, after);
    result.shape[axis] = checked_add(result.shape[axis], checked_add(before[axis], after[axis]));
  }
  return result;
}

}  // namespace flatrun::ops
