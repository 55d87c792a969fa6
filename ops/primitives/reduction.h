// Reductions, argmax, cumulative sums, softmax and layer norm.
#pragma once

#include <cstdint>

#include "ops/primitives/primitive.h"

namespace flatrun::ops {

// Max and min let NaN through. Of no elements, they give the dtype's lowest and highest values; the mean gives NaN.
enum class ReduceOp : std::uint8_t { kSum, kMean, kProduct, kMax, kMin };

std::string_view name_of(ReduceOp op);

// Over the adjacent axes [first, last], which stay with extent 1.
struct Reduce {
  static constexpr std::string_view kName = "reduce";
  ReduceOp op = ReduceOp::kSum;
  Int first = 0;
  Int last = 0;

  TensorType infer(const Types& inputs) const;
};

// The int64 position of the extreme along the axis, which stays with extent 1. NaN wins only from position 0.
struct ArgExtreme {
  static constexpr std::string_view kName = "arg_extreme";
  Int axis = 0;
  bool largest = true;
  bool last_of_ties = false;

  TensorType infer(const Types& inputs) const;
};

// Running sums or products.
struct Scan {
  static constexpr std::string_view kName = "scan";
  ReduceOp op = ReduceOp::kSum;
  Int axis = 0;
  bool exclusive = false;
  bool reverse = false;

  TensorType infer(const Types& inputs) const;
};

struct Softmax {
  static constexpr std::string_view kName = "softmax";
  Int axis = 0;
  bool log = false;

  TensorType infer(const Types& inputs) const;
};

// Inputs: x [..., n], scale [n], shift [n]. (x - mean) / sqrt(variance + epsilon) * scale + shift along the last axis.
struct LayerNorm {
  static constexpr std::string_view kName = "layer_norm";
  double epsilon = 0;
  bool squares_in_double = true;  // if not, they overflow as they do in a graph that spells the formula out

  static TensorType infer(const Types& inputs);
};

}  // namespace flatrun::ops
