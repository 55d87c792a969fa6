// The activations that recurrent and fused ops name in an attribute.
#pragma once

#include <string>

#include "ops/primitives/elementwise.h"

namespace flatrun::ops::onnx {

struct NamedActivation {
  Unary function;      // with the defaults of the op of that name
  int parameters = 0;  // how many of alpha and beta it takes
};

// Some exporters write the name in lower case.
NamedActivation activation_named(const std::string& name);

}  // namespace flatrun::ops::onnx
