// Primitives that use the model's random state. What they draw does not depend on the number of threads.
#pragma once

#include "ops/primitives/primitive.h"

namespace flatrun::ops {

// No inputs. Numbers in [0, 1), of float32 or float64.
struct Uniform {
  static constexpr std::string_view kName = "uniform";
  static constexpr bool kNeverFolded = true;
  TensorType type;

  TensorType infer(const Types& inputs) const;
};

// No inputs. The int64 numbers from 0 to count - 1, in any order with equal chance.
struct Permutation {
  static constexpr std::string_view kName = "permutation";
  static constexpr bool kNeverFolded = true;
  Int count = 0;

  TensorType infer(const Types& inputs) const;
};

// For each float64 probability, the int64 number of successes. One outside [0, 1] fails the run.
struct Binomial {
  static constexpr std::string_view kName = "binomial";
  static constexpr bool kNeverFolded = true;
  Int trials = 1;

  TensorType infer(const Types& inputs) const;
};

// The state's seed, as an int64 scalar. Given such a scalar, it first seeds the state with it.
struct Seed {
  static constexpr std::string_view kName = "seed";
  static constexpr bool kNeverFolded = true;

  static TensorType infer(const Types& inputs);
};

}  // namespace flatrun::ops
