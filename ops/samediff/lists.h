#pragma once

#include <vector>

#include "ops/dialect/op.h"

namespace flatrun::ops::samediff {

// The TensorArray ops.
std::vector<Op> list_ops();

}  // namespace flatrun::ops::samediff
