#pragma once

#include "ops/primitives/primitive.h"

namespace flatrun::ops {

// The input's bytes as a tensor of another type. That cannot be bool, for which most bytes are no value.
struct Reinterpret {
  static constexpr std::string_view kName = "reinterpret";
  static constexpr bool kAnyDType = true;
  TensorType type;

  TensorType infer(const Types& inputs) const;
};

}  // namespace flatrun::ops
