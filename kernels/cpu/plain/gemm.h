// The matrix product under the plain kernels.
#pragma once

#include "flatrun/tensor.h"
#include "graph/tensor/shape.h"

namespace flatrun::kernels::cpu::plain {

struct GemmShape {
  Int m, n, k;
  // How many elements apart the rows of each matrix are, as stored.
  Int a_stride, b_stride, c_stride;
  bool transpose_a = false;
  bool transpose_b = false;
};

// c = a * b, on the calling thread.
using Gemm = void (*)(const GemmShape& shape, const void* a, const void* b, void* c);

Gemm gemm_for(DType dtype);

}  // namespace flatrun::kernels::cpu::plain
