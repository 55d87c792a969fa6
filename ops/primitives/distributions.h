// Random draws. The last input of each is a key, and equal keys draw equal numbers, on any number of threads.
#pragma once

#include "ops/primitives/primitive.h"

namespace flatrun::ops {

// Numbers in [0, 1), of float32 or float64.
struct Uniform {
  static constexpr std::string_view kName = "uniform";
  TensorType type;

  TensorType infer(const Types& inputs) const;
};

// The int64 numbers from 0 to count - 1, in any order with equal chance.
struct Permutation {
  static constexpr std::string_view kName = "permutation";
  Int count = 0;

  TensorType infer(const Types& inputs) const;
};

// For each float64 probability, the int64 number of successes. One outside [0, 1] fails the run.
struct Binomial {
  static constexpr std::string_view kName = "binomial";
  Int trials = 1;

  TensorType infer(const Types& inputs) const;
};

// For each float64 shape parameter, a float64 draw of scale 1. One that is not positive and finite fails the run.
struct Gamma {
  static constexpr std::string_view kName = "gamma";

  static TensorType infer(const Types& inputs);
};

// For each float64 rate, an int64 count. One outside [0, kLargestRate] fails the run.
struct Poisson {
  static constexpr std::string_view kName = "poisson";
  // Rounding makes the sampler inexact above it.
  static constexpr double kLargestRate = 1e12;

  static TensorType infer(const Types& inputs);
};

}  // namespace flatrun::ops
