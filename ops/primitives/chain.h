#pragma once

#include <string>
#include <vector>

#include "ops/primitives/elementwise.h"

namespace flatrun::ops {

// Fused elementwise primitives, computed in one pass over memory. A value starts as input 0, and each link changes it.
// The inputs are floats of one dtype, and broadcast. Only the optimiser makes these.
struct Chain {
  static constexpr std::string_view kName = "chain";
  static constexpr int kMostLinks = 16;
  static constexpr int kMostInputs = 8;
  // Besides the positions of inputs, a link's operand may be:
  static constexpr int kNothing = -1;
  static constexpr int kItself = -2;

  // function(value) if there is no operand. Otherwise `value op operand` or, if swapped, `operand op value`.
  struct Link {
    Unary function;
    BinaryOp op = BinaryOp::kAdd;
    int operand = kNothing;
    bool swapped = false;

    std::string_view name() const { return operand == kNothing ? name_of(function.op) : name_of(op); }
  };

  std::vector<Link> links;

  // "Multiply+Add+Relu".
  std::string describe() const;

  TensorType infer(const Types& inputs) const;
};

}  // namespace flatrun::ops
