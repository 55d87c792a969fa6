#pragma once

#include "ops/primitives/indexing.h"

namespace flatrun::ops {

// Inputs: x, then indices and weights, both [taps, points...]. As Gather, but each point gets the weighted sum of its
// taps. That is interpolation. Only the optimiser emits it, and only for the CPU.
struct WeightedGather {
  static constexpr std::string_view kName = "weighted_gather";
  Int axis = 0;

  TensorType infer(const Types& inputs) const;
};

}  // namespace flatrun::ops
