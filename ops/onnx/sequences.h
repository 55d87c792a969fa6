#pragma once

#include <vector>

#include "ops/dialect/op.h"

namespace flatrun::ops::onnx {

// The ops on sequences and optionals, and those that the reader adds for loops.
std::vector<Op> sequence_ops();

}  // namespace flatrun::ops::onnx
