// Sliding windows over a channels-last image: im2col, col2im, transposed convolution and their relatives. A tap is one
// position within the window. Where the positions or extents are given, the padding `after` is not used, and `before`
// may be negative.
#pragma once

#include "ops/primitives/layers.h"
#include "ops/program/program.h"

namespace flatrun::ops {

// int64 [positions..., taps]: the row-major number of the pixel under each tap, or -1 outside the image.
Value window_pixels(Program& program, const Window& window, const Shape& extents, const Shape& positions);

// [batch, positions..., taps, channels]: what each window covers, with `fill` outside the image.
Value window_patches(Value image, const Window& window, const Shape& positions, double fill = 0);

// The adjoint: an image of these extents, with each patch added where it belongs.
Value sum_patches(Value patches, const Window& window, const Shape& extents);

// The same, from [batch, channels, taps, positions...] to a channels-first image.
Value sum_columns(Value columns, const Window& window, const Shape& extents);

// [batch, positions..., channels]: the number of the pixel that holds each window's first maximum, or -1 for a window
// that misses the image. NaN loses to every number.
Value pixels_of_maxima(Value image, const Window& window, const Shape& positions);

// (Σ|x|ᵖ)^(1/p) over each window of a pool that sums.
Value norm_pool(Value image, const Pool& pool, Int p);

// a b c becomes a a b b c c.
Value repeat_each(Value x, Int axis, Int times);

// As conv, but a depthwise one with several filters for each channel still gets the depthwise kernels.
Value grouped_conv(Value image, Value weights, Value bias, const Window& window, Int groups);

// The adjoint of conv with the same weights, [channels of `image`, channels of the result / groups, window size...].
// The bias may be absent.
Value transposed_conv(Value image, Value weights, Value bias, const Window& window, const Shape& extents,
                      Int groups = 1);

// The gradient of conv for its weights, given that for its result.
Value conv_weights_gradient(Value image, Value gradient, const Window& window, Int groups = 1);

}  // namespace flatrun::ops
