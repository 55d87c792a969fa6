// Copies a block of a matrix between float32 and the 16-bit floats.
#pragma once

#include <cstddef>

#include "graph/tensor/shape.h"

namespace flatrun::kernels::cpu::simd {

// Strides count elements.
struct BlockCopy {
  const void* from;  // it may not be aligned
  Int from_stride;
  void* to;
  Int to_stride;
  Int rows;
  Int columns;
};

// Rounds ties to even. A copy to 16 bits returns whether all were finite and none changed, and any other returns true.
using CopyBlock = bool (*)(const BlockCopy& block);

CopyBlock best_block_copy(DType from, DType to);

}  // namespace flatrun::kernels::cpu::simd
