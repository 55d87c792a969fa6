#include "ops/primitives/decoder_layers.h"

#include "graph/base/check.h"
#include "graph/tensor/dtype.h"

namespace flatrun::ops {
namespace {

void require_rows(const TensorType& x) {
  require(x.dtype == DType::kFloat32 && !x.shape.empty(), "expected float32 with at least one axis, found {}", x);
}

}  // namespace

TensorType RmsNorm::infer(const Types& inputs) const {
  const TensorType& x = inputs.at(0);
  require_rows(x);
  require(rounding == DType::kFloat32 || is_half(rounding), "cannot round a norm to {}", rounding);
  if (inputs.size() > 1) require_type(inputs[1], {x.dtype, {x.shape.back()}}, "the scale");
  return x;
}

TensorType Rotary::infer(const Types& inputs) const {
  require_rows(inputs.at(kX));
  require(!shape.empty() && strides.size() == shape.size() && element_count(shape) > 0 && strides.back() == 1,
          "cannot rotate {} with the strides {}", shape, strides);
  Int last = offset;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    require(strides[axis] >= 0, "cannot rotate {} with the strides {}", shape, strides);
    last = checked_add(last, checked_multiply(shape[axis] - 1, strides[axis]));
  }
  require(offset >= 0 && last < element_count(inputs[kX].shape), "a view of {} leaves {}", shape, inputs[kX].shape);

  require_rows(inputs.at(kCos));
  require_type(inputs.at(kSin), inputs[kCos], "the sines");
  Shape turning = shape;
  turning.back() = inputs[kCos].shape.back();
  require(turning.back() > 0 && turning.back() % 2 == 0 && turning.back() <= shape.back() &&
              broadcasts_to(inputs[kCos].shape, turning),
          "the cosines {} do not suit heads of {}", inputs[kCos].shape, shape);
  return {DType::kFloat32, shape};
}

TensorType Gate::infer(const Types& inputs) {
  TensorType result = inputs.at(0);
  require_rows(result);
  require(result.shape.back() % 2 == 0, "the last axis of {} must have two equal halves", result);
  result.shape.back() /= 2;
  return result;
}

}  // namespace flatrun::ops
