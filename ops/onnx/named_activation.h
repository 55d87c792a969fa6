// The activations that recurrent and fused ops name in an attribute.
#pragma once

#include <string>
#include <vector>

#include "ops/onnx/call.h"

namespace flatrun::ops::onnx {

struct NamedActivation {
  Unary function;      // with the defaults of the op of that name
  int parameters = 0;  // how many of alpha and beta it takes
};

// Some exporters write the name in lower case.
NamedActivation activation_named(const std::string& name);

// Empty if the node has no such attribute.
std::vector<double> floats_attr(const Call& op, std::string_view name);

}  // namespace flatrun::ops::onnx
