#pragma once

#include "ops/primitives/movement.h"
#include "ops/program/program.h"

namespace flatrun::runtime::passes {

// If y takes columns of an x from `start` on, and all of its other axes, that x.
inline ops::Value cut_from(ops::Value y, Int start, Int step = 1) {
  const auto* slice = y.made_by<ops::Slice>();
  if (slice == nullptr || y.rank() == 0) return {};
  const ops::Value x = y.operand(0);
  for (Int axis = 0; axis < y.rank() - 1; ++axis) {
    if (y.extent(axis) != x.extent(axis) || slice->steps[axis] != 1) return {};
  }
  return slice->starts.back() == start && (slice->steps.back() == step || y.extent(-1) == 1) ? x : ops::Value();
}

}  // namespace flatrun::runtime::passes
