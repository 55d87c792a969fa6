#pragma once

#include "kernels/gpu/jobs/elementwise.h"
#include "kernels/gpu/jobs/windows.h"
#include "kernels/quantized_formulas.h"
#include "ops/primitives/quantization.h"

namespace flatrun::kernels::gpu::jobs {

// Quantises floats, or dequantises bytes. Operands: the result, x, the scale, the zero point.
template <class From>
struct Conversion {
  FLATRUN_PORTABLE void operator()(const Operands& data, Index item) const {
    const From x = data.at<From>(1)[item];
    const float scale = data.at<float>(2)[scales(item)];
    const Byte zero = data.at<Byte>(3)[zeros(item)];
    if constexpr (std::is_same_v<From, float>) {
      data.at<Byte>(0)[item] = quantized(x, scale, zero, flip);
    } else {
      data.at<float>(0)[item] = dequantized(x, scale, zero, flip);
    }
  }

  View scales;
  View zeros;
  Byte flip;
};

// One thread for each element of the result. Operands: the result, then the primitive's inputs.
struct IntegerProduct {
  using enum ops::IntegerProduct::Input;

  FLATRUN_PORTABLE void operator()(const Operands& data, Index item) const {
    const Divisor::Result at = columns.divide(item);
    const std::int32_t total = sum(data, at.quotient, at.remainder);
    if (dtype == DType::kInt32) {
      data.at<std::int32_t>(0)[item] = total;
      return;
    }
    float y =
        static_cast<float>(total) * data.at<float>(1 + kScales)[at.remainder] + data.at<float>(1 + kBias)[at.remainder];
    if (has_residual) y += data.at<float>(1 + kResidual)[item];
    y = activation(y);
    if (dtype == DType::kFloat32) {
      data.at<float>(0)[item] = y;
    } else {
      data.at<Byte>(0)[item] = quantized(y, result_scale, result_zero, flip_of(dtype));
    }
  }

  FLATRUN_PORTABLE std::int32_t sum(const Operands& data, Index row, Index column) const {
    const Byte zero = *data.at<Byte>(1 + kZero);
    const Byte weight_zero = data.at<Byte>(1 + kWeightZeros)[has_one_weight_zero ? 0 : column];
    std::uint32_t total = 0;  // unsigned, so that it may wrap
    window.for_each_cell(row, [&](Index tap, Index pixel) {
      const Byte* x = data.at<Byte>(1 + kX) + pixel * depth;
      const Byte* weights = data.at<Byte>(1 + kWeights) + tap * depth * columns.value() + column;
      FLATRUN_UNROLL_BY(1)
      for (Index k = 0; k < depth; ++k) {
        total += centred(x[k], zero, x_flip) * centred(weights[k * columns.value()], weight_zero, weight_flip);
      }
    });
    return static_cast<std::int32_t>(total);
  }

  Window window;
  Index depth;
  Divisor columns;
  Byte x_flip;
  Byte weight_flip;
  bool has_one_weight_zero;
  bool has_residual;
  DType dtype;
  Function<float> activation;
  float result_scale;
  Byte result_zero;
};

}  // namespace flatrun::kernels::gpu::jobs
