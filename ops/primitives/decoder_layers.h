// The steps of a language model's layer that lie between its products. All are float32, and only the optimiser makes
// them.
#pragma once

#include <cstdint>

#include "ops/primitives/elementwise.h"

namespace flatrun::ops {

// x / sqrt(mean(x * x) + epsilon) * scale along the last axis, where the squares overflow as they do in float32.
// Inputs: x [..., n], and optionally the scale [n].
struct RmsNorm {
  static constexpr std::string_view kName = "rms_norm";
  double epsilon = 0;
  DType rounding = DType::kFloat32;  // of the quotient, before it is scaled

  TensorType infer(const Types& inputs) const;
};

// Rotary position embedding: x * cos + partner * sin, for the elements at the start of each head that the tables cover.
// The others stay. An element's partner is its neighbour if `interleaved`, or else its like in the other half of those
// that turn. The signs are in the table of sines.
struct Rotary {
  static constexpr std::string_view kName = "rotary";
  enum Input : std::uint8_t {
    kX,    // its shape does not matter
    kCos,  // [..., an even count], where the leading axes broadcast to those of the result
    kSin,  // the same
  };

  // Where the heads [..., depth] lie in x, so that they are cut from a projection and transposed without a copy. The
  // last stride is 1.
  Shape shape;
  Ints strides;
  Int offset = 0;
  bool interleaved = false;

  TensorType infer(const Types& inputs) const;
};

// A gated linear unit: the activation of one half of the last axis, times the other half.
struct Gate {
  static constexpr std::string_view kName = "gate";
  Unary activation;
  bool activates_second = false;

  static TensorType infer(const Types& inputs);
};

}  // namespace flatrun::ops
