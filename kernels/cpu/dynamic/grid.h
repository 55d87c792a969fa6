#pragma once

#include "graph/tensor/shape.h"
#include "kernels/cpu/plain/dynamic_quantization.h"

namespace flatrun::kernels::cpu::dynamic {

using plain::DynamicGrid;

// As DynamicGrid::covering, for a short row.
DynamicGrid grid_covering(const float* x, Int count);

}  // namespace flatrun::kernels::cpu::dynamic
