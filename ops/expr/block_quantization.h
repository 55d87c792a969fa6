// Weights of 2, 4 or 8 bits, with a scale for each block of a row.
#pragma once

#include <vector>

#include "ops/program/program.h"

namespace flatrun::ops {

// A matrix [rows, depth] whose elements are (code - zero point) * scale. A row has ceil(depth / block_size) blocks.
struct BlockQuantized {
  Value codes;   // uint8 [rows, blocks * block_size * bits / 8]. They are unsigned, and a byte's low bits come first
  Value scales;  // [rows, blocks] or a scalar, of any float dtype
  Value zeros;   // [rows, blocks] or a scalar, of any numeric dtype
  int bits;
  Int block_size;
  Int depth;
  // Whether a product with these weights may round its other factor to 8 bits, with a scale for each block.
  bool allows_byte_activations = false;
  std::vector<float> code_book;  // empty, or the number that each 4-bit code stands for
};

// Gives float32. The optimiser keeps constant weights packed if a product sums along their rows, or a gather picks
// rows.
Value dequantize_blocks(const BlockQuantized& weights);
// The same in plain arithmetic, which folds if the weights are constant.
Value dequantize_blocks_by_formula(const BlockQuantized& weights);

}  // namespace flatrun::ops
