#pragma once

#include <cstddef>

#include "ops/samediff/call.h"

namespace flatrun::ops::samediff {

// The test that SameDiff calls a condition, which `mode` picks from sixteen. Some modes ignore the other arguments.
Value meets_condition(Value x, Operand compare, double epsilon, double mode);

// The same from the node: compare is float argument 0, and epsilon and mode follow each other from `epsilon_arg`.
Value meets_condition(const Call& op, Value x, std::size_t epsilon_arg = 1);

}  // namespace flatrun::ops::samediff
