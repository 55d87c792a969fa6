// Exact sums at speed on x86 without VNNI. There, pmaddubsw multiplies bytes and adds each pair of products in 16 bits,
// and a second multiplication widens the result. Since x is at most 255, 16 bits hold any sum whose positive weights
// add up to at most 128, and whose negative ones to at least -128.
//
// A bundle is a set of steps that keep within those limits together, in every lane, and so are widened only once. The
// order of a sum's terms is free, so packing looks for steps that fit together.
//
// Some steps pass the limits on their own. Most can be flipped: the second weight of a pair is stored negated, in all
// columns, and is multiplied by 255 - x. That changes the sum only by a constant. The others are heavy, and slower.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "graph/tensor/shape.h"

namespace flatrun::kernels::cpu::quantized {

inline constexpr std::array<Int, 7> kBundleLengths{16, 8, 6, 4, 3, 2, 1};

inline constexpr std::size_t kFlipped = kBundleLengths.size();
inline constexpr std::size_t kHeavy = kFlipped + 1;

// Where each kind of step ends in a panel: the bundles from long to short, the flipped steps, and the heavy ones.
using KindEnds = std::array<std::int32_t, kHeavy + 1>;

// A step's label is the index of its word in a row, plus kMostSteps times the index of its flips.
inline constexpr Int kMostSteps = 1 << 14;
inline constexpr std::array<std::uint32_t, 4> kFlips{0, 0x0000FF00, 0xFF000000, 0xFF00FF00};

// Flips some of the words, and writes the labels in their new order. The words are [steps, one or two vectors].
KindEnds bundle_steps(std::int32_t* words, Int width, std::span<std::uint16_t> labels);

}  // namespace flatrun::kernels::cpu::quantized
