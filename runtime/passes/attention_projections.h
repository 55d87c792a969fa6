#pragma once

#include "ops/program/program.h"

namespace flatrun::runtime::passes {

// Products of one input with constant weights are faster as one wide product. Returns the part of that which equals
// each of these, or nothing if they cannot be merged.
ops::Values merge_projections(const ops::Values& products);

}  // namespace flatrun::runtime::passes
