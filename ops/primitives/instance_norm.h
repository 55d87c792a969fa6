#pragma once

#include "ops/primitives/reduction.h"

namespace flatrun::ops {

// LayerNorm's formula over the positions of each channel of each sample, in a channels-last float32 image.
// Only the optimiser makes these.
struct InstanceNorm {
  static constexpr std::string_view kName = "instance_norm";
  enum Input : std::uint8_t {
    kX,      // [batch, spatial axes..., channels]
    kScale,  // [batch, channels]. The inputs may end before this one, or after it
    kShift,  // [batch, channels]
  };
  LayerNorm norm;

  static TensorType infer(const Types& inputs);
};

}  // namespace flatrun::ops
