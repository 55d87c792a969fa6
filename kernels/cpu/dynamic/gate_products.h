// The inner loops of a recurrent step on 8-bit weights.
#pragma once

#include <cstdint>

#include "graph/tensor/shape.h"
#include "kernels/quantized_formulas.h"

namespace flatrun::kernels::cpu::dynamic {

inline constexpr Int kGates = 4;
inline constexpr Int kWordBytes = 4;

// One sample's h on its grid, in the form that `multiply` reads. Each array has a byte for each unit, and room for
// whole vectors of units.
struct QuantizedRow {
  Byte* levels;
  Byte* signs;  // where the levels are magnitudes
  float scale = 0;
  std::int32_t zero = 0;
  std::int32_t centred_sum = 0;  // of level - zero
  std::int32_t shortfall = 0;    // what every column's sum lacks
};

// The weights of one vector of units are rows of 32-bit words, each row a vector for each gate. These rows come first.
// After them, each word has four signed weights of a column. They are multiplied as they are stored, and corrected by
//   sum (h - zh) (w - zw) = sum h w - zh sum w - zw sum (h - zh).
enum GroupRow : std::uint8_t { kScaleRow, kSumRow, kZeroRow, kFirstWeightRow };

// The products of some samples and one group.
struct GroupProduct {
  const QuantizedRow* rows;
  Int samples;
  Int words;  // of a column's weights
  const std::int32_t* group;
  float* products;
  Int product_stride;
};

// What the best instruction set of this CPU offers.
struct GateProducts {
  static GateProducts best();

  void (*quantize)(const float* x, Int count, QuantizedRow& row);
  void (*multiply)(const GroupProduct&);
};

}  // namespace flatrun::kernels::cpu::dynamic
