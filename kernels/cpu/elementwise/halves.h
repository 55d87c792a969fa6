// Conversions between float32 and the two 16-bit floats.
#pragma once

#include <cstdint>

#include "flatrun/tensor.h"
#include "graph/tensor/shape.h"

namespace flatrun::kernels::cpu::simd {

// The bits of a float16 or a bfloat16.
using Half = std::uint16_t;

struct HalfRows {
  static HalfRows best(DType half);

  void (*widen)(const Half* from, Int count, float* to);
  void (*round)(const float* from, Int count, Half* to);  // ties to even
  bool (*are_exact)(const float* from, Int count);        // whether all are finite, and rounding changes none
};

}  // namespace flatrun::kernels::cpu::simd
