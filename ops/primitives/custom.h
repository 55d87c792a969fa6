#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "ops/primitives/primitive.h"

namespace flatrun::ops {

// A custom op: a function that the user supplies and the model owns.
struct Custom {
  using Function = std::function<void(std::span<const Tensor> inputs, std::span<Tensor> outputs)>;

  static constexpr std::string_view kName = "custom";
  static constexpr bool kAnyDType = true;
  static constexpr bool kNeverFolded = true;  // it may have state
  const Function* compute = nullptr;
  Types results;

  Types infer(const Types& /*inputs*/) const { return results; }
};

}  // namespace flatrun::ops
