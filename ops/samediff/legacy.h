// What the families of numbered ops share.
#pragma once

#include <cstddef>

#include "ops/samediff/call.h"

namespace flatrun::ops::samediff {

void add_legacy_pairs(LegacyOps& ops);
void add_legacy_random(LegacyOps& ops);
void add_legacy_reductions(LegacyOps& ops);
void add_legacy_transforms(LegacyOps& ops);

// The test that SameDiff calls a condition, which `mode` picks from sixteen. Some modes ignore the other arguments.
Value meets_condition(Value x, Operand compare, double epsilon, double mode);

// The same from the node: compare is float argument 0, and epsilon and mode follow each other from `epsilon_arg`.
Value meets_condition(const Call& op, Value x, std::size_t epsilon_arg = 1);

// Shapes y, which has an element for each position along these axes of x, to broadcast against x.
Value laid_along(Value y, Value x, const Ints& axes);

}  // namespace flatrun::ops::samediff
