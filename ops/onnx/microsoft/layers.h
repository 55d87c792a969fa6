// What the ops share that ONNX Runtime's optimiser makes from standard ones.
#pragma once

#include <string_view>

#include "ops/onnx/call.h"

namespace flatrun::ops::onnx {

// The node as the standard op that it extends.
Value as_standard(const Call& op, std::string_view name);

// The residual must broadcast to x.
Value plus_residual(Value x, Value residual);

// What follows the convolution in a fused one: the addition of input 3, and the activation.
Value finish_fused_conv(const Call& op, Value y);

}  // namespace flatrun::ops::onnx
