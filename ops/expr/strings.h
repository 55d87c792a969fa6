// String tensors. No kernel takes them, so they are computed while planning, and the results are constants.
#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "ops/program/program.h"

namespace flatrun::ops {

using Strings = std::vector<std::string>;

// In row-major order. Throws unless x holds strings.
Strings read_strings(Value x);
Value string_constant(Program& program, const Shape& shape, const Strings& strings);

// Cuts at the first `most_cuts` delimiters, and keeps empty parts.
Strings split_text(std::string_view whole, std::string_view delimiter, Int most_cuts = std::numeric_limits<Int>::max());

// The shortest decimal text that reads back as the same number, or INF, -INF or NaN.
Value numbers_to_strings(Value x);
// Text that is not a number is an error. The rest is as for a cast of that number.
Value strings_to_numbers(Value x, DType dtype);

}  // namespace flatrun::ops
