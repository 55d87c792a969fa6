// From a part of a packed panel to forms that inner loops read, in buffers that stay in the first-level cache.
#pragma once

#include <string>
#include <string_view>

#include "kernels/cpu/blocks/layout.h"
#include "kernels/cpu/gemm/partition.h"

namespace flatrun::kernels::cpu::blocks {

// Some groups of a panel.
struct Piece {
  const Layout& layout;
  const std::byte* panel;
  simd::Range groups;
};

// Steps through the groups of a piece.
class Cursor {
 public:
  explicit Cursor(const Piece& piece)
      : parameters_(piece.panel + piece.layout.block_offset(piece.groups.begin / piece.layout.groups_per_block)),
        codes_(piece.panel + piece.layout.group_offset(piece.groups.begin)),
        group_bytes_(piece.layout.group_bytes()),
        codes_offset_(piece.layout.codes_offset),
        groups_per_block_(piece.layout.groups_per_block),
        left_in_block_(groups_per_block_ - piece.groups.begin % groups_per_block_) {}

  // The start of the group's block.
  const std::byte* parameters() const { return parameters_; }
  const std::uint32_t* words() const { return reinterpret_cast<const std::uint32_t*>(codes_); }

  void advance() {
    codes_ += group_bytes_;
    if (--left_in_block_ > 0) return;
    left_in_block_ = groups_per_block_;
    parameters_ = codes_;
    codes_ += codes_offset_;
  }

 private:
  const std::byte* parameters_;
  const std::byte* codes_;
  Int group_bytes_;
  Int codes_offset_;
  Int groups_per_block_;
  Int left_in_block_;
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
  // Gives each code a byte of its own, with no parameters in between.
  void (*widen_codes)(const Piece& piece, std::uint32_t* to);
  // Gives a row for each term, `stride` apart, with as many vectors as `columns` need.
  void (*dequantize)(const Piece& piece, const float* parameters, Int columns, float* to, Int stride);
};

}  // namespace flatrun::kernels::cpu::blocks
