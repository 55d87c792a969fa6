// Quantising, dequantising, and integer matmul and convolution.
#pragma once

#include "ops/primitives/quantization.h"
#include "ops/program/program.h"

namespace flatrun::ops {

// Stands for (integers - zero) * scale. The scale and the zero point broadcast to the integers.
struct Quantized {
  Value integers;
  Value scale;
  Value zero;
};

// Gives the zero point's dtype. The division is done in the dtype of x, which the scale must share.
Value quantize(Value x, Value scale, Value zero);

// To uint8, with the finest scale that covers x and 0.
Quantized quantize_dynamically(Value x);

// Gives the scale's dtype.
Value dequantize(const Quantized& x);
// The same in plain arithmetic, which folds if x is constant.
Value dequantize_by_formula(const Quantized& x);

// The exact sums of (a - a_zero) * (b - b_zero) for 8-bit integers, cast to `dtype`. The shapes are as for `matmul`,
// and each zero point broadcasts to its factor.
Value integer_matmul(Value a, Value a_zero, Value b, Value b_zero, DType dtype);

// The same with shapes as for `conv`. The image has one zero point, and the weights have one, or one for each filter.
Value integer_conv(Value image, Value zero, Value weights, Value weight_zeros, const Window& window, Int groups,
                   DType dtype);

}  // namespace flatrun::ops
