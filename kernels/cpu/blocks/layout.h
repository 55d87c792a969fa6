// How a matrix in quantised blocks is packed. One copy serves gathers, and products with any number of rows.
//
// Each row of the matrix gives a column of a product's result, and is called a column here. A panel is two vectors of
// such columns, interleaved: first their scales, then their zero points, then their codes in 32-bit words. The four
// bytes of a word hold four consecutive terms in their lowest bits, the next four in the bits above, and so on. So a
// shift and a mask give the operand of an integer dot product, on x86 and on Arm.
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

// The scales or the zero points, as [blocks, panel width], in the narrowest type that holds them all exactly.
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
  Int offset = 0;  // in a panel
  Int block_bytes = 0;
};

struct Layout {
  // From the start of a panel.
  Int group_offset(Int group) const { return codes_offset + group * group_size * width * bits / 8; }
  Int panel_bytes() const { return group_offset(groups); }

  Int width;  // of a panel, in columns
  int bits;
  int lowest_code;  // it was subtracted from the codes and the zero points
  Int group_size;
  Int groups;  // in a column, of which the last may be padded
  Int groups_per_block;
  Parameter scales;
  Parameter zeros;
  Int codes_offset;
  std::vector<float> code_book;
};

}  // namespace flatrun::kernels::cpu::blocks
