// Products of one input with constant weights are faster as one wide product. Its weights are a lazy Concat, so nothing
// is loaded here. No choice depends on the number of rows, so the plans for all lengths share the packed weights.
#pragma once

#include <optional>

#include "ops/primitives/elementwise.h"
#include "ops/program/program.h"

namespace flatrun::runtime::passes {

// A product of any kind with a constant matrix, with at most a constant bias and an activation.
struct Projection {
  static std::optional<Projection> of(ops::Value y);

  ops::Value result;
  ops::Primitive bare;  // without the bias and the activation
  ops::Unary activation;
};

// Their columns side by side, before the activations. Absent if they cannot be joined. It reads no computed value that
// the first does not need.
ops::Value wide_product(const std::vector<Projection>& parts);

}  // namespace flatrun::runtime::passes
