#pragma once

#include "graph/tensor/shape.h"

namespace flatrun::kernels::cpu::simd {

// to[column][row] = from[row][column]
void transpose_floats(const float* from, Int from_stride, float* to, Int to_stride, Int rows, Int columns);

}  // namespace flatrun::kernels::cpu::simd
