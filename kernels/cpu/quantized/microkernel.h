// The inner loop of an integer product. It works on 32-bit words of four bytes, which are unsigned in x and signed in
// the weights. A step multiplies one word of each row of x by one word of each column of a panel.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/cpu/quantized/bundles.h"
#include "kernels/quantized_formulas.h"

namespace flatrun::kernels::cpu::quantized {

inline constexpr Int kWordBytes = 4;
inline constexpr Int kWidestPanel = 64;

// Some columns of the weights. The steps multiply x and w as they are stored, but what is wanted is
//   sum (x - zx) (w - zw) = sum x w - zx sum w - zw sum (x - zx).
struct PackedPanel {
  Int width;                  // in whole vectors
  const std::int32_t* words;  // [steps, width]
  const std::uint16_t* labels;
  KindEnds ends;
  // For each column:
  const std::int32_t* origins;      // what the steps give where x is 0
  const std::int32_t* weight_sums;  // what they add to that where x is 1
  const std::int32_t* zeros;        // null if all are 0
};

// sums = (x - zero) * (panel - its zeros).
struct Strip {
  const Byte* x;
  std::span<const Int> rows;  // where each starts
  const Int* offsets;         // of the words of a row
  std::int32_t zero;
  const std::int32_t* centred_x_sums;  // of each row, if the panel has zeros
  const PackedPanel* panel;
  std::int32_t* sums;           // [rows, the panel's width]
  std::uintptr_t upcoming = 0;  // an address that is fetched into the cache meanwhile, so it need not exist
  Int upcoming_step = 0;        // in bytes, for each step of each tile
};

// What the best instruction set of this CPU offers.
struct Tiles {
  static Tiles best();

  const char* name;
  Int lanes;
  Int rows;
  Int most_vectors;          // across a panel
  bool has_bundles;          // or else the steps stay in order, and count as heavy
  void (*multiply)(Strip&);  // also advances `upcoming`
};

}  // namespace flatrun::kernels::cpu::quantized
