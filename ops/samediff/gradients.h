// What the `_bp` and `_grad` ops share.
#pragma once

#include "ops/samediff/call.h"

namespace flatrun::ops::samediff {

// The gradient given for a result of this type, in its dtype.
inline Value checked_gradient(Value given, const TensorType& result) {
  require(given.shape() == result.shape, "the gradient must have shape {}, found {}", result.shape, given.shape());
  return cast(given, result.dtype);
}

// The gradients of the weights and of the bias in y = x * weights + bias, where every axis but the last is a batch.
inline Value weight_gradient(Value x, Value dy) {
  return matmul(transposed(as_matrix(x, x.rank() - 1)), as_matrix(dy, dy.rank() - 1));
}
inline Value bias_gradient(Value dy) { return flatten(sum(dy, axis_range(0, dy.rank() - 1))); }

// A gradient, in the shape and dtype of its input.
inline Value like(Value input, Value gradient) { return cast(reshape(gradient, input.shape()), input.dtype()); }

// The same for a gradient for each input, from the first on.
inline Values like_inputs(const Call& op, Values gradients) {
  for (std::size_t i = 0; i < gradients.size(); ++i) gradients[i] = like(op.input(i), gradients[i]);
  return gradients;
}

}  // namespace flatrun::ops::samediff
