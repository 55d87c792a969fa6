// Random draws that cannot be composed from Uniform.
#pragma once

#include "ops/primitives/primitive.h"

namespace flatrun::ops {

// Like Uniform, but from a sequence that the seed alone decides. Each draw with that seed in a model continues it.
struct SeededUniform {
  static constexpr std::string_view kName = "seeded_uniform";
  static constexpr bool kNeverFolded = true;
  TensorType type;
  double seed = 0;

  TensorType infer(const Types& inputs) const;
};

// For each float64 shape parameter, a float64 draw of scale 1. One that is not positive and finite fails the run.
struct Gamma {
  static constexpr std::string_view kName = "gamma";
  static constexpr bool kNeverFolded = true;

  static TensorType infer(const Types& inputs);
};

// For each float64 rate, an int64 count. One outside [0, kLargestRate] fails the run.
struct Poisson {
  static constexpr std::string_view kName = "poisson";
  static constexpr bool kNeverFolded = true;
  // Rounding makes the sampler inexact above it.
  static constexpr double kLargestRate = 1e12;

  static TensorType infer(const Types& inputs);
};

}  // namespace flatrun::ops
