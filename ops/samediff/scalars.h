// Single numbers.
#pragma once

#include <limits>
#include <string_view>

#include "ops/expr/expr.h"

namespace flatrun::ops::samediff {

// A tensor of one element and any rank, as a scalar. `what` names it in the message.
inline Value one_number(Value x, std::string_view what) {
  require(x.size() == 1, "{} must be one number, found {}", what, x.shape());
  return reshape(x, {});
}

// For an integer dtype, a number that saturates to its largest.
inline double largest_finite(DType dtype) {
  if (dtype == DType::kFloat16) return 0x1.ffcp15;
  if (dtype == DType::kBFloat16) return 0x1.fep127;
  return dtype == DType::kFloat32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
}

}  // namespace flatrun::ops::samediff
