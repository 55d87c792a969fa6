// Products, convolution and pooling.
#pragma once

#include "ops/primitives/layers.h"
#include "ops/program/program.h"

namespace flatrun::ops {

// NumPy's matmul: a vector acts as a row or a column, and batch axes broadcast.
Value matmul(Value a, Value b);

// Between [batch, channels, spatial...] and the channels-last images that primitives take. An op converts on its way
// in and out, and the optimiser cancels the conversions between neighbours.
Value to_channels_last(Value image);
Value to_channels_first(Value image);

// Weights are [out channels, in channels / groups, window size...]. The bias may be absent.
Value conv(Value image, Value weights, Value bias, const Window& window, Int groups = 1);

// (x - mean) / sqrt(variance + epsilon) * scale + shift, for parameters that broadcast against x.
Value batch_norm(Value x, Value mean, Value variance, Value scale, Value shift, double epsilon);

}  // namespace flatrun::ops
