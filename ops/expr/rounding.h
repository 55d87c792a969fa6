#pragma once

#include "ops/program/program.h"

namespace flatrun::ops {

// A cast that the model spells out. Unlike the casts that carry 16-bit arithmetic, it rounds even when optimised.
Value explicit_cast(Value x, DType dtype);

}  // namespace flatrun::ops
