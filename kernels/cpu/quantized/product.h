#pragma once

#include <optional>

#include "kernels/cpu/gemm/epilogue.h"
#include "kernels/cpu/gemm/partition.h"
#include "kernels/cpu/quantized/requantize.h"
#include "kernels/cpu/quantized/weights.h"

namespace flatrun::kernels::cpu::quantized {

// An IntegerProduct with constant weights, in blocks that fit the caches.
class Product {
 public:
  // The addresses are those of whole tensors.
  struct Operands {
    const Byte* x;  // as `Image` prepares it. A matrix is unsigned, and can be read to the end of its last word
    Byte zero;      // unsigned
    const float* scales;
    const float* bias;
    const float* residual;  // may be null, or the result
    void* y;
  };

  // Empty if the plain kernel must do it. Of the request's constants, it needs the weights and their zero points.
  static std::optional<Product> of(const ops::IntegerProduct& primitive, const Request& request);

  const simd::Panels& panels() const { return weights_.panels(); }
  std::size_t scratch_bytes() const { return image_.scratch_bytes(); }

  void operator()(const Context& context) const;
  // A part, on this thread.
  void run(const Operands& data, simd::Range rows, simd::Range panels) const;

 private:
  Product(const ops::IntegerProduct& primitive, const Request& request, Image image);

  void run_block(const Operands& data, simd::Range rows, simd::Range panels) const;
  void aim_prefetching(Strip& strip, Int next_panel, Int rows) const;
  void finish(const Operands& data, Int top, Int left, const Sums& sums) const;

  Tiles tiles_ = Tiles::best();
  Conversions convert_ = Conversions::best();
  Image image_;
  Weights weights_;
  Int rows_;
  Int columns_;
  Int group_depth_;
  Int group_panels_;
  DType dtype_;
  simd::Activation activation_;
  Grid grid_;
  bool streams_weights_;
  Int block_rows_;
  simd::Split split_;
};

}  // namespace flatrun::kernels::cpu::quantized
