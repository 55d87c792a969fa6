#pragma once

#include "ops/program/program.h"

namespace flatrun::ops {

// The bytes of x as a tensor of this type, which must have as many. As bool, any byte but 0 is true.
Value reinterpret(Value x, const TensorType& type);

}  // namespace flatrun::ops
