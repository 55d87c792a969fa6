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

// The kernel masks a code where it lies in its half of a word, which saves a shift. Each term is divided to match.
struct FloatGroup {
  std::array<float, kLongGroup> terms;
  float sum;
};

// What the best instruction set of this CPU offers. Each takes one row.
struct Activations {
  static Activations best();

  // The groups are written `step` apart.
  void (*to_bytes)(const Layout& layout, const float* x, Int depth, ByteGroup* to, Int step);
  // False if an element is not finite, or so large that the sums might overflow where the true ones do not.
  bool (*to_floats)(const Layout& layout, const float* x, Int depth, FloatGroup* to);
};

}  // namespace flatrun::kernels::cpu::blocks
