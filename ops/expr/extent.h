#pragma once

#include "ops/expr/arithmetic.h"
#include "ops/expr/shapes.h"

namespace flatrun::ops {

// Cuts the axis at its end, or continues it with `fill`.
inline Value with_extent(Value x, Int axis, Int extent, double fill = 0) {
  if (extent <= x.extent(axis)) return slice(x, axis, 0, extent);
  Ints after(x.rank(), 0);
  after[x.axis(axis)] = extent - x.extent(axis);
  return pad(x, Ints(x.rank(), 0), after, scalar_like(x, fill));
}

}  // namespace flatrun::ops
