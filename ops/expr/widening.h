#pragma once

#include "graph/tensor/dtype.h"
#include "ops/expr/arithmetic.h"

namespace flatrun::ops {

// For a formula of several steps, which must not round to 16 bits or to integers on the way.
inline Value at_least_float32(Value x) { return x.dtype() == DType::kFloat64 ? x : cast(x, DType::kFloat32); }

// The same, but integers stay as they are.
inline Value widened(Value x) { return is_half(x.dtype()) ? cast(x, DType::kFloat32) : x; }

// The same, but integers are refused.
inline Value widened_float(Value x) {
  require_float(x.type());
  return widened(x);
}

}  // namespace flatrun::ops
