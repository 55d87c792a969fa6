// The plain kernels for indices, with their sizes as arguments.
#pragma once

#include <span>

#include "kernels/kernel.h"
#include "ops/primitives/indexing.h"

namespace flatrun::kernels::cpu::plain {

// `x` is input 0 around the indexed axis, and `count` is the number of indices.
using IndexedWork = std::function<void(const Context&, const AxisSplit& x, Int count)>;
IndexedWork gather_work(const ops::Gather& primitive, DType dtype);
IndexedWork scatter_work(const ops::Scatter& primitive, DType dtype);

void linearize(const Context& context, std::span<const Int> extents, Int count, ops::Negatives negatives);

}  // namespace flatrun::kernels::cpu::plain
