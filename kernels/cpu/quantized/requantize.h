// From the sums of a strip to a product's results.
#pragma once

#include <cstdint>

#include "kernels/cpu/quantized/microkernel.h"

namespace flatrun::kernels::cpu::quantized {

// A part of a matrix.
template <class T>
struct Rows {
  T* operator[](Int row) const { return start + row * stride; }

  T* start = nullptr;
  Int stride = 0;
};

// The tiles multiply x and w as they are stored. What is wanted is
//   sum (x - zx) (w - zw) = sum x w - zx sum w - zw sum (x - zx).
// The int32 arrays along a row are padded to whole vectors.
struct Sums {
  Rows<const std::int32_t> products;
  Int rows;
  Int columns;
  std::int32_t x_zero;
  const std::int32_t* weight_sums;
  const std::int32_t* weight_zeros;  // null if all are 0
  const std::int32_t* centred_x_sums;
};

// clip(sums * scales + bias + residual, low, high).
struct Scaling {
  const float* scales;
  const float* bias;
  Rows<const float> residual;  // may be null, or the result
  float low;
  float high;
};

struct Grid {
  float scale;
  Byte zero;
  Byte flip;
};

struct Conversions {
  static Conversions best();

  void (*store_sums)(const Sums&, Rows<std::int32_t> y);
  void (*store_scaled)(const Sums&, const Scaling&, Rows<float> y);
  void (*quantize)(Rows<const float> x, Int rows, Int columns, Grid, Rows<Byte> y);
  void (*dequantize)(const Byte* x, Int count, Grid, float* y);
};

}  // namespace flatrun::kernels::cpu::quantized
