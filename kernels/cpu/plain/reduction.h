// The plain kernels along an axis, with their sizes as arguments.
#pragma once

#include "kernels/kernel.h"
#include "ops/primitives/reduction.h"

namespace flatrun::kernels::cpu::plain {

// `x` is the input around the axis.
using AxisWork = std::function<void(const Context&, const AxisSplit& x)>;
AxisWork reduce_work(const ops::Reduce& primitive, DType dtype);
AxisWork scan_work(const ops::Scan& primitive, DType dtype);

}  // namespace flatrun::kernels::cpu::plain
