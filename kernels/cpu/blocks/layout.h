// How a matrix in quantised blocks is packed. One copy serves gathers, and products with any number of rows.
//
// Each row of the matrix gives a column of a product's result, and is called a column here. A panel is two vectors of
// such columns, interleaved. For each block in turn it has their scales, their zero points, and their codes in 32-bit
// words, so a product reads it strictly in order. The four bytes of a word hold four consecutive terms in their lowest
// bits, the next four in the bits above, and so on. So a shift and a mask give the operand of an integer dot product,
// on x86 and on Arm.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "graph/base/integers.h"

namespace flatrun::kernels::cpu::blocks {

inline constexpr Int kPanelVectors = 2;
// A group is 16 or 32 terms of one block. Kernels sum a group's products before they scale them.
inline constexpr Int kShortGroup = 16;
inline constexpr Int kLongGroup = 32;

// Where a term of a column lies in its word.
constexpr int bit_of_term(int bits, int term) { return term % 4 * 8 + term % (32 / bits) / 4 * bits; }

// The scales or the zero points, in the narrowest type that holds them all exactly.
struct Parameter {
  enum Type : std::uint8_t {
    kUniform,
    kNibble,  // a byte has a column of the first vector, and above it one of the second
    kByte,
    kFloat16,
    kBFloat16,
    kFloat32,
  };

  Type type = kUniform;
  float uniform = 0;
  Int offset = 0;  // in a block
  Int block_bytes = 0;
};

struct Layout {
  Int group_bytes() const { return group_size * width * bits / 8; }
  // These two are from the start of a panel.
  Int block_offset(Int block) const { return block * (codes_offset + groups_per_block * group_bytes()); }
  Int group_offset(Int group) const { return (group / groups_per_block + 1) * codes_offset + group * group_bytes(); }
  Int panel_bytes() const { return group_offset(groups - 1) + group_bytes(); }

  Int width;  // of a panel, in columns
  int bits;
  int lowest_code;  // it was subtracted from the codes and the zero points
  Int group_size;
  Int groups;            // in a column, of which the last may be padded
  Int groups_per_block;  // at most `groups`; the last block may have fewer
  Parameter scales;
  Parameter zeros;
  Int codes_offset;  // in a block, and a multiple of 4
  std::vector<float> code_book;
};

}  // namespace flatrun::kernels::cpu::blocks
