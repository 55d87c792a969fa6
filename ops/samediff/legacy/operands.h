#pragma once

#include "ops/samediff/call.h"

namespace flatrun::ops::samediff {

// Shapes y, which has an element for each position along these axes of x, to broadcast against x.
Value laid_along(Value y, Value x, const Ints& axes);

}  // namespace flatrun::ops::samediff
