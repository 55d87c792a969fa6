#pragma once

#include <utility>

#include "kernels/cpu/elementwise/elementwise.h"
#include "kernels/cpu/gemm/microkernel.h"
#include "kernels/cpu/loops/pacing.h"
#include "ops/primitives/layers.h"

namespace flatrun::kernels::cpu::simd {

// An epilogue's activation. Clipping is done in registers; any other function afterwards, while the data is in cache.
class Activation {
 public:
  explicit Activation(const ops::Unary& function) : function_(function) {
    if (const auto bounds = function.bounds()) {
      clipping_.low = static_cast<float>(bounds->first);
      clipping_.high = static_cast<float>(bounds->second);
    } else {
      row_ = best_unary_row(function.op, DType::kFloat32);
    }
  }

  // Does nothing but the part that is done in registers.
  const Finish& clipping() const { return clipping_; }

  bool has_rest() const { return row_ != nullptr; }

  void apply_rest(float* y, Int rows, Int columns, Int stride) const {
    if (row_ == nullptr) return;
    if (columns == stride) columns *= std::exchange(rows, 1);
    Pace pace;
    for (Int row = 0; row < rows; ++row, y += stride, pace.note(columns)) {
      for (const auto [begin, end] : Instalments(columns, 1)) {
        row_(y + begin, y + begin, end - begin, function_.alpha, function_.beta);
      }
    }
  }

 private:
  ops::Unary function_;
  Finish clipping_;
  UnaryRow row_ = nullptr;
};

// The addresses of a product's or convolution's data. The bias and the residual may be null.
struct Buffers {
  static Buffers of(const Context& context, const ops::Epilogue& epilogue) {
    return {context.input<float>(0), context.output<float>(),
            epilogue.bias ? context.input<float>(ops::Epilogue::kBiasInput) : nullptr,
            epilogue.residual ? context.input<float>(epilogue.residual_input()) : nullptr};
  }

  // Further along the result and the residual.
  Buffers from(Int offset) const { return {x, y + offset, bias, residual == nullptr ? nullptr : residual + offset}; }

  const float* x;
  float* y;
  const float* bias;
  const float* residual;
};

// Whether the node is a float32 product or convolution whose weights can be packed.
inline bool has_constant_weights(const Request& request) {
  return request.dtype() == DType::kFloat32 && request.constant(1) != nullptr && element_count(request.shape(0)) > 0;
}

// From row to row of the result, for a kernel that can heed the request's wish. A residual is dense, and is read at
// the result's offsets.
inline Int result_stride(const Request& request, const ops::Epilogue& epilogue) {
  return request.result_stride == 0 || epilogue.residual ? request.result().shape.back() : request.result_stride;
}

// A kernel that keeps its weights packed, and may write over its residual.
inline Kernel weighted_kernel(std::string name, const ops::Epilogue& epilogue) {
  Kernel kernel{.name = std::move(name), .absorbed = {1}};
  if (epilogue.residual) kernel.overwritable = {epilogue.residual_input()};
  return kernel;
}

}  // namespace flatrun::kernels::cpu::simd
