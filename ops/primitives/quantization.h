// Arithmetic on 8-bit integers, signed or not, where q stands for the real number (q - zero point) * scale.
#pragma once

#include <cstdint>

#include "ops/primitives/layers.h"

namespace flatrun::ops {

constexpr bool is_byte(DType dtype) { return dtype == DType::kInt8 || dtype == DType::kUInt8; }

// round(x / scale) + zero point, with ties to even, and then as Cast converts it: saturated, and 0 for NaN.
// Inputs: float32 x and scale, and a zero point of the result's dtype. The last two broadcast to x.
struct Quantize {
  static constexpr std::string_view kName = "quantize";

  static TensorType infer(const Types& inputs);
};

// (x - zero point) * scale, as float32. Inputs: x, then a scale and a zero point that broadcast to it.
struct Dequantize {
  static constexpr std::string_view kName = "dequantize";
  static constexpr bool kNeverFolded = true;  // the optimiser needs weights as integers; but see Folding::kAll

  static TensorType infer(const Types& inputs);
};

// The exact int32 sums of (x - its zero point) * (weights - theirs). With a window it is a convolution, whose padding
// counts as the zero point; with an empty one, a product of x [..., depth] and a matrix.
//
// For the dtype int32 the result is those sums, and the inputs end before the scales. For float32 it is
// activation(sums * scales + bias + residual), where the residual may be left out. For an 8-bit dtype, that is
// quantised as well.
struct IntegerProduct {
  static constexpr std::string_view kName = "integer_product";
  static constexpr Int kSafeDepth = INT32_MAX / (255 * 255);  // longer sums may wrap
  enum Input : std::uint8_t {
    kX,
    kWeights,      // [window size..., depth / groups, columns]
    kZero,         // a scalar
    kWeightZeros,  // [columns] or [1]
    kScales,       // [columns]
    kBias,         // [columns]
    kResidual,
  };

  Window window;
  DType dtype = DType::kInt32;
  Unary activation;
  float result_scale = 1;
  int result_zero = 0;
  Int groups = 1;  // each has its own share of the depth and of the columns

  TensorType infer(const Types& inputs) const;
};

}  // namespace flatrun::ops
