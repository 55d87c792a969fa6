#include "ops/expr/layers.h"

#include "ops/expr/expr.h"

namespace flatrun::ops {

Value matmul(Value a, Value b) {
  require(a.rank() >= 1 && b.rank() >= 1, "cannot multiply {} by {}: a scalar is not a matrix", a.shape(), b.shape());
  if (b.rank() == 1) return squeeze(matmul(a, unsqueeze(b, {1})), {-1});
  if (a.rank() == 1) return squeeze(matmul(unsqueeze(a, {0}), b), {-2});
  return emit(MatMul{}, {a, b});
}

Value to_channels_last(Value image) {
  spatial_extents(image.shape());
  return move_axis(image, 1, -1);
}

Value to_channels_first(Value image) { return move_axis(image, -1, 1); }

Value conv(Value image, Value weights, Value bias, const Window& window, Int groups) {
  if (!bias) return emit(Conv{window, groups}, {image, weights});
  return emit(Conv{window, groups, {.bias = true}}, {image, weights, flatten(bias)});
}

Value batch_norm(Value x, Value mean, Value variance, Value scale, Value shift, double epsilon) {
  // As one product and one sum, with constants that fold into a convolution before it.
  const DType wide = is_half(x.dtype()) ? DType::kFloat32 : x.dtype();
  const Value factor = cast(scale, wide) / sqrt(cast(variance, wide) + epsilon);
  return cast(cast(x, wide) * factor + (cast(shift, wide) - cast(mean, wide) * factor), x.dtype());
}

}  // namespace flatrun::ops
