// The formulas of ops/primitives/quantization.h, for the CPU and the GPU alike. Kernels take int8 and uint8 both as
// bytes with a "flip": q ^ flip is q's distance from the lowest value, so differences are the same as those of q.
#pragma once

#include <cmath>
#include <cstdint>

#include "graph/tensor/convert_element.h"

namespace flatrun::kernels {

using Byte = std::uint8_t;

constexpr Byte flip_of(DType dtype) { return dtype == DType::kInt8 ? 0x80 : 0; }

// q - zero.
constexpr int centred(Byte q, Byte zero, Byte flip) { return (q ^ flip) - (zero ^ flip); }

FLATRUN_PORTABLE Byte quantized(float x, float scale, Byte zero, Byte flip) {
  const float level = std::nearbyint(x / scale) + static_cast<float>(zero ^ flip);
  return std::isnan(level) ? 0 : convert<Byte>(level) ^ flip;
}

FLATRUN_PORTABLE float dequantized(Byte q, float scale, Byte zero, Byte flip) {
  return static_cast<float>(centred(q, zero, flip)) * scale;
}

}  // namespace flatrun::kernels
