// From a part of a packed panel to forms that inner loops read, in buffers that stay in the first-level cache.
#pragma once

#include <string>
#include <string_view>

#include "kernels/cpu/blocks/layout.h"
#include "kernels/cpu/gemm/partition.h"

namespace flatrun::kernels::cpu::blocks {

// Some groups of a panel.
struct Piece {
  const std::uint32_t* words() const {
    return reinterpret_cast<const std::uint32_t*>(panel + layout.group_offset(groups.begin));
  }

  const Layout& layout;
  const std::byte* panel;
  simd::Range groups;
};

// What the best instruction set of this CPU offers.
struct Decoder {
  static Decoder best();

  // "simd:AVX2:block_product".
  std::string kernel_name(std::string_view work) const;

  const char* instruction_set;
  Int panel_width;
  // Gives [groups, 2, panel width]: the scales, then the zero points.
  void (*read_parameters)(const Piece& piece, float* to);
  // Gives each code a byte of its own, as in a panel of 8-bit codes. Those become two planes of 4 bits, in turn.
  void (*widen_codes)(const Piece& piece, std::uint32_t* to);
  // Gives a row for each term, `stride` apart, with as many vectors as `columns` need.
  void (*dequantize)(const Piece& piece, const float* parameters, Int columns, float* to, Int stride);
};

}  // namespace flatrun::kernels::cpu::blocks
