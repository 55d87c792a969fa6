// Exact sums at speed on x86 without VNNI. There, pmaddubsw multiplies bytes and adds each pair of products in 16 bits,
// and a second multiplication widens the result. Since x is at most 255, 16 bits hold any sum whose positive weights
// add up to at most 128, and whose negative ones to at least -128.
//
// A bundle is a set of steps that keep within those limits together, in every lane, and so are widened only once. The
// order of a sum's terms is free, so packing looks for steps that fit together. A heavy step is one that passes the
// limits on its own, and needs slower instructions.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "graph/tensor/shape.h"

namespace flatrun::kernels::cpu::quantized {

inline constexpr std::array<Int, 5> kBundleLengths{8, 4, 3, 2, 1};

// A panel has its heavy steps first, and then its bundles, from long to short.
struct StepCounts {
  std::int32_t heavy = 0;
  std::array<std::int32_t, kBundleLengths.size()> bundles{};
};

// Fills `order` with the indices of the steps in `words`, which is [steps, width], for one or two vectors of columns.
StepCounts bundle_steps(const std::int32_t* words, Int width, std::span<std::uint16_t> order);

}  // namespace flatrun::kernels::cpu::quantized
