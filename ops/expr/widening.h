#pragma once

#include "ops/expr/arithmetic.h"

namespace flatrun::ops {

// For a formula of several steps, which must not round to 16 bits or to integers on the way.
inline Value at_least_float32(Value x) { return x.dtype() == DType::kFloat64 ? x : cast(x, DType::kFloat32); }

}  // namespace flatrun::ops
