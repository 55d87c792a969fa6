#pragma once

#include "ops/primitives/primitive.h"

namespace flatrun::ops {

// Quantises float32 and dequantises it again: round(x / scale) is kept within the bounds, and multiplied by the scale.
// Ties go to even. Only the optimiser makes these.
struct FakeQuantize {
  static constexpr std::string_view kName = "fake_quantize";
  float scale = 1;
  // In steps from the zero point, of which there are at most 2^16 on each side.
  int lowest = 0;
  int highest = 0;
  int for_nan = 0;

  bool operator==(const FakeQuantize&) const = default;

  TensorType infer(const Types& inputs) const;
};

}  // namespace flatrun::ops
