// The left factor of a product on packed codes, cut into the groups of the weights and padded with zeros.
// A group's sum, times the zero point, is what the sum of its products with the codes has too much.
#pragma once

#include <array>

#include "kernels/cpu/blocks/layout.h"

namespace flatrun::kernels::cpu::blocks {

// Stands for terms * scale. The scale is not finite if one of the floats was not.
struct ByteGroup {
  std::array<std::int8_t, kLongGroup> terms;
  float scale;
  float sum;
};

// How many ByteGroups a group of floats becomes. They lie as [levels, planes].
struct Rounding {
  // Each level rounds what the last one left over. Three have the 24 bits of the group's largest float.
  static constexpr Int kFloatLevels = 3;

  Int size() const { return levels * planes; }

  Int levels;
  // With two, the terms are the first plane's plus 16 times the second's. The first has the scale and the sum.
  Int planes;
};

// Rounds one row, and writes its groups `step` apart. False if an element is not finite, or so large that the sums
// might overflow where the true ones do not.
using ToBytes = bool (*)(const Layout& layout, Rounding rounding, const float* x, Int depth, ByteGroup* to, Int step);

ToBytes best_to_bytes();

}  // namespace flatrun::kernels::cpu::blocks
