// The microkernel on panels of 16-bit floats.
#pragma once

#include "kernels/cpu/elementwise/halves.h"
#include "kernels/cpu/gemm/microkernel.h"

namespace flatrun::kernels::cpu::simd {

struct HalfPanel {
  const Half* values;
  const float* factors = nullptr;  // if not null, each column stands for its values times its factor
};

struct HalfTiles {
  static HalfTiles best(DType half);

  // Widens in registers, again for each tile of rows. The strip's own b is not read.
  void (*multiply)(const Strip& strip, HalfPanel panel);
  void (*widen)(HalfPanel panel, Int rows, Int width, float* to);
};

// For factors that are both bfloat16. Each "float" of a and b holds two consecutive terms of a sum.
using PairMultiply = void (*)(const Strip&);

// Null unless the CPU has AVX-512 BF16.
PairMultiply best_pair_multiply();

}  // namespace flatrun::kernels::cpu::simd
