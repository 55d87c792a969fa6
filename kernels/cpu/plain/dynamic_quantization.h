// The formula of ops::DynamicGrid.
#pragma once

#include <span>

#include "kernels/quantized_formulas.h"

namespace flatrun::kernels::cpu::plain {

struct DynamicGrid {
  // For low <= 0 <= high. Either may be NaN.
  static DynamicGrid between(float low, float high) {
    const float step = (high - low) / 255;
    const float scale = step == 0 ? 1 : step;
    return {scale, quantized(-low, scale, 0, 0)};
  }

  static DynamicGrid covering(std::span<const float> x);

  // As the primitive's result.
  void store(float* result) const {
    result[0] = scale;
    result[1] = zero;
  }

  float scale;
  Byte zero;
};

}  // namespace flatrun::kernels::cpu::plain
