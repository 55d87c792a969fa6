// The attributes of convolutions and pools. Images are channels-last.
#pragma once

#include "ops/onnx/call.h"

namespace flatrun::ops::onnx {

// The size of a convolution's window, which the attribute kernel_shape can only repeat.
Ints read_kernel_shape(const Call& op, Value image, Value weights);

// From the attributes strides, dilations and pads. auto_pad is left to the caller.
Window read_padded_window(const Call& op, const Shape& extents, const Ints& size);

// These two also follow auto_pad.
Window read_conv_window(const Call& op, Value image, Value weights);
Pool read_pool(const Call& op, PoolOp kind, Value image);

// What AveragePool and its quantised form compute.
Value window_averages(const Call& op, Value image);

}  // namespace flatrun::ops::onnx
