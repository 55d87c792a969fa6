// The inner loops of a recurrent step on 8-bit weights.
#pragma once

#include <cstdint>

#include "kernels/cpu/dynamic/grid.h"

namespace flatrun::kernels::cpu::dynamic {

inline constexpr Int kGates = 4;
inline constexpr Int kWordBytes = 4;

// One sample's h on its grid.
struct QuantizedRow {
  float scale;
  std::int32_t zero;
  std::int32_t centred_sum;  // of level - zero
};

// The weights of one vector of units are rows of 32-bit words, each row a vector for each gate. These rows come first.
// After them, each word has four signed weights of a column. They are multiplied as they are stored, and corrected by
//   sum (h - zh) (w - zw) = sum h w - zh sum w - zw sum (h - zh).
enum GroupRow : std::uint8_t { kScaleRow, kSumRow, kZeroRow, kFirstWeightRow };

// The products of some samples and one group.
struct GroupProduct {
  const QuantizedRow* rows;
  const Byte* levels;
  Int samples;
  Int level_stride;
  Int words;  // of a column's weights
  const std::int32_t* group;
  float* products;
  Int product_stride;
};

// What the best instruction set of this CPU offers.
struct GateProducts {
  // `can_negate`: no weight is -128.
  static GateProducts best(bool can_negate);

  // Writes whole vectors' worth of levels.
  QuantizedRow (*quantize)(const float* x, Int count, Byte* levels);
  void (*multiply)(const GroupProduct&);
};

}  // namespace flatrun::kernels::cpu::dynamic
