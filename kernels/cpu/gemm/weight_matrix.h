#pragma once

#include <cstdint>
#include <vector>

#include "kernels/cpu/gemm/panels.h"
#include "kernels/stored_bytes.h"

namespace flatrun::kernels::cpu::simd {

// How the weights are given: [depth, columns], its transpose, or [columns, channels, taps...].
enum class WeightOrder : std::uint8_t { kMatrix, kTransposed, kFilters };

Int column_axis(const Shape& shape, WeightOrder order);

// A product's weights as the model stores them, before they were joined, transposed or widened. Each stored element is
// read once, on its way into a panel.
class WeightMatrix {
 public:
  // The parts lie side by side.
  WeightMatrix(const std::vector<ops::ConstantPtr>& parts, WeightOrder order);

  // Whether the first few are finite values of this 16-bit dtype. Ordinary float32 weights are not.
  bool starts_exact(DType half) const;

  // Fills panels of this dtype. False if it has 16 bits, and some weight is not one of its finite values.
  bool pack(const Panels& panels, DType dtype, void* to, ThreadPool& threads) const;

 private:
  // Some columns.
  struct Piece {
    StoredBytes bytes;
    DType dtype;
    bool is_transposed;  // so each column is contiguous
    Int first;
    Int columns;
  };
  class Packer;

  void add(const ops::ConstantPtr& part, WeightOrder order);

  std::vector<Piece> pieces_;
  Int columns_ = 0;
  Int depth_;
  Int taps_ = 1;
};

}  // namespace flatrun::kernels::cpu::simd
